//! What differs between a group of the transactions and the rest.

use basketry_core::compare::{self, Difference};
use pyo3::prelude::*;

use crate::arrow::Series;
use crate::data::Data;
use crate::discovery::ids_below;
use crate::run::{InputError, run};
use crate::strata::DesignFields;

fn flags_by_row(data: &Data, flags: &Series) -> PyResult<Vec<bool>> {
    if flags.0.len() != data.0.rows().len() {
        return Err(InputError::new_err("expected a flag for each row"));
    }
    flags.flags()
}

fn columns(found: &[Difference]) -> Vec<Series> {
    let floats = |of: &dyn Fn(&Difference) -> f64| found.iter().map(of).collect();
    let mut columns = vec![floats(&|one| one.excess), floats(&|one| one.log_p)];
    for side in [1, 0] {
        columns.extend([
            found.iter().map(|one| one.counts[side]).collect(),
            found.iter().map(|one| one.totals[side]).collect(),
            floats(&|one| one.expected[side]),
            found.iter().map(|one| one.holds[side]).collect(),
        ]);
    }
    columns
}

#[pyfunction]
pub fn compare_items(
    data: &Data,
    design: DesignFields,
    in_group: Series,
    items: (Series, Series),
    log_critical: f64,
    limits: &Bound<'_, PyAny>,
) -> PyResult<Vec<Series>> {
    let (ids, log_ratios) = (ids_below(&items.0, data.0.item_counts().len())?, items.1.floats()?);
    if ids.len() != log_ratios.len() || !log_ratios.iter().all(|log_ratio| (0.0..100.0).contains(log_ratio)) {
        return Err(InputError::new_err("expected a logarithm from 0 to 100 for each item"));
    }
    let items: Vec<(u32, f64)> = ids.iter().copied().zip(log_ratios.iter().copied()).collect();
    let in_group = flags_by_row(data, &in_group)?;
    design.with_design(data, |design| {
        run(limits, |job| {
            Ok(columns(&compare::compare_items(&data.0, design, &in_group, &items, log_critical, job.control)?))
        })
    })
}

#[pyfunction]
pub fn compare_links(
    data: &Data,
    design: DesignFields,
    in_group: Series,
    items: (Series, Series),
    log_critical: f64,
    limits: &Bound<'_, PyAny>,
) -> PyResult<Vec<Series>> {
    let known = data.0.item_counts().len();
    let (firsts, seconds) = (ids_below(&items.0, known)?, ids_below(&items.1, known)?);
    if firsts.len() != seconds.len() {
        return Err(InputError::new_err("expected two items for each link"));
    }
    let links: Vec<[u32; 2]> = firsts.iter().zip(seconds).map(|(&first, &second)| [first, second]).collect();
    let in_group = flags_by_row(data, &in_group)?;
    design.with_design(data, |design| {
        run(limits, |job| {
            Ok(columns(&compare::compare_links(&data.0, design, &in_group, &links, log_critical, job.control)?))
        })
    })
}

#[pyfunction]
pub fn mean_values_by_side(
    data: &Data,
    values: Series,
    in_group: Series,
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 2]> {
    let (values, in_group) = (values.floats()?, flags_by_row(data, &in_group)?);
    if values.len() != data.0.rows().items.len() {
        return Err(InputError::new_err("expected a value for each item of each row"));
    }
    run(limits, |job| Ok(compare::mean_values_by_side(&data.0, values, &in_group, job.control)?.map(Series::from)))
}
