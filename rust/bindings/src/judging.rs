//! Testing, discovering and applying rules.

use std::sync::Arc;

use arrow_array::BooleanArray;
use basketry_core::discover::{self, DiscoveryQuery, Ranking, Target};
use basketry_core::statistics::{self, Objective, RuleSides};
use basketry_core::{Lists, recommend as recommending};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::arrow::{IdLists, Series, check_ids};
use crate::columns::aligned;
use crate::data::Data;
use crate::mining::price_of;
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
    Ok(statistic.floats()?.iter().zip(freedom.counts()?).map(tail).collect::<Vec<f64>>().into())
}

fn rule_sides<'a>(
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

/// The fields of Python's `DiscoveryQuery`.
#[derive(FromPyObject)]
pub struct DiscoveryFields {
    rank_by: String,
    top_k: Option<usize>,
    log_critical: Vec<f64>,
    min_count: u64,
    min_confidence: f64,
    antecedent: Vec<u32>,
    targets: Vec<(u32, bool)>,
    attributes: Vec<u32>,
    known: Vec<(Vec<u32>, u32, bool)>,
}

impl DiscoveryFields {
    fn query(mut self, items: usize) -> PyResult<DiscoveryQuery> {
        let ranking = match self.rank_by.as_str() {
            "leverage" => Ranking::Leverage,
            "lift" => Ranking::Lift,
            "confidence" => Ranking::Confidence,
            "fisher_p" => Ranking::FisherP,
            other => return Err(InputError::new_err(format!("the search has no bound for {other:?}"))),
        };
        self.antecedent.sort_unstable();
        self.antecedent.dedup();
        check_ids(&self.antecedent, items)?;
        check_ids(&self.targets.iter().map(|target| target.0).collect::<Vec<u32>>(), items)?;
        if self.attributes.len() != items || self.log_critical.len() > 62 || self.top_k == Some(0) {
            return Err(InputError::new_err(
                "expected an attribute for each item, at most 62 critical values and a positive top_k",
            ));
        }
        Ok(DiscoveryQuery {
            ranking,
            top_k: self.top_k,
            log_critical: self.log_critical,
            min_count: self.min_count,
            min_confidence: self.min_confidence,
            antecedent: self.antecedent,
            targets: self.targets.into_iter().map(|(item, negated)| Target { item, negated }).collect(),
            attributes: self.attributes,
            known: self
                .known
                .into_iter()
                .map(|(antecedent, item, negated)| (antecedent, Target { item, negated }))
                .collect(),
        })
    }
}

#[pyfunction]
pub fn discover_rules(
    data: &Data,
    fields: DiscoveryFields,
    price: (f64, f64),
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 7]> {
    let query = fields.query(data.0.item_counts().len())?;
    run(limits, |job| {
        let rules = discover::discover(&data.0, &query, price_of(price), job.control)?;
        let counts = |count: fn(&discover::Discovery) -> u64| rules.iter().map(count).collect::<Vec<u64>>().into();
        Ok([
            rules.iter().map(|rule| &rule.antecedent).collect::<Lists>().into(),
            rules.iter().map(|rule| [rule.target.item]).collect::<Lists>().into(),
            Series(Arc::new(rules.iter().map(|rule| Some(rule.target.negated)).collect::<BooleanArray>())),
            counts(|rule| rule.count),
            counts(|rule| rule.antecedent_count),
            counts(|rule| rule.consequent_count),
            rules.iter().map(|rule| rule.log_p).collect::<Vec<f64>>().into(),
        ])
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
        let column =
            |cell: fn(&recommending::Recommendation) -> u32| found.iter().map(cell).collect::<Vec<u32>>().into();
        Ok([column(|one| one.basket), column(|one| one.rank), column(|one| one.item), column(|one| one.rule)])
    })
}
