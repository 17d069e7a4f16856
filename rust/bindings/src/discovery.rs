//! Discovering rules, ranked by a Python function, and testing given rules in the same way.

use std::sync::Arc;

use basketry_core::Lists;
use basketry_core::discover::{
    self, Counts, CustomerSums, Discovery, DiscoveryQuery, Monotony, Part, Ranking, Rule, Target, TestsInParts,
};
use basketry_core::statistics::Table;
use pyo3::prelude::*;

use crate::arrow::{IdLists, Series, check_ids};
use crate::data::Data;
use crate::judging::rule_sides;
use crate::mining::price_of;
use crate::run::{InputError, Job, run, run_search};
use crate::strata::DesignFields;

/// A verifier numbers the subsets of an antecedent in one word.
const LONGEST: usize = 62;

/// Rules of one consequent: antecedents, consequents, and whether each is negated.
type RuleColumns = (IdLists, IdLists, Series);

/// The fields of Python's `DiscoveryQuery`.
#[derive(FromPyObject)]
pub struct QueryFields {
    top_k: Option<usize>,
    distinct: bool,
    log_critical: Vec<f64>,
    min_count: u64,
    min_confidence: f64,
    antecedent: Series,
    present: Series,
    absent: Series,
    contains: Vec<u32>,
    attributes: Series,
    known: RuleColumns,
    values: Option<Series>,
    with_evidence: bool,
}

pub fn ids_below(ids: &Series, items: usize) -> PyResult<&[u32]> {
    check_ids(ids.ids()?, items).and(ids.ids())
}

fn rules_of((antecedents, consequents, negated): &RuleColumns, items: usize) -> PyResult<Vec<Rule>> {
    let (antecedents, consequents) = rule_sides(antecedents, consequents, items)?;
    let rule = |((antecedent, consequent), negated): ((&[u32], &[u32]), bool)| match *consequent {
        [item] => Ok(Rule { antecedent: antecedent.to_vec(), target: Target { item, negated } }),
        _ => Err(InputError::new_err("expected rules with one item in the consequent")),
    };
    antecedents.iter().zip(consequents.iter()).zip(negated.flags()?).map(rule).collect()
}

fn testable(columns: &RuleColumns, items: usize) -> PyResult<Vec<Rule>> {
    let rules = rules_of(columns, items)?;
    if rules.iter().any(|rule| !(1..=LONGEST).contains(&rule.antecedent.len())) {
        return Err(InputError::new_err(format!("expected from 1 to {LONGEST} items in an antecedent")));
    }
    Ok(rules)
}

impl QueryFields {
    fn query(self, data: &Data) -> PyResult<DiscoveryQuery> {
        let items = data.0.item_counts().len();
        let (antecedent, attributes) = (ids_below(&self.antecedent, items)?, self.attributes.ids()?);
        check_ids(&self.contains, items)?;
        if attributes.len() != items || self.log_critical.len() > LONGEST || self.top_k == Some(0) {
            return Err(InputError::new_err(format!(
                "expected an attribute for each item, at most {LONGEST} critical values and a positive top_k"
            )));
        }
        let mut targets = Vec::new();
        for (ids, negated) in [(&self.present, false), (&self.absent, true)] {
            targets.extend(ids_below(ids, items)?.iter().map(|&item| Target { item, negated }));
        }
        Ok(DiscoveryQuery {
            top_k: self.top_k,
            distinct: self.distinct,
            log_critical: self.log_critical,
            min_count: self.min_count,
            min_confidence: self.min_confidence,
            antecedent: antecedent.to_vec(),
            targets,
            contains: self.contains,
            attributes: attributes.to_vec(),
            known: rules_of(&self.known, items)?,
            values: self.values.as_ref().map(Series::floats).transpose()?.unwrap_or_default().to_vec(),
            with_evidence: self.with_evidence,
        })
    }
}

fn count_columns<'c>(rules: impl Iterator<Item = &'c Counts> + Clone) -> Vec<Series> {
    let counts = |count: fn(&Counts) -> u64| rules.clone().map(count).collect();
    let floats = |float: fn(&Counts) -> f64| rules.clone().map(float).collect();
    vec![
        counts(|rule| rule.count),
        counts(|rule| rule.antecedent_count),
        counts(|rule| rule.consequent_count),
        counts(|rule| rule.total),
        floats(|rule| rule.expected),
        floats(|rule| rule.excess),
        rules.clone().map(|rule| rule.item).collect(),
    ]
}

fn columns(found: &[Discovery]) -> Vec<Series> {
    let mut columns = vec![
        found.iter().map(|one| &one.rule.antecedent).collect::<Lists>().into(),
        found.iter().map(|one| [one.rule.target.item]).collect::<Lists>().into(),
        found.iter().map(|one| one.rule.target.negated).collect(),
    ];
    columns.extend(count_columns(found.iter().map(|one| &one.counts)));
    columns.push(found.iter().map(|one| one.log_p).collect());
    columns.push(found.iter().map(|one| one.customers).collect());
    columns
}

struct PythonRanking<'a> {
    scores: Arc<Py<PyAny>>,
    monotony: Monotony,
    job: &'a Job<'a>,
}

impl Ranking for PythonRanking<'_> {
    fn monotony(&self) -> Monotony {
        self.monotony
    }

    fn scores(&self, rules: &[Counts], filtered: bool) -> basketry_core::Result<Vec<f64>> {
        let (len, columns, scores) = (rules.len(), count_columns(rules.iter()), self.scores.clone());
        self.job.ask(move |py| {
            let scores: Series = scores.call1(py, (columns, filtered))?.extract(py)?;
            if scores.0.len() != len {
                return Err(InputError::new_err(format!("the ranking gave {} scores for {len} rules", scores.0.len())));
            }
            Ok(scores.floats()?.to_vec())
        })
    }
}

#[pyfunction]
pub fn discover_rules(
    data: &Data,
    design: DesignFields,
    fields: QueryFields,
    scores: Py<PyAny>,
    falls_with: Option<&str>,
    price: (f64, f64),
    limits: &Bound<'_, PyAny>,
) -> PyResult<Vec<Series>> {
    let monotony = match falls_with {
        None => Monotony::None,
        Some("misses") => Monotony::Misses,
        Some("expected") => Monotony::Expected,
        Some(other) => return Err(InputError::new_err(format!("no ranking falls with {other:?}"))),
    };
    let query = fields.query(data)?;
    let scores = Arc::new(scores);
    design.with_design(data, |design| {
        run_search(limits, |job| {
            let ranking = PythonRanking { scores: scores.clone(), monotony, job };
            Ok(columns(&discover::discover(&data.0, design, &query, &ranking, price_of(price), job.control)?))
        })
    })
}

#[pyfunction]
pub fn test_rules(
    data: &Data,
    design: DesignFields,
    rules: RuleColumns,
    limits: &Bound<'_, PyAny>,
) -> PyResult<Vec<Series>> {
    let rules = testable(&rules, data.0.item_counts().len())?;
    design.with_design(data, |design| {
        run(limits, |job| Ok(columns(&discover::test_rules(&data.0, design, &rules, job.control)?)))
    })
}

/// The fields of Python's `TestsInParts`.
#[derive(FromPyObject)]
pub struct TestFields {
    rules: RuleColumns,
    items: usize,
    groups: usize,
    largest: Option<u32>,
}

/// The data, its design, and the number that each of its groups has in the whole data.
#[derive(FromPyObject)]
pub struct PartFields<'py>(PyRef<'py, Data>, DesignFields, Series);

impl TestFields {
    fn with_part<T>(&self, part: &PartFields, work: impl FnOnce(&TestsInParts, Part) -> PyResult<T>) -> PyResult<T> {
        let PartFields(data, design, groups) = part;
        let (rules, groups) = (testable(&self.rules, data.0.item_counts().len())?, ids_below(groups, self.groups)?);
        design.with_design(data, |design| {
            check_ids(design.groups, groups.len())?;
            if groups.is_empty() || design.sizes.iter().any(|&size| Some(size) > self.largest) {
                return Err(InputError::new_err("expected a part with some groups, and no size above the largest"));
            }
            work(&TestsInParts::new(&rules, self.groups, self.largest), Part { data: &data.0, design, groups })
        })
    }
}

fn tables_of<'s>(cells: &'s Series, tests: &TestsInParts) -> PyResult<&'s [Table]> {
    match cells.counts()?.as_chunks() {
        (tables, []) if tables.len() == tests.tests() * tests.strata() => Ok(tables),
        _ => Err(InputError::new_err("expected a table for each test in each stratum")),
    }
}

#[pyfunction]
pub fn tables_of_part(fields: TestFields, part: PartFields, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
    fields
        .with_part(&part, |tests, part| run(limits, |job| Ok(tests.tables(part, job.control)?.into_flattened().into())))
}

#[pyfunction]
pub fn customer_sums_of_part(
    fields: TestFields,
    part: PartFields,
    cells: Series,
    limits: &Bound<'_, PyAny>,
) -> PyResult<(Series, Series)> {
    fields.with_part(&part, |tests, part| {
        let tables = tables_of(&cells, tests)?;
        if part.design.customers.is_empty() {
            return Err(InputError::new_err("expected a customer for each row"));
        }
        let sums = run(limits, |job| tests.customer_sums(part, tables, job.control))?;
        Ok((sums.squares.into(), sums.customers.into()))
    })
}

#[pyfunction]
pub fn test_in_parts(
    fields: TestFields,
    cells: Series,
    sums: Option<(Series, Series)>,
    limits: &Bound<'_, PyAny>,
) -> PyResult<Vec<Series>> {
    let rules = testable(&fields.rules, fields.items)?;
    let tests = TestsInParts::new(&rules, fields.groups, fields.largest);
    let tables = tables_of(&cells, &tests)?;
    let sums_of = |(squares, customers): (Series, Series)| {
        if (squares.0.len(), customers.0.len()) != (tests.tests(), rules.len()) {
            return Err(InputError::new_err("expected a sum for each test, and the customers of each rule"));
        }
        Ok(CustomerSums { squares: squares.floats()?.to_vec(), customers: customers.counts()?.to_vec() })
    };
    let sums = sums.map(sums_of).transpose()?;
    run(limits, |job| Ok(columns(&tests.results(tables, sums.as_ref(), job.control)?)))
}
