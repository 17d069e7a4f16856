//! Fitting a recommender, and serving from it.

use std::sync::Arc;

use arrow_array::UInt32Array;
use basketry_core::data::{MAX_LINES, NONE};
use basketry_core::recommend::{Associates, Model, Offer, Policy, Reason};
use basketry_core::{Control, Lists};
use pyo3::prelude::*;

use crate::arrow::{IdLists, Series, check_ids, core_offsets};
use crate::data::{Data, optional_ids};
use crate::run::{InputError, run, run_search};

/// So few offers take less time than handing the work to other threads.
const FEW_OFFERS: usize = 256;

#[pyfunction]
pub fn fit_recommender(data: &Data, customers: Option<Series>, limits: &Bound<'_, PyAny>) -> PyResult<[Series; 5]> {
    let customers = data.numbers_by_row(customers.as_ref())?;
    let fitted = run_search(limits, |job| Associates::of(&data.0, &customers, job.control))?;
    let nested = |cells: Series| Series::list(core_offsets(fitted.lists.offsets.to_vec()), cells.0);
    let (counts, strengths) = (nested(fitted.counts.into()), nested(fitted.strengths.into()));
    Ok([fitted.totals.into(), fitted.popularities.into(), fitted.lists.into(), counts, strengths])
}

#[pyclass(frozen, module = "basketry._core")]
pub struct Recommender(Model);

#[pymethods]
impl Recommender {
    #[new]
    fn new(columns: (Series, Series, IdLists, Series, Series), items: usize, total: u64) -> PyResult<Self> {
        let lists = columns.2.below(items)?;
        let associates = Associates {
            totals: columns.0.counts()?.to_vec(),
            popularities: columns.1.floats()?.to_vec(),
            lists: Lists::new(lists.offsets.to_vec(), lists.items.to_vec()),
            counts: columns.3.list_parts()?.1.counts()?.to_vec(),
            strengths: columns.4.list_parts()?.1.floats()?.to_vec(),
        };
        let Associates { totals, popularities, counts, strengths, .. } = &associates;
        let is_whole = [totals.len(), popularities.len()] == [lists.len(); 2]
            && [counts.len(), strengths.len()] == [lists.items.len(); 2]
            && items <= lists.len()
            && counts.len() as u64 <= MAX_LINES;
        let are_counts = totals.iter().chain(counts).all(|count| (1..=total).contains(count));
        let are_shares = popularities.iter().chain(strengths).all(|share| (0.0..=1.0).contains(share));
        if !(is_whole && are_counts && are_shares) {
            return Err(InputError::new_err("The figures of this recommender do not fit together."));
        }
        Ok(Self(Model::new(associates, items, total)))
    }

    /// `baskets` has places in `ids`, which are the model's own, or null for an item that it does not know.
    fn serve(
        &self,
        baskets: IdLists,
        ids: Vec<Option<u32>>,
        customers: Option<Series>,
        n: usize,
        policy: (bool, bool),
        limits: &Bound<'_, PyAny>,
    ) -> PyResult<[Series; 8]> {
        check_ids(ids.iter().flatten().max().copied().as_slice(), self.0.items())?;
        let baskets = baskets.below(ids.len())?;
        let customers = customers.as_ref().map(|numbers| optional_ids(numbers, self.0.customers())).transpose()?;
        let serve = |control: &Control| {
            let (mut known, mut basket_ids) = (Lists::default(), Vec::new());
            for basket in baskets.iter() {
                basket_ids.extend(basket.iter().map(|&place| ids[place as usize].unwrap_or(NONE)));
                basket_ids.sort_unstable();
                basket_ids.dedup();
                known.push(basket_ids.drain(..));
            }
            self.0.serve(
                &known,
                customers.as_deref().unwrap_or_default(),
                n,
                Policy { is_baseline: policy.0, new_only: policy.1 },
                control,
            )
        };
        let offers = if baskets.len().saturating_mul(n) <= FEW_OFFERS {
            limits.py().detach(|| serve(&Control::unlimited())).expect("an unlimited run does not fail")
        } else {
            run(limits, |job| serve(job.control))?
        };
        Ok(columns(&offers))
    }
}

fn columns(offers: &[Offer]) -> [Series; 8] {
    let ids = |cell: fn(&Offer) -> u32| offers.iter().map(cell).collect::<Vec<u32>>().into();
    let counts = |cell: fn(&Offer) -> u64| offers.iter().map(cell).collect::<Vec<u64>>().into();
    let antecedent = |offer: &Offer| if let Reason::Rule(item) = offer.reason { Some(item) } else { None };
    [
        ids(|offer| offer.basket),
        counts(|offer| offer.rank.into()),
        ids(|offer| offer.item),
        offers.iter().map(|offer| offer.score).collect::<Vec<f64>>().into(),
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
