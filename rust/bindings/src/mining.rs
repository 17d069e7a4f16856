//! The miners and the rule generator.

use std::sync::Arc;

use arrow_array::Int64Array;
use arrow_buffer::ArrowNativeType;
use basketry_core::rules::{Generated, RuleQuery, Rules, Side};
use basketry_core::search::{Kind, Query};
use basketry_core::{Control, Itemsets, Price, counting, results, rules};
use pyo3::prelude::*;

use crate::arrow::{Cells, IdLists, Pick, Series, check_ids, core_offsets};
use crate::data::Data;
use crate::run::{InputError, run, run_search};
use crate::source::Source;
use crate::taxonomy::{TaxonomyFields, optional_taxonomy};

/// The fields of Python's `ItemsetQuery` that the core reads.
#[derive(FromPyObject)]
pub struct ItemsetFields {
    min_count: u64,
    min_size: usize,
    max_size: Option<usize>,
    contains: Vec<u32>,
    within: Option<Vec<u32>>,
    any_of: Option<Vec<u32>>,
    top_k: Option<usize>,
    taxonomy: Option<TaxonomyFields>,
}

impl ItemsetFields {
    fn query(&self, kind: &str, items: usize) -> PyResult<Query> {
        let kind = match kind {
            "frequent" => Kind::Frequent,
            "closed" => Kind::Closed,
            "maximal" => Kind::Maximal,
            "free" => Kind::Free,
            _ => return Err(InputError::new_err(format!("there is no kind of itemset called {kind:?}"))),
        };
        let (mut contains, within, any_of) = (self.contains.clone(), self.within.clone(), self.any_of.clone());
        [&contains].into_iter().chain(&within).chain(&any_of).try_for_each(|ids| check_ids(ids, items))?;
        contains.sort_unstable();
        contains.dedup();
        let sizes = self.min_size.max(1)..=self.max_size.unwrap_or(usize::MAX);
        let taxonomy = optional_taxonomy(self.taxonomy.as_ref(), items)?;
        let taxonomy = taxonomy.filter(|taxonomy| kind == Kind::Frequent && taxonomy.limits_itemsets());
        Ok(Query { kind, min_count: self.min_count.max(1), sizes, contains, within, any_of, taxonomy })
    }
}

/// The fields of Python's `RuleQuery` that the core reads.
#[derive(FromPyObject)]
pub struct RuleFields {
    min_confidence: f64,
    max_antecedent_size: Option<usize>,
    max_consequent_size: Option<usize>,
    antecedent: Option<Vec<u32>>,
    consequent: Option<Vec<u32>>,
    taxonomy: Option<TaxonomyFields>,
}

impl RuleFields {
    pub fn query(self, items: usize) -> PyResult<RuleQuery> {
        self.antecedent.iter().chain(&self.consequent).try_for_each(|ids| check_ids(ids, items))?;
        Ok(RuleQuery {
            min_confidence: self.min_confidence,
            max_antecedent_size: self.max_antecedent_size.unwrap_or(usize::MAX),
            max_consequent_size: self.max_consequent_size.unwrap_or(usize::MAX),
            antecedent: self.antecedent,
            consequent: self.consequent,
            taxonomy: optional_taxonomy(self.taxonomy.as_ref(), items)?,
        })
    }
}

pub fn price_of(price: (f64, f64)) -> Price {
    Price { per_row: price.0, per_item: price.1 }
}

fn series_of(itemsets: Itemsets) -> (Series, Series) {
    (itemsets.lists.into(), itemsets.counts.into_owned().into())
}

#[pyfunction]
pub fn search(
    data: &Data,
    kind: &str,
    fields: ItemsetFields,
    labels: Option<Cells>,
    price: (f64, f64),
    limits: &Bound<'_, PyAny>,
) -> PyResult<(Series, Series)> {
    let items = data.0.item_counts().len();
    let query = fields.query(kind, items)?;
    labels.iter().try_for_each(|labels| labels.check_len(items))?;
    run_search(limits, |job| {
        let mut found = match fields.top_k.filter(|_| query.kind != Kind::Maximal) {
            Some(k) => results::mine_top(&data.0, &query, k.max(1), price_of(price), job.control),
            None => results::mine(&data.0, &query, price_of(price), job.control),
        }?;
        let Some(labels) = &labels else { return found.into_itemsets().map(series_of) };
        let items = labels.picked(&mut found)?;
        let (offsets, counts) = found.offsets_and_counts()?;
        Ok((Series::list(core_offsets(offsets), items), counts.into()))
    })
}

#[pyfunction]
pub fn census(
    data: &Data,
    kind: &str,
    fields: ItemsetFields,
    limits: &Bound<'_, PyAny>,
) -> PyResult<Vec<((usize, usize), u64)>> {
    let query = fields.query(kind, data.0.item_counts().len())?;
    Ok(run_search(limits, |job| results::census(&data.0, &query, job.control))?.0.into_iter().collect())
}

/// Apriori would find a hopeless request out only after taking the memory, so where the rows are at
/// hand the much quicker depth-first search sizes the result first.
fn run_apriori<T: Send>(
    source: Source,
    fields: &ItemsetFields,
    price: (f64, f64),
    limits: &Bound<'_, PyAny>,
    algorithm: impl FnOnce(&dyn counting::Counter, u64, usize, Price, &Control) -> basketry_core::Result<T> + Send,
) -> PyResult<T> {
    let (max_size, price) = (fields.max_size.unwrap_or(usize::MAX), price_of(price));
    let query = Query { sizes: 1..=max_size, ..Query::new(Kind::Frequent, fields.min_count.max(1)) };
    run(limits, |job| {
        source.native().map(|data| results::check_fits(data, &query, price, job.control)).transpose()?;
        source.with_counter(job, |counter| algorithm(counter, query.min_count, max_size, price, job.control))
    })
}

#[pyfunction]
pub fn apriori(
    source: Source,
    fields: ItemsetFields,
    pairs: Option<(IdLists, Series)>,
    price: (f64, f64),
    limits: &Bound<'_, PyAny>,
) -> PyResult<(Series, Series)> {
    let pairs = pairs.as_ref().map(|(ids, counts)| ids.with_counts(counts, source.items())).transpose()?;
    if let Some(Itemsets { lists, .. }) = &pairs
        && !(lists.iter().all(|pair| matches!(pair, [a, b] if a < b)) && lists.iter().is_sorted_by(|a, b| a < b))
    {
        return Err(InputError::new_err("expected distinct ascending pairs, in lexicographic order"));
    }
    let found = run_apriori(source, &fields, price, limits, |counter, min_count, max_size, price, control| {
        basketry_core::apriori::mine(counter, min_count, max_size, pairs, price, control)
    });
    found.map(series_of)
}

#[pyfunction]
pub fn apriori_trace(
    source: Source,
    fields: ItemsetFields,
    price: (f64, f64),
    limits: &Bound<'_, PyAny>,
) -> PyResult<(Series, Series)> {
    let (candidates, counts) = run_apriori(source, &fields, price, limits, basketry_core::apriori::trace)?;
    let counts: Int64Array = counts.into_iter().map(|count| count.map(|count| count as i64)).collect();
    Ok((candidates.into(), Series(Arc::new(counts))))
}

#[pyfunction]
pub fn put_in_order(
    ids: IdLists,
    counts: Series,
    items: usize,
    limits: &Bound<'_, PyAny>,
) -> PyResult<(Series, Series)> {
    let itemsets = ids.with_counts(&counts, items)?;
    if itemsets.lists.iter().any(<[u32]>::is_empty) {
        return Err(InputError::new_err("the empty set is never a result"));
    }
    run(limits, |job| results::put_in_order(&itemsets, job.control)).map(series_of)
}

#[pyfunction]
pub fn generate_rules(
    source: Source,
    ids: IdLists,
    counts: Series,
    fields: RuleFields,
    labels: Option<Cells>,
    price: (f64, f64),
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 5]> {
    let (itemsets, query) = (ids.with_counts(&counts, source.items())?, fields.query(source.items())?);
    labels.iter().try_for_each(|labels| labels.check_len(source.items()))?;
    run(limits, |job| {
        source.with_counter(job, |counter| {
            let mut rules = rules::generate(&itemsets, counter, &query, price_of(price), job.control)?;
            let Some(labels) = &labels else { return rules.into_rules().map(rule_columns) };
            let ([left, right], counts) = rules.offsets_and_counts()?;
            let mut labelled = |side, offsets: Vec<usize>| {
                let items = labels.picked(SideItems { rules: &mut rules, side, offsets: &offsets })?;
                Ok(Series::list(core_offsets(offsets), items))
            };
            let (antecedents, consequents) = (labelled(Side::Antecedent, left)?, labelled(Side::Consequent, right)?);
            let [counts, antecedent_counts, consequent_counts] = counts.map(Series::from);
            Ok([antecedents, consequents, counts, antecedent_counts, consequent_counts])
        })
    })
}

/// The items on one side of some rules.
struct SideItems<'r, 'a> {
    rules: &'r mut Generated<'a>,
    side: Side,
    offsets: &'r [usize],
}

impl Pick for SideItems<'_, '_> {
    type Error = basketry_core::Error;

    fn pick<T: ArrowNativeType>(self, cells: &[T]) -> basketry_core::Result<Vec<T>> {
        self.rules.items(self.side, self.offsets, |id| cells[id as usize])
    }
}

pub fn rule_columns(rules: Rules) -> [Series; 5] {
    [
        rules.antecedents.into(),
        rules.consequents.into(),
        rules.counts.into(),
        rules.antecedent_counts.into(),
        rules.consequent_counts.into(),
    ]
}

#[pyfunction]
pub fn counts_from_closed(
    closed: IdLists,
    counts: Series,
    itemsets: IdLists,
    items: usize,
    limits: &Bound<'_, PyAny>,
) -> PyResult<Series> {
    let (closed, itemsets) = (closed.with_counts(&counts, items)?, itemsets.below(items)?);
    run(limits, |job| counting::counts_from_closed(&closed, &itemsets, items, job.control).map(Series::from))
}
