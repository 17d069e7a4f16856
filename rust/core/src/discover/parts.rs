//! The full test of some rules on data that is in parts. It gives what [`test_rules`](super::test_rules) gives.
//!
//! A test needs a table in each stratum, and a design effect. The tables add up over any parts. The design effect
//! needs each customer's sum of residuals, and residuals come from the whole tables. So it takes a second pass, over
//! parts that each have whole customers, whose sums of squares then add up too.

use rayon::prelude::*;

use super::verify::{Test, counts_of, log_p, tests_of_items};
use super::{Discovery, Rule};
use crate::data::Transactions;
use crate::statistics::Table;
use crate::strata::{Customers, Design, Population, Profiles, design_effect_of, log_margin, size_class};
use crate::{Control, Result};

/// The tests of some rules, and the strata of the whole data: every group, crossed with every class of size.
///
/// A list of tables has all the strata of the first test first.
pub struct TestsInParts<'r> {
    rules: &'r [Rule],
    /// The rule of each test. A rule's tests are together.
    tests: Vec<(&'r Rule, Test<'r>)>,
    classes: usize,
    strata: usize,
    log_margin: f64,
}

/// Some of the transactions. Their design has no nulls and no taxonomy.
#[derive(Clone, Copy)]
pub struct Part<'p> {
    pub data: &'p Transactions,
    pub design: Design<'p>,
    /// The number that each of the design's groups has in the whole data.
    pub groups: &'p [u32],
}

/// What the customers of a part add.
pub struct CustomerSums {
    /// By test, the sum of the squares of each customer's Σ r.
    pub squares: Vec<f64>,
    /// By rule, the customers with a hit.
    pub customers: Vec<u64>,
}

impl<'r> TestsInParts<'r> {
    /// `largest` is the largest size of a row, if size matters.
    pub fn new(rules: &'r [Rule], groups: usize, largest: Option<u32>) -> Self {
        let classes = size_class(largest.unwrap_or(0)) as usize + 1;
        let of_rule = |rule| tests_of_items(rule, |_| None, classes > 1).map(move |test| (rule, test));
        let (tests, strata) = (rules.iter().flat_map(of_rule).collect(), groups.max(1) * classes);
        Self { rules, tests, classes, strata, log_margin: log_margin(largest.is_some()) }
    }

    pub fn tests(&self) -> usize {
        self.tests.len()
    }

    pub fn strata(&self) -> usize {
        self.strata
    }

    /// The first pass: the tables of one part.
    pub fn tables(&self, part: Part, control: &Control) -> Result<Vec<Table>> {
        let (population, places) = self.population(part, control)?;
        let _claim = control.claim::<Table>(self.tests.len() * self.strata)?;
        let mut tables = vec![[0; 4]; self.tests.len() * self.strata];
        tables.par_chunks_mut(self.strata).zip(&self.tests).try_for_each_init(
            || Profiles::new(&population),
            |profiles, (tables, (rule, test))| {
                let own = profiles.tables(test.comparison(&rule.target));
                places.iter().zip(own).for_each(|(&place, &table)| tables[place] = table);
                control.check()
            },
        )?;
        Ok(tables)
    }

    /// The second pass: the sums of a part that has whole customers, given the `tables` of all the data.
    pub fn customer_sums(&self, part: Part, tables: &[Table], control: &Control) -> Result<CustomerSums> {
        let (population, places) = self.population(part, control)?;
        let state = || Customers::new(&population);
        let squares = |customers: &mut Customers, (tables, (rule, test)): (&[Table], &(&Rule, Test))| {
            let own: Vec<Table> = places.iter().map(|&place| tables[place]).collect();
            control.check().map(|()| customers.sum_of_squares(test.comparison(&rule.target), &own))
        };
        let with_hits = |customers: &mut Customers, rule: &Rule| {
            control.check().map(|()| customers.with_hits(rule.among_all(), rule.target.negated))
        };
        Ok(CustomerSums {
            squares: tables.par_chunks(self.strata).zip(&self.tests).map_init(state, squares).collect::<Result<_>>()?,
            customers: self.rules.par_iter().map_init(state, with_hits).collect::<Result<_>>()?,
        })
    }

    /// The rules with their evidence, from what all the parts gave. There are `sums` if the data has customers.
    pub fn results(&self, tables: &[Table], sums: Option<&CustomerSums>, control: &Control) -> Result<Vec<Discovery>> {
        let tables_of = |place: usize| &tables[place * self.strata..][..self.strata];
        let places: Vec<usize> = (0..self.tests.len()).collect();
        let by_rule: Vec<_> = places.chunk_by(|&a, &b| std::ptr::eq(self.tests[a].0, self.tests[b].0)).collect();
        let result = |(number, (rule, places)): (usize, (&Rule, &[usize]))| {
            let mut most = f64::NEG_INFINITY;
            for &place in places {
                control.check()?;
                let effect = |_| sums.map_or(1.0, |sums| design_effect_of(sums.squares[place], tables_of(place)));
                most = most.max(log_p(tables_of(place), rule.target, self.log_margin, most..=0.0, effect));
            }
            let overall = places.iter().find(|&&place| self.tests[place].1.is_among_all());
            let counts = counts_of(tables_of(*overall.expect("the empty set is a generalisation")), rule.target);
            let customers = sums.map_or(0, |sums| sums.customers[number]);
            Ok(Discovery { rule: rule.clone(), counts, log_p: most, customers })
        };
        self.rules.par_iter().zip(by_rule).enumerate().map(result).collect()
    }

    /// The rows of a part, and the place of each of their strata among those of the whole data.
    fn population<'p>(&self, part: Part<'p>, control: &'p Control) -> Result<(Population<'p>, Vec<usize>)> {
        let population = Population::with_items(part.data, part.design, Rule::items_of(self.rules), control)?;
        let place = |(group, class): (u32, u32)| part.groups[group as usize] as usize * self.classes + class as usize;
        let places = population.groups_and_classes().map(place).collect();
        Ok((population, places))
    }
}
