//! How far the evidence for a rule rests on a few customers who buy the same things again and again.
//!
//! Each transaction adds r = (x − x̄)(y − ȳ) to the excess of hits, where x and y say whether it meets
//! each side, and x̄ and ȳ are their means in its stratum. If transactions were independent, the variance
//! of the excess would be Σ r². Since only customers are, it is the sum of the squares of each customer's
//! Σ r. The ratio of the two is the *design effect*. A logarithm of p is divided by it, and a variance multiplied.
//!
//! Most rows meet neither side. So a customer's sum starts as if none of their rows did, which needs only their
//! number in each stratum, and is then corrected for the few others. [`Baselines`] spares most of that.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use super::baselines::Baselines;
use super::sums::Sums;
use super::{Comparison, Population};
use crate::bitmap::ones_within;
use crate::data::NONE;
use crate::statistics::Table;

/// The place in a [`Table`] of the transactions with neither side.
const NEITHER: u8 = 3;

/// Some transactions of one customer, in one quadrant of one stratum's table. A negative weight takes them back.
#[derive(Clone, Copy)]
pub(super) struct Visits {
    pub stratum: u32,
    pub customer: u32,
    /// Their stratum if they met neither side.
    lacking: u32,
    quadrant: u8,
    pub weight: f64,
}

/// The r of a transaction in each quadrant of a table.
pub(super) type Residuals = fn(Table) -> [f64; 4];

/// For whether the sides go together. All are 0 if a margin is empty.
pub(crate) fn of_association(table: Table) -> [f64; 4] {
    let [a, b, c, d] = table.map(|count| count as f64);
    if [a + b, c + d, a + c, b + d].contains(&0.0) {
        return [0.0; 4];
    }
    let [x, not_x, y, not_y] = [a + b, c + d, a + c, b + d].map(|margin| margin / (a + b + c + d));
    [not_x * not_y, -not_x * y, -x * not_y, x * y]
}

/// For the confidence, to which only the transactions with the antecedent add.
pub(super) fn of_confidence([a, b, ..]: Table) -> [f64; 4] {
    let confidence = a as f64 / (a + b).max(1) as f64;
    [1.0 - confidence, -confidence, 0.0, 0.0]
}

/// Σ r² of the transactions in one table.
fn independent_squares(table: &Table, residuals: &[f64; 4]) -> f64 {
    table.iter().zip(residuals).map(|(&count, residual)| count as f64 * residual * residual).sum()
}

/// The design effect of a comparison that has these `tables`, from its [`Customers::sum_of_squares`].
pub(crate) fn design_effect_of(squares: f64, tables: &[Table]) -> f64 {
    let independent: f64 = tables.iter().map(|table| independent_squares(table, &of_association(*table))).sum();
    if independent == 0.0 { 1.0 } else { (squares / independent).max(1.0) }
}

/// One thread's buffers.
pub(crate) struct Customers<'s> {
    population: &'s Population<'s>,
    /// Bitmaps of the rows that are compared, with each side, and with an item that the size does not count.
    among: Vec<u64>,
    antecedent: Vec<u64>,
    consequent: Vec<u64>,
    uncounted: Vec<u64>,
    visits: Vec<Visits>,
    /// By stratum.
    residuals: Vec<[f64; 4]>,
    /// Empty between calls.
    sums: Sums,
}

impl<'s> Customers<'s> {
    pub fn new(population: &'s Population<'s>) -> Self {
        let [among, antecedent, consequent, uncounted] = Default::default();
        let (visits, residuals, sums) = (Vec::new(), Vec::new(), Sums::new(population.customers));
        Self { population, among, antecedent, consequent, uncounted, visits, residuals, sums }
    }

    /// The customers who have a transaction with the antecedent, and with the consequent or else without it.
    pub fn with_hits(&mut self, comparison: Comparison, negated: bool) -> u64 {
        let population = self.population;
        if !population.has_customers() {
            return 0;
        }
        let mut anonymous = 0;
        let mut count = |row: usize| match self.sums.of(population.customer_of[row]) {
            Some(_) => {}
            None => anonymous += population.data().frequency(row),
        };
        let sides = [comparison.antecedent, comparison.consequent].concat();
        if let Some(rows) = population.index().few_rows(&sides).filter(|_| !negated) {
            rows.iter().for_each(|&row| count(row as usize));
        } else {
            population.mark_rows(comparison.antecedent, &mut self.antecedent);
            population.mark_rows(comparison.consequent, &mut self.consequent);
            let flip = if negated { !0 } else { 0 };
            let hits = |word: usize| self.antecedent[word] & (self.consequent[word] ^ flip);
            ones_within(hits, 0..population.cell_of.len()).for_each(count);
        }
        anonymous + self.sums.drain().count() as u64
    }

    /// The design effect, at least 1, of a comparison that has these `tables`; or, if that is seen early to be outside
    /// the range `wanted`, a bound between it and the range. Negating the consequent only changes the sign of every r.
    pub fn design_effect(&mut self, comparison: Comparison, tables: &[Table], wanted: RangeInclusive<f64>) -> f64 {
        if !self.population.has_customers() {
            return 1.0;
        }
        let independent: f64 = self.set_residuals(tables, of_association).sum();
        if independent == 0.0 {
            return 1.0;
        }
        // It is never more than if all of each customer's transactions were copies of one.
        let most_visits = AllVisits::of(self.population).most;
        if most_visits <= *wanted.start() {
            return most_visits;
        }
        self.list_special_rows(comparison);
        let anonymous = add_visits(&self.visits, &self.residuals, &mut self.sums);
        // The rows with neither side can only add to a customer's sum, and by Cauchy and Schwarz not much.
        let squares = |sum: fn(f64) -> f64| self.sums.values().map(|one| sum(one).powi(2)).sum::<f64>() + anonymous;
        let companions = AllVisits::of(self.population).companions.iter().zip(&self.residuals);
        let added: f64 = companions.map(|(rows, residuals)| rows * residuals[usize::from(NEITHER)].powi(2)).sum();
        let floor = squares(|sum| sum.max(0.0)) / independent;
        let ceiling = ((squares(|sum| sum).sqrt() + added.sqrt()).powi(2) / independent * (1.0 + 1e-9)).max(1.0);
        if floor > *wanted.end() || ceiling <= wanted.start().max(1.0) {
            self.sums.drain().for_each(drop);
            return if floor > *wanted.end() { floor.max(1.0) } else { ceiling };
        }
        (self.finish_squares(comparison, anonymous) / independent).max(1.0)
    }

    /// The sum of the squares of each customer's Σ r. The `tables` may be those of more data than these customers'.
    pub fn sum_of_squares(&mut self, comparison: Comparison, tables: &[Table]) -> f64 {
        if self.set_residuals(tables, of_association).sum::<f64>() == 0.0 {
            return 0.0;
        }
        self.squares(comparison)
    }

    /// The design effect of any statistic to which each transaction adds the `residuals` of its stratum and quadrant.
    pub fn design_effect_with(&mut self, comparison: Comparison, tables: &[Table], residuals: Vec<[f64; 4]>) -> f64 {
        let independent: f64 = tables.iter().zip(&residuals).map(|(table, own)| independent_squares(table, own)).sum();
        self.residuals = residuals;
        if independent == 0.0 { 1.0 } else { (self.squares(comparison) / independent).max(1.0) }
    }

    /// The sum of the squares of each customer's Σ r, once the residuals are set.
    fn squares(&mut self, comparison: Comparison) -> f64 {
        self.list_special_rows(comparison);
        let anonymous = add_visits(&self.visits, &self.residuals, &mut self.sums);
        self.finish_squares(comparison, anonymous)
    }

    /// The same, once `sums` have the special rows. `anonymous` is the Σ r² of those that have no customer.
    fn finish_squares(&mut self, comparison: Comparison, anonymous: f64) -> f64 {
        let special = self.visits.len();
        let others = self.list_other_rows(comparison);
        let anonymous = anonymous + add_visits(&self.visits[special..], &self.residuals, &mut self.sums);
        if comparison.among.is_empty()
            && special < self.population.customers
            && let Some(baselines) = AllVisits::baselines(self.population)
        {
            let residuals: Vec<f64> = self.residuals.iter().map(|all| all[usize::from(NEITHER)]).collect();
            // (baseline + sum)², less the baseline² that is counted for everyone.
            let added = self.sums.drain().map(|(customer, sum)| sum * (sum + 2.0 * baselines.of(customer, &residuals)));
            return added.sum::<f64>() + baselines.sum_of_squares(&residuals) + anonymous;
        }
        let anonymous = anonymous + add_visits(others, &self.residuals, &mut self.sums);
        let together: f64 = self.sums.drain().map(|(_, sum)| sum * sum).sum();
        together + anonymous
    }

    /// For each of `statistics`, its design effect in each stratum by itself.
    pub(super) fn by_stratum<const N: usize>(
        &mut self,
        comparison: Comparison,
        tables: &[Table],
        statistics: [Residuals; N],
    ) -> [Vec<f64>; N] {
        self.list_special_rows(comparison);
        let others = self.list_other_rows(comparison);
        self.visits.extend_from_slice(others);
        self.visits.sort_by_key(|visits| visits.stratum);
        statistics.map(|statistic| {
            let independent: Vec<f64> = self.set_residuals(tables, statistic).collect();
            let mut effects = vec![1.0; tables.len()];
            for visits in self.visits.chunk_by(|a, b| a.stratum == b.stratum) {
                let anonymous = add_visits(visits, &self.residuals, &mut self.sums);
                let together = anonymous + self.sums.drain().map(|(_, sum)| sum * sum).sum::<f64>();
                let stratum = visits[0].stratum as usize;
                if independent[stratum] > 0.0 {
                    effects[stratum] = (together / independent[stratum]).max(1.0);
                }
            }
            effects
        })
    }

    /// Yields the Σ r² of each stratum.
    fn set_residuals(&mut self, tables: &[Table], statistic: Residuals) -> impl Iterator<Item = f64> {
        self.residuals.clear();
        self.residuals.extend(tables.iter().copied().map(statistic));
        tables.iter().zip(&self.residuals).map(|(table, residuals)| independent_squares(table, residuals))
    }

    fn mark(&mut self, comparison: Comparison) {
        self.population.control.kernel.run(
            #[inline(always)]
            || {
                self.population.mark_any(comparison.uncounted(), &mut self.uncounted, &mut self.among);
                self.population.mark_rows(comparison.among, &mut self.among);
                self.population.mark_rows(comparison.antecedent, &mut self.antecedent);
                self.population.mark_rows(comparison.consequent, &mut self.consequent);
            },
        );
    }

    /// Makes `visits` the rows that have a side, or an item that the size does not count.
    fn list_special_rows(&mut self, comparison: Comparison) {
        let population = self.population;
        let follows_cells = population.follows_cells(comparison.uncounted());
        let mut stratum_of = population.strata_without(if follows_cells { &[] } else { comparison.uncounted() });
        let mut cell = 0;
        let mut visit = |row: usize, [has_antecedent, has_consequent, has_uncounted]: [bool; 3]| {
            let cell = &population.cells[population.follow_cell(&mut cell, row)];
            let stratum = match (has_uncounted, follows_cells) {
                (false, _) => cell.lacking,
                (true, true) => cell.having,
                (true, false) => stratum_of(row) as u32,
            };
            let quadrant = 2 * u8::from(!has_antecedent) + u8::from(!has_consequent);
            Visits { stratum, quadrant, ..Visits::of(population, row, cell.lacking) }
        };
        self.visits.clear();
        // The lists of two items are far shorter than bitmaps of all the rows.
        if let Comparison { among: [], antecedent: &[x], consequent: &[y], tested } = comparison {
            let rows = either(population.index().rows(x), population.index().rows(y));
            let sides = |[has_x, has_y]: [bool; 2]| [has_x, has_y, if tested.is_some() { has_x } else { has_y }];
            return self.visits.extend(rows.map(|(row, has)| visit(row as usize, sides(has))));
        }
        self.mark(comparison);
        let Self { among, antecedent, consequent, uncounted, visits, .. } = self;
        let sides =
            |row: usize| [&*antecedent, consequent, uncounted].map(|bits| bits[row / 64] >> (row % 64) & 1 == 1);
        let special = |word: usize| among[word] & (antecedent[word] | consequent[word] | uncounted[word]);
        visits.extend(ones_within(special, 0..population.cell_of.len()).map(|row| visit(row, sides(row))));
    }

    /// Adds the other rows to `visits`. Or, where all rows are compared, returns them all and takes back the special.
    fn list_other_rows(&mut self, comparison: Comparison) -> &'s [Visits] {
        let Self { population, among, antecedent, consequent, uncounted, visits, .. } = self;
        if comparison.among.is_empty() {
            let special = visits.len();
            visits.extend_from_within(..);
            for one in &mut visits[special..] {
                *one = Visits { stratum: one.lacking, quadrant: NEITHER, weight: -one.weight, ..*one };
            }
            return &AllVisits::of(population).visits;
        }
        let other = |word: usize| among[word] & !(antecedent[word] | consequent[word] | uncounted[word]);
        for cell in &population.cells {
            visits.extend(ones_within(other, cell.rows.clone()).map(|row| Visits::of(population, row, cell.lacking)));
        }
        &[]
    }
}

/// The rows that are in either of two ascending lists, ascending, and whether each list has them.
fn either<'r>(mut first: &'r [u32], mut second: &'r [u32]) -> impl Iterator<Item = (u32, [bool; 2])> {
    std::iter::from_fn(move || {
        let next = [first, second].map(|rows| rows.first().copied().unwrap_or(NONE));
        let row = Some(next[0].min(next[1])).filter(|&row| row != NONE)?;
        let has = next.map(|next| next == row);
        (first, second) = (&first[usize::from(has[0])..], &second[usize::from(has[1])..]);
        Some((row, has))
    })
}

impl Visits {
    #[inline]
    fn of(population: &Population, row: usize, stratum: u32) -> Self {
        let (customer, weight) = (population.customer_of[row], population.data().frequency(row) as f64);
        Self { stratum, customer, lacking: stratum, quadrant: NEITHER, weight }
    }
}

/// Adds the r of `visits` to their customers' `sums`. Returns Σ r² of those that have no customer.
fn add_visits(visits: &[Visits], residuals: &[[f64; 4]], sums: &mut Sums) -> f64 {
    let mut anonymous = 0.0;
    for one in visits {
        let residual = residuals[one.stratum as usize][usize::from(one.quadrant)];
        match sums.of(one.customer) {
            Some(sum) => *sum += one.weight * residual,
            None => anonymous += one.weight * residual * residual,
        }
    }
    anonymous
}

/// All the rows of a population, as if they met neither side.
pub(super) struct AllVisits {
    /// One for each customer in each stratum.
    visits: Vec<Visits>,
    /// By stratum, the sum over its transactions of how many their customer has in all.
    companions: Vec<f64>,
    /// The most transactions of one customer.
    most: f64,
    baselines: OnceLock<Option<Baselines>>,
}

impl AllVisits {
    fn baselines<'p>(population: &'p Population) -> Option<&'p Baselines> {
        let all = Self::of(population);
        all.baselines.get_or_init(|| Baselines::new(&all.visits, population.customers, population.strata())).as_ref()
    }

    fn of<'p>(population: &'p Population) -> &'p Self {
        population.all_visits.get_or_init(|| {
            // The last place is for the rows that have no customer.
            let (mut visits, mut place_of) = (Vec::<Visits>::new(), vec![usize::MAX; population.customers + 1]);
            let mut totals = vec![0.0; population.customers];
            for (row, &cell) in population.cell_of.iter().enumerate() {
                let visit = Visits::of(population, row, population.cells[cell as usize].lacking);
                totals.get_mut(visit.customer as usize).into_iter().for_each(|total| *total += visit.weight);
                let place = &mut place_of[population.customers.min(visit.customer as usize)];
                match visits.get_mut(*place) {
                    Some(earlier) if earlier.stratum == visit.stratum => earlier.weight += visit.weight,
                    _ => {
                        *place = visits.len();
                        visits.push(visit);
                    }
                }
            }
            let mut companions = vec![0.0; population.strata()];
            for one in &visits {
                companions[one.stratum as usize] += one.weight * totals.get(one.customer as usize).unwrap_or(&1.0);
            }
            Self { visits, companions, most: totals.into_iter().fold(1.0, f64::max), baselines: OnceLock::new() }
        })
    }
}
