//! High-utility itemsets, and the value of given ones.

use basketry_core::utility::{self, Query, ValuedRows};
use pyo3::prelude::*;

use crate::arrow::{Cells, IdLists, Series, check_ids, core_offsets};
use crate::data::Data;
use crate::mining::price_of;
use crate::run::{InputError, run, run_search};

/// The fields of Python's `UtilityQuery`.
#[derive(FromPyObject)]
pub struct UtilityFields {
    min_value: i64,
    top_k: Option<usize>,
    min_count: u64,
    min_size: usize,
    max_size: Option<usize>,
    contains: Vec<u32>,
}

fn line_values<'s>(data: &Data, values: &'s Series) -> PyResult<&'s [i64]> {
    if values.0.len() != data.0.rows().items.len() {
        return Err(InputError::new_err("expected a value for each item of each row"));
    }
    values.integers()
}

#[pyfunction]
pub fn mine_high_utility(
    data: &Data,
    values: Series,
    fields: UtilityFields,
    labels: Cells,
    price: (f64, f64),
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 3]> {
    let UtilityFields { min_value, top_k, min_count, min_size, max_size, mut contains } = fields;
    let (values, items) = (line_values(data, &values)?, data.0.item_counts().len());
    labels.check_len(items).and(check_ids(&contains, items))?;
    contains.sort_unstable();
    contains.dedup();
    let (sizes, top_k) = (min_size.max(1)..=max_size.unwrap_or(usize::MAX), top_k.map(|k| k.max(1)));
    let query = Query { min_value: min_value.max(1), top_k, min_count, sizes, contains };
    run_search(limits, |job| {
        let found = utility::mine(ValuedRows::new(&data.0, values)?, &query, price_of(price), job.control)?;
        let itemsets = Series::list(core_offsets(found.offsets()), labels.picked(&found)?);
        Ok([itemsets, found.counts().into(), found.scores().into()])
    })
}

#[pyfunction]
pub fn itemset_values(data: &Data, values: Series, itemsets: IdLists, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
    let (values, itemsets) = (line_values(data, &values)?, itemsets.below(data.0.item_counts().len())?);
    if !itemsets.iter().all(|itemset| itemset.is_sorted_by(|a, b| a < b)) {
        return Err(InputError::new_err("expected ascending lists of ids"));
    }
    run(limits, |job| ValuedRows::new(&data.0, values)?.values_of(&itemsets, job.control).map(Series::from))
}

#[pyfunction]
pub fn sales(
    data: &Data,
    values: Series,
    parts: IdLists,
    wholes: IdLists,
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 3]> {
    let (values, items) = (values.floats()?, data.0.item_counts().len());
    let (parts, wholes) = (parts.below(items)?, wholes.below(items)?);
    if values.len() != data.0.rows().items.len() || parts.len() != wholes.len() {
        return Err(InputError::new_err("expected a value for each item of each row, and a whole for each part"));
    }
    run(limits, |job| {
        let sales = utility::sales(&data.0, values, &parts, &wholes, job.control)?;
        let column = |field: fn(&utility::Sales) -> f64| sales.iter().map(field).collect();
        Ok([column(|one| one.sum), column(|one| one.count), column(|one| one.largest)])
    })
}
