//! Fitting a recommender, and serving from it.

use std::sync::Arc;

use arrow_array::UInt32Array;
use basketry_core::data::{MAX_LINES, NONE};
use basketry_core::recommend::{self, Associates, Cells, Model, Offer, Policy, Pooling, Reason};
use basketry_core::{Control, Lists};
use pyo3::prelude::*;

use crate::arrow::{IdLists, Series, check_ids, core_offsets};
use crate::data::{Data, optional_ids};
use crate::run::{InputError, run, run_search};

/// So few offers take less time than handing the work to other threads.
const FEW_OFFERS: usize = 256;

#[pyfunction]
pub fn fit_recommender(
    data: &Data,
    customers: Option<Series>,
    times: Option<Series>,
    limits: &Bound<'_, PyAny>,
) -> PyResult<([Series; 4], [Series; 3])> {
    let customers = data.numbers_by_row(customers.as_ref())?;
    let times = times.as_ref().map(Series::floats).transpose()?;
    if times.is_some_and(|times| times.len() != data.0.rows().len()) {
        return Err(InputError::new_err("expected a time for each row"));
    }
    let fitted = run_search(limits, |job| Associates::of(&data.0, &customers, times.unwrap_or_default(), job.control))?;
    let (items, sources) = (fitted.popularities.len(), fitted.totals.len());
    let nested = |cells: Series, lists| Series::list(core_offsets(fitted.lists.offsets[..=lists].to_vec()), cells.0);
    let (counts, strengths) = (nested(fitted.counts.into(), sources), nested(fitted.strengths.into(), sources));
    let coefficients = nested(fitted.coefficients.into(), items);
    Ok((
        [fitted.totals.into(), fitted.lists.into(), counts, strengths],
        [fitted.popularities.into(), fitted.add_on_popularities.into(), coefficients],
    ))
}

#[pyclass(frozen, module = "basketry._core")]
pub struct Names(recommend::Names);

#[pymethods]
impl Names {
    #[new]
    fn new(names: Vec<String>) -> Self {
        Self(recommend::Names::new(&names))
    }

    fn nearest(&self, text: &str, n: u8) -> Vec<u32> {
        self.0.nearest(text, n.into())
    }
}

/// Whether to rank by bare counts, and to offer only new items. Then the only ids to offer, and those never to offer.
type Restrictions = (bool, bool, Option<Vec<u32>>, Vec<u32>);

#[pyclass(frozen, module = "basketry._core")]
pub struct Recommender {
    model: Model,
    columns: Columns,
}

/// The columns of the stored table, which are shared with it. The last three are the cells of lists.
struct Columns {
    totals: Series,
    lists: IdLists,
    counts: Series,
    strengths: Series,
    coefficients: Series,
}

impl Columns {
    fn cells(&self) -> PyResult<Cells<'_>> {
        Ok(Cells {
            totals: self.totals.counts()?,
            lists: self.lists.unchecked(),
            counts: self.counts.counts()?,
            strengths: self.strengths.floats()?,
            coefficients: self.coefficients.floats()?,
        })
    }
}

#[pymethods]
impl Recommender {
    #[new]
    fn new(
        by_source: (Series, IdLists, Series, Series),
        by_item: (Series, Series, Series),
        adds_squares: bool,
        total: u64,
    ) -> PyResult<Self> {
        let (popularities, add_on_popularities) = (by_item.0.floats()?, by_item.1.floats()?);
        let items = popularities.len();
        by_source.1.below(items)?;
        let columns = Columns {
            totals: by_source.0,
            lists: by_source.1,
            counts: by_source.2.list_parts()?.1,
            strengths: by_source.3.list_parts()?.1,
            coefficients: by_item.2.list_parts()?.1,
        };
        let Cells { totals, lists, counts, strengths, coefficients } = columns.cells()?;
        let is_whole = [totals.len(), add_on_popularities.len()] == [lists.len(), items]
            && [counts.len(), strengths.len()] == [lists.items.len(); 2]
            && lists.offsets.get(items) == Some(&coefficients.len())
            && counts.len() as u64 <= MAX_LINES;
        let are_counts = totals.iter().chain(counts).all(|count| (1..=total).contains(count));
        let are_shares = [popularities, add_on_popularities, strengths, coefficients]
            .iter()
            .all(|shares| shares.iter().all(|share| share.is_sign_positive() && *share <= 1.0));
        if !(is_whole && are_counts && are_shares) {
            return Err(InputError::new_err("The figures of this recommender do not fit together."));
        }
        let pooling = if adds_squares { Pooling::Squares } else { Pooling::Strongest };
        Ok(Self { model: Model::new(&totals[..items], [popularities, add_on_popularities], pooling, total), columns })
    }

    /// `baskets` has places in `ids`, which are the model's own, or null for an item that it does not know.
    fn serve(
        &self,
        baskets: IdLists,
        ids: Vec<Option<u32>>,
        customers: Option<Series>,
        n: usize,
        restrictions: Restrictions,
        limits: &Bound<'_, PyAny>,
    ) -> PyResult<[Series; 8]> {
        let (cells, items) = (self.columns.cells()?, self.model.items());
        check_ids(ids.iter().flatten().max().copied().as_slice(), items)?;
        let baskets = baskets.below(ids.len())?;
        let customers =
            customers.as_ref().map(|numbers| optional_ids(numbers, cells.totals.len() - items)).transpose()?;
        let (is_baseline, new_only, among, excluded) = restrictions;
        let is_allowed = allowed(among.as_deref(), &excluded, items)?;
        let policy = Policy { is_baseline, new_only, is_allowed: &is_allowed };
        let serve = |control: &Control| {
            let (mut known, mut basket_ids) = (Lists::default(), Vec::new());
            for basket in baskets.iter() {
                basket_ids.extend(basket.iter().map(|&place| ids[place as usize].unwrap_or(NONE)));
                basket_ids.sort_unstable();
                basket_ids.dedup();
                known.push(basket_ids.drain(..));
            }
            self.model.serve(&cells, &known, customers.as_deref().unwrap_or_default(), n, policy, control)
        };
        let offers = if baskets.len().saturating_mul(n) <= FEW_OFFERS {
            limits.py().detach(|| serve(&Control::unlimited())).expect("an unlimited run does not fail")
        } else {
            run(limits, |job| serve(job.control))?
        };
        Ok(offer_columns(&offers))
    }
}

/// By id, whether an item may be offered. Empty if all may.
fn allowed(among: Option<&[u32]>, excluded: &[u32], items: usize) -> PyResult<Vec<bool>> {
    if among.is_none() && excluded.is_empty() {
        return Ok(Vec::new());
    }
    let mut is_allowed = vec![among.is_none(); items];
    for (ids, value) in [(among.unwrap_or_default(), true), (excluded, false)] {
        check_ids(ids, items)?;
        ids.iter().for_each(|&id| is_allowed[id as usize] = value);
    }
    Ok(is_allowed)
}

fn offer_columns(offers: &[Offer]) -> [Series; 8] {
    let ids = |cell: fn(&Offer) -> u32| offers.iter().map(cell).collect();
    let counts = |cell: fn(&Offer) -> u64| offers.iter().map(cell).collect();
    let antecedent = |offer: &Offer| if let Reason::Rule(item) = offer.reason { Some(item) } else { None };
    [
        ids(|offer| offer.basket),
        counts(|offer| offer.rank.into()),
        ids(|offer| offer.item),
        offers.iter().map(|offer| offer.score).collect(),
        ids(|offer| match offer.reason {
            Reason::Rule(_) => 0,
            Reason::Habit => 1,
            Reason::Popular => 2,
        }),
        Series(Arc::new(offers.iter().map(antecedent).collect::<UInt32Array>())),
        counts(|offer| offer.count),
        counts(|offer| offer.total),
    ]
}
