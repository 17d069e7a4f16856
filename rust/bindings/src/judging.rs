//! Testing and applying rules.

use basketry_core::statistics::{self, Objective, RuleSides};
use basketry_core::{Lists, recommend as recommending};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::arrow::{IdLists, Series};
use crate::columns::aligned;
use crate::run::{InputError, run};
use crate::source::Source;

#[pyfunction]
pub fn fisher_log_p(cells: [Series; 4], less: bool, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
    let cells = aligned(cells.each_ref())?;
    let test = if less { statistics::log_p_less } else { statistics::log_p_greater };
    let row = |row: usize| {
        let table = cells.map(|column| column[row]);
        if table.iter().all(|cell| (0..=1 << 53).contains(cell)) {
            test(table.map(|cell| cell as u64))
        } else {
            f64::NAN
        }
    };
    run(limits, |job| {
        let log_p: Vec<f64> =
            (0..cells[0].len()).into_par_iter().map(|at| job.control.check().map_or(0.0, |()| row(at))).collect();
        job.control.check().map(|()| log_p.into())
    })
}

/// The upper tail of χ² with each of `freedom` degrees.
#[pyfunction]
pub fn chi_squared_tail(statistic: Series, freedom: Series) -> PyResult<Series> {
    let tail = |(&statistic, &freedom)| statistics::chi_squared_tail(statistic, freedom);
    Ok(statistic.floats()?.iter().zip(freedom.counts()?).map(tail).collect())
}

pub fn rule_sides<'a>(
    antecedents: &'a IdLists,
    consequents: &'a IdLists,
    items: usize,
) -> PyResult<(Lists<'a>, Lists<'a>)> {
    let sides = (antecedents.below(items)?, consequents.below(items)?);
    if sides.0.len() != sides.1.len() || sides.0.iter().chain(sides.1.iter()).any(<[u32]>::is_empty) {
        return Err(InputError::new_err("every rule needs an item on each side"));
    }
    Ok(sides)
}

#[pyfunction]
pub fn against_generalisations(
    source: Source,
    antecedents: IdLists,
    consequents: IdLists,
    negated: Vec<bool>,
    objective: &str,
    limits: &Bound<'_, PyAny>,
) -> PyResult<Series> {
    let objective = match objective {
        "log_p" => Objective::LogP,
        "improvement" => Objective::Improvement,
        "improves" => Objective::Improves,
        _ => return Err(InputError::new_err(format!("there is no objective {objective:?}"))),
    };
    let (antecedents, consequents) = rule_sides(&antecedents, &consequents, source.items())?;
    let rules = RuleSides { antecedents, consequents, negated };
    run(limits, |job| {
        source.with_counter(job, |counter| {
            statistics::against_generalisations(&rules, objective, counter, job.control).map(Series::from)
        })
    })
}

#[pyfunction]
pub fn recommend(
    antecedents: IdLists,
    consequents: IdLists,
    baskets: IdLists,
    items: usize,
    n: usize,
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 4]> {
    let ((antecedents, consequents), baskets) = (rule_sides(&antecedents, &consequents, items)?, baskets.below(items)?);
    run(limits, |job| {
        let found = recommending::recommend(&antecedents, &consequents, &baskets, items, n, job.control)?;
        let column = |cell: fn(&recommending::Recommendation) -> u32| found.iter().map(cell).collect();
        Ok([column(|one| one.basket), column(|one| one.rank), column(|one| one.item), column(|one| one.rule)])
    })
}
