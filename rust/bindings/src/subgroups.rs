//! Finding subgroups, measuring them, and listing the rows that they cover.

use basketry_core::subgroups::{self, Condition, Description, Estimate, Query, Table, Target};
use pyo3::prelude::*;

use crate::arrow::Series;
use crate::data::Data;
use crate::run::{InputError, Job, run_search};

const MOST_DESCRIPTIONS: usize = 1 << 28;

/// The fields of Python's `Features`.
#[derive(FromPyObject)]
pub struct Features {
    data: Py<Data>,
    columns: Vec<Series>,
}

/// A row for each condition: the number of its description, its feature, and the two ends of a range.
/// A feature is an item's id, or else a column's number after all the ids.
type Conditions = [Series; 4];

/// The fields of Python's `Descriptions`.
#[derive(FromPyObject)]
pub struct Descriptions {
    columns: Conditions,
    count: usize,
}

impl Features {
    fn items(&self) -> u32 {
        self.data.get().0.item_counts().len() as u32
    }

    fn by_row<'s>(&self, column: &'s Series) -> PyResult<&'s [f64]> {
        let is_aligned = column.0.len() == self.data.get().0.rows().len();
        if is_aligned { column.floats() } else { Err(InputError::new_err("expected a number for each row")) }
    }

    fn descriptions(&self, given: &Descriptions) -> PyResult<Vec<Description>> {
        if given.count > MOST_DESCRIPTIONS {
            return Err(InputError::new_err(format!("There are {} patterns, which is too many.", given.count)));
        }
        let ([owners, features, above, at_most], mut descriptions) = (&given.columns, vec![Vec::new(); given.count]);
        let ends = above.floats()?.iter().zip(at_most.floats()?);
        for ((&owner, &feature), (&above, &at_most)) in owners.ids()?.iter().zip(features.ids()?).zip(ends) {
            let condition = match feature.checked_sub(self.items()) {
                None => Some(Condition::Item(feature)),
                Some(column) => self.columns.get(column as usize).map(|_| Condition::Range { column, above, at_most }),
            };
            let both = descriptions.get_mut(owner as usize).zip(condition);
            let (description, condition) = both.ok_or_else(|| InputError::new_err("there is no such condition"))?;
            description.push(condition);
        }
        Ok(descriptions)
    }

    fn conditions(&self, descriptions: &[Description]) -> Conditions {
        let (mut owners, mut features, mut lows, mut highs) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (owner, &condition) in
            (0_u32..).zip(descriptions).flat_map(|(at, one)| one.iter().map(move |part| (at, part)))
        {
            let (feature, above, at_most) = match condition {
                Condition::Item(item) => (item, f64::NEG_INFINITY, f64::INFINITY),
                Condition::Range { column, above, at_most } => (self.items() + column, above, at_most),
            };
            owners.push(owner);
            features.push(feature);
            lows.push(above);
            highs.push(at_most);
        }
        [owners.into(), features.into(), lows.into(), highs.into()]
    }

    fn run<T: Send>(
        &self,
        limits: &Bound<'_, PyAny>,
        work: impl Fn(Table, &Job) -> basketry_core::Result<T> + Sync,
    ) -> PyResult<T> {
        let numbers: Vec<&[f64]> = self.columns.iter().map(|column| self.by_row(column)).collect::<PyResult<_>>()?;
        let table = Table { data: &self.data.get().0, numbers: &numbers };
        run_search(limits, |job| work(table, job))
    }
}

/// The fields of Python's `_Rows`.
#[derive(FromPyObject)]
pub struct Rows {
    features: Features,
    values: Series,
    is_binary: bool,
    exponent: f64,
    customers: Option<Series>,
}

impl Rows {
    fn run<T: Send>(
        &self,
        limits: &Bound<'_, PyAny>,
        work: impl Fn(Table, Target, &Job) -> basketry_core::Result<T> + Sync,
    ) -> PyResult<T> {
        let (values, is_binary, exponent) = (self.features.by_row(&self.values)?, self.is_binary, self.exponent);
        let is_valid = |&value: &f64| if is_binary { value == 0.0 || value == 1.0 } else { value.abs() <= 1e100 };
        if !values.iter().all(is_valid) {
            return Err(InputError::new_err("The target has a value that is infinite, or beyond 1e100."));
        }
        if !(exponent > 0.0 && exponent <= 1.0) {
            return Err(InputError::new_err("The exponent of a quality must be above 0 and at most 1."));
        }
        let customers = &self.features.data.get().numbers_by_row(self.customers.as_ref())?;
        self.features.run(limits, |table, job| work(table, Target { values, is_binary, exponent, customers }, job))
    }
}

#[pyfunction]
pub fn cut_points(column: Series) -> PyResult<Series> {
    Ok(subgroups::cut_points(column.floats()?).into())
}

#[pyfunction]
pub fn discover_subgroups(
    rows: Rows,
    is_allowed: Series,
    top_k: usize,
    max_conditions: usize,
    diverse: bool,
    log_critical: Option<f64>,
    limits: &Bound<'_, PyAny>,
) -> PyResult<Conditions> {
    let is_allowed = is_allowed.flags()?;
    if is_allowed.len() != rows.features.items() as usize {
        return Err(InputError::new_err("expected a flag for each item"));
    }
    let query = Query { top_k: top_k.max(1), max_conditions, diverse, log_critical, is_allowed };
    let found = rows.run(limits, |table, target, job| subgroups::discover(table, target, &query, job.control))?;
    Ok(rows.features.conditions(&found))
}

#[pyfunction]
pub fn estimate_subgroups(
    rows: Rows,
    descriptions: Descriptions,
    is_tested: bool,
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 7]> {
    let descriptions = rows.features.descriptions(&descriptions)?;
    let found = rows
        .run(limits, |table, target, job| subgroups::estimate(table, target, &descriptions, is_tested, job.control))?;
    let floats = |float: fn(&Estimate) -> f64| found.iter().map(float).collect::<Vec<f64>>().into();
    Ok([
        found.iter().map(|one| one.count).collect::<Vec<u64>>().into(),
        floats(|one| one.mean),
        floats(|one| one.overall_mean),
        floats(|one| one.quality),
        floats(|one| one.design_effect),
        floats(|one| one.margin),
        floats(|one| one.log_p),
    ])
}

#[pyfunction]
pub fn are_new_subgroups(rows: Rows, descriptions: Descriptions, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
    let descriptions = rows.features.descriptions(&descriptions)?;
    rows.run(limits, |table, target, job| {
        subgroups::are_new(table, target, &descriptions, job.control).map(Series::from)
    })
}

#[pyfunction]
pub fn covers(
    features: Features,
    descriptions: Descriptions,
    bytes_per_row: f64,
    limits: &Bound<'_, PyAny>,
) -> PyResult<Series> {
    let descriptions = features.descriptions(&descriptions)?;
    features.run(limits, |table, job| table.covers(&descriptions, bytes_per_row, job.control).map(Series::from))
}
