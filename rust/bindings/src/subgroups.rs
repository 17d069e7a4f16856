//! Finding subgroups, measuring them, and listing the rows that they cover.

use basketry_core::subgroups::{self, Condition, Description, Estimate, Query, Strata, Table, Target};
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

    fn numbers(&self) -> PyResult<Vec<&[f64]>> {
        self.columns.iter().map(|column| self.by_row(column)).collect()
    }

    fn run<T: Send>(
        &self,
        limits: &Bound<'_, PyAny>,
        work: impl Fn(Table, &Job) -> basketry_core::Result<T> + Sync,
    ) -> PyResult<T> {
        let numbers = self.numbers()?;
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
    strata: Option<Series>,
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
        let strata = &self.features.data.get().numbers_by_row(self.strata.as_ref())?;
        if strata.iter().any(|&stratum| stratum as usize >= values.len()) {
            return Err(InputError::new_err("expected a stratum for each row"));
        }
        let target = Target { values, is_binary, exponent, customers, strata: Strata::new(strata) };
        self.features.run(limits, |table, job| work(table, target, job))
    }
}

/// The fields of Python's `SubgroupQuery`.
#[derive(FromPyObject)]
pub struct QueryFields {
    is_allowed: Series,
    top_k: usize,
    max_conditions: usize,
    min_count: u64,
    diverse: bool,
    slice_width: usize,
    log_critical: Option<f64>,
}

#[pyfunction]
pub fn cut_points(column: Series) -> PyResult<Series> {
    Ok(subgroups::cut_points(column.floats()?).into())
}

#[pyfunction]
pub fn discover_subgroups(
    rows: Rows,
    held_out: Option<Features>,
    fields: QueryFields,
    limits: &Bound<'_, PyAny>,
) -> PyResult<Conditions> {
    let QueryFields { is_allowed, top_k, max_conditions, min_count, diverse, slice_width, log_critical } = fields;
    let is_allowed = is_allowed.flags()?;
    let shape = (is_allowed.len(), rows.features.columns.len());
    if [&rows.features].into_iter().chain(&held_out).any(|one| (one.items() as usize, one.columns.len()) != shape) {
        return Err(InputError::new_err("expected a flag for each item, and the same features in all rows"));
    }
    let numbers = held_out.as_ref().map_or(Ok(Vec::new()), Features::numbers)?;
    let held_out = held_out.as_ref().map(|features| Table { data: &features.data.get().0, numbers: &numbers });
    let query = Query {
        top_k: top_k.max(1),
        max_conditions,
        min_count,
        held_out,
        diverse,
        slice_width,
        log_critical,
        is_allowed,
    };
    let found = rows.run(limits, |table, target, job| subgroups::discover(table, target, &query, job.control))?;
    Ok(rows.features.conditions(&found))
}

#[pyfunction]
pub fn estimate_subgroups(
    rows: Rows,
    descriptions: Descriptions,
    is_tested: bool,
    limits: &Bound<'_, PyAny>,
) -> PyResult<([Series; 12], [Series; 4])> {
    let descriptions = rows.features.descriptions(&descriptions)?;
    let found = rows
        .run(limits, |table, target, job| subgroups::estimate(table, target, &descriptions, is_tested, job.control))?;
    let floats = |float: fn(&Estimate) -> f64| found.iter().map(float).collect();
    let wholes = |whole: fn(&Estimate) -> u64| found.iter().map(whole).collect();
    let tables = found.iter().flat_map(|one| &one.adjusted.tables);
    let figures = [
        wholes(|one| one.count),
        floats(|one| one.mean),
        floats(|one| one.overall_mean),
        floats(|one| one.design_effect),
        floats(|one| one.margin),
        floats(|one| one.log_p),
        floats(|one| one.crude_effect),
        floats(|one| one.adjusted.excess),
        floats(|one| one.adjusted.design_effect),
        floats(|one| one.adjusted.difference),
        floats(|one| one.adjusted.margin),
        wholes(|one| one.adjusted.tables.len() as u64),
    ];
    Ok((figures, [0, 1, 2, 3].map(|cell| tables.clone().map(|table| table[cell]).collect())))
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
