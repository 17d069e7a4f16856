//! Next steps, funnels and precursors.

use arrow_array::Float64Array;
use basketry_core::Lists;
use basketry_core::data::NONE;
use basketry_core::sequences::funnel::{self, FunnelQuery};
use basketry_core::sequences::precursors::{Pattern, Precursor, Study};
use basketry_core::sequences::{Events, next_steps};
use pyo3::prelude::*;

use crate::arrow::{IdLists, Series, check_ids};
use crate::mining::price_of;
use crate::run::{InputError, run};
use crate::sequences::{Histories, as_rows};

fn column<R, T>(rows: &[R], cell: impl Fn(&R) -> T) -> Series
where
    Series: FromIterator<T>,
{
    rows.iter().map(cell).collect()
}

/// With a null for NaN.
fn medians<R>(rows: &[R], cell: impl Fn(&R) -> f64) -> Series {
    let known = rows.iter().map(|row| Some(cell(row)).filter(|median| !median.is_nan()));
    Series(std::sync::Arc::new(known.collect::<Float64Array>()))
}

/// An item as a list of one, and [`NONE`] as an empty list.
fn as_list(item: &u32) -> &[u32] {
    if *item == NONE { &[] } else { std::slice::from_ref(item) }
}

#[pyfunction]
pub fn count_next_steps(
    histories: Histories,
    after: Vec<u32>,
    merge_repeats: bool,
    price: (f64, f64),
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 6]> {
    check_ids(&after, histories.items())?;
    histories.run(limits, |events, job| {
        let steps = events.sequences(job.control)?.into_steps(merge_repeats, job.control)?;
        let found = next_steps::count(&steps, &after, price_of(price), job.control)?;
        let paths = found.iter().map(|step| if after.is_empty() { as_list(&step.from) } else { &after[..] });
        Ok([
            paths.collect::<Lists>().into(),
            found.iter().map(|step| as_list(&step.to)).collect::<Lists>().into(),
            column(&found, |step| step.count),
            column(&found, |step| step.customers),
            column(&found, |step| step.count as f64 / step.visits as f64),
            medians(&found, |step| step.median_gap),
        ])
    })
}

#[pyfunction]
pub fn count_funnel(
    histories: Histories,
    steps: Vec<Option<u32>>,
    within: Option<u64>,
    groups: Option<Series>,
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 4]> {
    if steps.is_empty() {
        return Err(InputError::new_err("expected a step"));
    }
    check_ids(&Vec::from_iter(steps.iter().flatten().copied()), histories.items())?;
    let steps: Vec<u32> = steps.into_iter().map(|step| step.unwrap_or(NONE)).collect();
    let groups = histories.groups(groups.as_ref())?;
    let group_count = groups.iter().max().map_or(1, |&group| group as usize + 1);
    let (data, customers, times) = histories.rows()?;
    run(limits, |job| {
        let query = FunnelQuery { steps: &steps, within, groups, group_count };
        let stages = funnel::count(data, &customers, times, &query, job.control)?;
        Ok([
            column(&stages, |stage| stage.customers),
            column(&stages, |stage| stage.tied),
            medians(&stages, |stage| stage.median_gap),
            medians(&stages, |stage| stage.median_time),
        ])
    })
}

/// The fields of Python's `Study`.
#[derive(FromPyObject)]
pub struct StudyFields {
    histories: Histories,
    outcome: Vec<u32>,
    groups: Option<Series>,
    owners: Option<Series>,
}

impl StudyFields {
    fn run<T: Send>(
        &self,
        limits: &Bound<'_, PyAny>,
        work: impl Fn(&Study, &Events) -> basketry_core::Result<T> + Sync,
    ) -> PyResult<T> {
        check_ids(&self.outcome, self.histories.items())?;
        let groups = self.histories.groups(self.groups.as_ref())?;
        let owners = self.histories.numbers(self.owners.as_ref())?;
        self.histories.run(limits, |events, job| {
            let data = events.sequences(job.control)?.into_steps(false, job.control)?;
            let (groups, _claim) = events.by_step(groups, job.control)?;
            work(&Study::new(&data, &self.outcome, &groups, &events.by_sequence(&owners), job.control)?, events)
        })
    }

    fn patterns(&self, antecedents: &IdLists, in_order: &Series) -> PyResult<Vec<Pattern>> {
        let pattern = |(items, is_in_order): (&[u32], bool)| match *items {
            [a] => Ok(Pattern::One(a)),
            [a, b] => Ok(if is_in_order { Pattern::Then(a, b) } else { Pattern::Both(a, b) }),
            _ => Err(InputError::new_err("A precursor has one item or two.")),
        };
        antecedents.below(self.histories.items())?.iter().zip(in_order.flags()?).map(pattern).collect()
    }
}

fn precursor_columns(found: &[Precursor]) -> [Series; 9] {
    [
        found.iter().map(|one| one.pattern.items()).collect::<Lists>().into(),
        column(found, |one| matches!(one.pattern, Pattern::Then(..))),
        column(found, |one| one.customers),
        column(found, |one| one.count),
        column(found, |one| one.expected),
        column(found, |one| one.odds_ratio[0]),
        column(found, |one| one.odds_ratio[1]),
        column(found, |one| one.odds_ratio[2]),
        column(found, |one| one.log_p.exp()),
    ]
}

#[pyfunction]
pub fn discover_precursors(
    fields: StudyFields,
    alpha: f64,
    top_k: Option<usize>,
    has_dates: bool,
    price: (f64, f64),
    limits: &Bound<'_, PyAny>,
) -> PyResult<([Series; 9], Series, u64)> {
    fields.run(limits, |study, _| {
        let (found, corrections) = (study.discover(alpha, top_k, has_dates, price_of(price))?, study.corrections());
        let adjusted = column(&found, |one| (one.log_p + corrections.of(one.pattern).ln()).exp().min(1.0));
        Ok((precursor_columns(&found), adjusted, study.outcomes()))
    })
}

#[pyfunction]
pub fn measure_precursors(
    fields: StudyFields,
    antecedents: IdLists,
    in_order: Series,
    limits: &Bound<'_, PyAny>,
) -> PyResult<([Series; 9], u64)> {
    let patterns = fields.patterns(&antecedents, &in_order)?;
    fields.run(limits, |study, _| Ok((precursor_columns(&study.measure(&patterns)?), study.outcomes())))
}

#[pyfunction]
pub fn cover_precursors(
    fields: StudyFields,
    antecedents: IdLists,
    in_order: Series,
    bytes_per_row: f64,
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 2]> {
    let patterns = fields.patterns(&antecedents, &in_order)?;
    fields.run(limits, |study, events| Ok(study.covers(&patterns, bytes_per_row)?.map(|lists| as_rows(lists, events))))
}
