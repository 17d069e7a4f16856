//! The full test of a rule, against every one of its generalisations.
//!
//! Among the transactions with W, a proper subset of the antecedent, the rule has a 2×2 table, and one in
//! each stratum. Its p-value there is the larger of Fisher's for the one, and the stratified test's q for the
//! many, weakened by the design effect. Those are the [strata](crate::strata) for the target. Each item x of the
//! antecedent must also pass in its own strata, among the transactions with the others, or else an item that is
//! bought alone would seem to avoid everything. The rule's p-value is the largest of all these.
//!
//! On a table, a row with no income is not a row without a high one. So where the items that W lacks have
//! nulls in their columns, the rule must also beat W among just the rows that have values there.
//!
//! Where groups are items too, W may also have a group in place of an item. And a rule for y must hold among the
//! transactions with each group of y as well, or else it is only that group's rule again.
//!
//! Nearly all rules fail. So every cheap floor under those p-values is tried before any exact test. Of the rest,
//! most pass by so much that a cheap ceiling shows it, and only the rules that are returned need their exact p-value.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::bounds::Bounds;
use super::{Counts, Discovery, Outcomes, Rule, Target};
use crate::Result;
use crate::bitmap::digits;
use crate::statistics::{Moments, Table, expected_and_excess, log_p_greater, log_p_stratified, negated};
use crate::strata::{Comparison, Customers, Population, Profiles};

/// A p-value below this is 0 as a double, even once it is corrected for e^250 rules, so it is not worked out further.
const LEAST_LOG_P: f64 = -1000.0;

/// One of the tests that a rule must pass. The fields are those of a [`Comparison`].
pub(super) struct Test<'r> {
    among: Vec<u32>,
    antecedent: Cow<'r, [u32]>,
    tested: Option<u32>,
}

/// One thread's state.
pub(super) struct Verifier<'s> {
    population: &'s Population<'s>,
    profiles: Profiles<'s>,
    customers: Customers<'s>,
}

impl<'s> Verifier<'s> {
    pub fn new(population: &'s Population<'s>) -> Self {
        Self { population, profiles: Profiles::new(population), customers: Customers::new(population) }
    }

    /// False if a cheap floor shows that the rule fails one of its tests.
    fn may_be_accepted(&mut self, rule: &Rule, bounds: &Bounds) -> Result<bool> {
        let (population, size) = (self.population, rule.antecedent.len());
        let critical = bounds.log_critical(size);
        for test in tests(rule, population) {
            population.control.check()?;
            let tables = self.profiles.tables(test.comparison(&rule.target));
            let pooled = rule.target.signed(pool(tables));
            if !bounds.may_be_significant(size, pooled) || least_log_q(population, tables, rule.target) > critical {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn is_accepted(&mut self, rule: &Rule, bounds: &Bounds) -> Result<bool> {
        if !self.may_be_accepted(rule, bounds)? {
            return Ok(false);
        }
        let critical = bounds.log_critical(rule.antecedent.len());
        for test in tests(rule, self.population) {
            if self.log_p(&test, rule.target, critical..=critical)? > critical {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The rule with its evidence, however weak.
    pub fn test(&mut self, rule: &Rule) -> Result<Discovery> {
        Ok(self.test_up_to(rule, 0.0)?.expect("no p-value is above 1"))
    }

    /// The rule with its evidence, if it is accepted.
    pub fn test_if_accepted(&mut self, rule: &Rule, bounds: &Bounds) -> Result<Option<Discovery>> {
        let critical = bounds.log_critical(rule.antecedent.len());
        if self.may_be_accepted(rule, bounds)? { self.test_up_to(rule, critical) } else { Ok(None) }
    }

    fn test_up_to(&mut self, rule: &Rule, most_log_p: f64) -> Result<Option<Discovery>> {
        let mut log_p = LEAST_LOG_P.min(most_log_p);
        for test in tests(rule, self.population) {
            log_p = log_p.max(self.log_p(&test, rule.target, log_p..=most_log_p)?).min(0.0);
            if log_p > most_log_p {
                return Ok(None);
            }
        }
        let customers = self.customers.with_hits(rule.among_all(), rule.target.negated);
        Ok(Some(Discovery { log_p, customers, ..self.counted(rule) }))
    }

    /// The rule with its counts, and no evidence.
    pub fn counted(&mut self, rule: &Rule) -> Discovery {
        let counts = counts_of(self.profiles.tables(rule.among_all()), rule.target);
        Discovery { rule: rule.clone(), counts, log_p: f64::NAN, customers: 0 }
    }

    /// A floor under the expected count of a rule with these `hits`, which needs no count of both sides by cell.
    pub fn least_expected(&mut self, rule: &Rule, hits: u64) -> f64 {
        if rule.target.negated { 0.0 } else { self.profiles.least_expected(&rule.antecedent, rule.target.item, hits) }
    }

    /// The counts of a rule that has these `outcomes`; None if it is seen to fail within the strata of all rows.
    pub fn counts(&mut self, rule: &Rule, outcomes: Outcomes, critical: f64) -> Option<Counts> {
        let (data, target) = (self.population.data(), rule.target);
        let overall = target.outcomes(data.total(), data.item_counts()[target.item as usize]);
        let pooled = [target.signed(outcomes.table_within(overall))];
        let tables = if self.population.strata() == 1 { &pooled } else { self.profiles.tables(rule.among_all()) };
        (least_log_q(self.population, tables, target) <= critical).then(|| counts_of(tables, target))
    }

    fn log_p(&mut self, test: &Test, target: Target, wanted: RangeInclusive<f64>) -> Result<f64> {
        self.population.control.check()?;
        let comparison = test.comparison(&target);
        let tables = self.profiles.tables(comparison);
        let effect = |matters| self.customers.design_effect(comparison, tables, matters);
        Ok(log_p(tables, target, self.population.log_margin, wanted, effect))
    }
}

/// The logarithm of the p-value of one test, if that is in the range `wanted`; or else a number on the same side.
///
/// `design_effect` is given the range in which it must be exact.
pub(super) fn log_p(
    tables: &[Table],
    target: Target,
    log_margin: f64,
    wanted: RangeInclusive<f64>,
    design_effect: impl FnOnce(RangeInclusive<f64>) -> f64,
) -> f64 {
    let signed: Vec<Table> = tables.iter().filter(|[a, b, ..]| a + b > 0).map(|&one| target.signed(one)).collect();
    let (pooled, moments) = (target.signed(pool(tables)), Moments::of(&signed));
    // A design effect outside these puts the test out of range, whatever the exact tail.
    let (floor, ceiling) =
        (moments.least_log_tail(pooled[0], log_margin), moments.most_log_tail(pooled[0], log_margin));
    let [harmless, fatal] =
        [(ceiling, wanted.start()), (floor, wanted.end())].map(|(tail, end)| tail / end.min(-f64::MIN_POSITIVE));
    let effect = design_effect(harmless..=fatal);
    if effect > fatal {
        return 0.0;
    }
    let ceiling = ceiling / effect;
    let log_q = if ceiling <= *wanted.start() { ceiling } else { log_p_stratified(&signed, log_margin) / effect };
    log_p_greater(pooled).max(log_q)
}

impl Target {
    /// Turns the table of a rule for the item into that of the rule for this target, or back.
    #[inline]
    fn signed(self, table: Table) -> Table {
        if self.negated { negated(table) } else { table }
    }
}

impl Rule {
    pub(super) fn items_of(rules: &[Self]) -> impl Iterator<Item = u32> {
        rules.iter().flat_map(|rule| rule.antecedent.iter().copied().chain([rule.target.item]))
    }

    pub(super) fn among_all(&self) -> Comparison<'_> {
        let consequent = std::slice::from_ref(&self.target.item);
        Comparison { among: &[], antecedent: &self.antecedent, consequent, tested: None }
    }
}

impl Test<'_> {
    /// Is this the rule's own table, in the strata for its target?
    pub fn is_among_all(&self) -> bool {
        self.among.is_empty() && self.tested.is_none()
    }

    pub fn comparison<'t>(&'t self, target: &'t Target) -> Comparison<'t> {
        let consequent = std::slice::from_ref(&target.item);
        Comparison { among: &self.among, antecedent: &self.antecedent, consequent, tested: self.tested }
    }
}

fn pool(tables: &[Table]) -> Table {
    tables.iter().fold([0; 4], |sums, table| std::array::from_fn(|quadrant| sums[quadrant] + table[quadrant]))
}

/// A floor under the stratified test's ln q, given the `tables` for the target's item.
fn least_log_q(population: &Population, tables: &[Table], target: Target) -> f64 {
    if population.is_plain() {
        return f64::NEG_INFINITY;
    }
    let (mut moments, mut hits) = (Moments::default(), 0);
    for [a, b, c, d] in tables.iter().filter(|[a, b, ..]| a + b > 0).map(|&table| target.signed(table)) {
        moments.add((a + b) as f64, (a + c) as f64, (a + b + c + d) as f64);
        hits += a;
    }
    moments.least_log_tail(hits, population.log_margin)
}

pub(super) fn counts_of(tables: &[Table], target: Target) -> Counts {
    let [a, b, c, d] = target.signed(pool(tables));
    let (expected, excess) = expected_and_excess(tables.iter().map(|&table| target.signed(table)));
    let (antecedent_count, consequent_count, total) = (a + b, a + c, a + b + c + d);
    Counts { count: a, antecedent_count, consequent_count, total, expected, excess, item: target.item }
}

/// All the tests of a rule, the hardest first.
fn tests<'r>(rule: &'r Rule, population: &'r Population) -> impl Iterator<Item = Test<'r>> {
    tests_of_items(rule, |item| population.is_known(item), population.has_size_classes())
        .chain(std::iter::once_with(|| against_groups(rule, population)).flatten())
}

/// The tests that need no groups of items. `is_known` is as in [`Population`].
pub(super) fn tests_of_items(
    rule: &Rule,
    is_known: impl Fn(u32) -> Option<u32> + Copy,
    has_size_classes: bool,
) -> impl Iterator<Item = Test<'_>> {
    let test = |among, tested| Test { among, antecedent: Cow::Borrowed(&rule.antecedent), tested };
    let others = |tested: u32| rule.antecedent.iter().copied().filter(|&item| item != tested).collect();
    // Without size classes all items have the same strata, and these tests would be made twice.
    let own_strata = rule.antecedent.iter().filter(move |_| has_size_classes);
    generalisations(&rule.antecedent, is_known)
        .map(move |among| test(among, None))
        .chain(own_strata.map(move |&item| test(others(item), Some(item))))
}

/// The proper subsets of `antecedent`, each also with the conditions that the other items' columns have values.
/// Those that lack one item are the hardest to beat, and come first.
fn generalisations(antecedent: &[u32], is_known: impl Fn(u32) -> Option<u32> + Copy) -> impl Iterator<Item = Vec<u32>> {
    let whole = (1_u64 << antecedent.len()) - 1;
    let parents = digits(whole).map(move |position| whole ^ 1 << position);
    let subsets = parents.chain((0..whole).filter(move |subset| (whole ^ subset).count_ones() > 1));
    subsets.flat_map(move |subset| {
        let items = |subset: u64| digits(subset).map(|position| antecedent[position]);
        let conditions = || items(whole ^ subset).filter_map(is_known);
        let where_known = conditions().next().map(|_| items(subset).chain(conditions()).collect());
        std::iter::once(items(subset).collect()).chain(where_known)
    })
}

/// The further tests of a rule whose items have groups.
///
/// A group that is related to the other side is left out. Among baskets with fruit, those without bananas must have
/// some other fruit, so they would seem to favour apples.
fn against_groups<'r>(rule: &'r Rule, population: &Population) -> Vec<Test<'r>> {
    let (taxonomy, target) = (population.taxonomy(), rule.target.item);
    if taxonomy.ancestors.is_empty() {
        return Vec::new();
    }
    let groups_of = |item: u32, others: Vec<u32>| {
        let is_apart = move |group: &u32| others.iter().all(|&other| !taxonomy.are_related(*group, other));
        taxonomy.ancestors(item).iter().copied().filter(is_apart)
    };
    // Each item is dropped, replaced by a group, or kept. The last set keeps them all.
    let mut generals = vec![Vec::new()];
    for &item in &rule.antecedent {
        let choices: Vec<_> = [None].into_iter().chain(groups_of(item, vec![target]).chain([item]).map(Some)).collect();
        let with_each =
            |general: &Vec<u32>| Vec::from_iter(choices.iter().map(|choice| [general, choice.as_slice()].concat()));
        generals = generals.iter().flat_map(with_each).collect();
    }
    generals.pop();
    let has_group = |general: &&Vec<u32>| general.iter().any(|item| !rule.antecedent.contains(item));
    let test = |among, antecedent| Test { among, antecedent, tested: None };
    let against = |general: &Vec<u32>| test(general.clone(), Cow::Borrowed(&rule.antecedent));
    let mut tests: Vec<Test> = generals.iter().filter(has_group).map(against).collect();
    for group in groups_of(target, rule.antecedent.clone()) {
        let within = |items: &[u32]| [items, &[group]].concat();
        tests.extend(generals.iter().map(|general| test(within(general), within(&rule.antecedent).into())));
    }
    tests
}
