//! How far the evidence for a rule rests on a few customers who buy the same things again and again.
//!
//! Each transaction adds r = (x − x̄)(y − ȳ) to the excess of hits, where x and y say whether it meets
//! each side, and x̄ and ȳ are their means in its stratum. If transactions were independent, the variance
//! of the excess would be Σ r². Since only customers are, it is the sum of the squares of each customer's
//! Σ r. The ratio of the two is the *design effect*, and ln p is divided by it.

use super::Rule;
use crate::bitmap::{Kernel, ones_within};
use crate::data::Population;
use crate::statistics::Table;

pub(super) struct Customers<'s> {
    population: &'s Population<'s>,
    kernel: Kernel,
    /// Bitmaps of the rows with the generalisation, with the antecedent, and with the target's item.
    general: Vec<u64>,
    antecedent: Vec<u64>,
    item: Vec<u64>,
    /// By customer.
    sums: Vec<f64>,
}

impl<'s> Customers<'s> {
    pub fn new(population: &'s Population<'s>, kernel: Kernel) -> Self {
        Self { population, kernel, general: Vec::new(), antecedent: Vec::new(), item: Vec::new(), sums: Vec::new() }
    }

    /// The customers who have a transaction that meets both sides.
    pub fn with_hits(&mut self, rule: &Rule) -> u64 {
        let population = self.population;
        if !population.has_customers() {
            return 0;
        }
        self.mark(rule, &[]);
        let flip = if rule.target.negated { !0 } else { 0 };
        let mut customers = 0;
        for row in ones_within(|word| self.antecedent[word] & (self.item[word] ^ flip), 0..population.stratum_of.len())
        {
            match self.sums.get_mut(population.customer_of[row] as usize) {
                Some(seen) => customers += u64::from(std::mem::replace(seen, 1.0) == 0.0),
                None => customers += population.data().frequency(row),
            }
        }
        customers
    }

    /// The design effect, at least 1, of `rule` among the transactions with `general`, where it has these
    /// `tables`. None if it is seen early to be above `fatal`.
    pub fn design_effect(&mut self, rule: &Rule, general: &[u32], tables: &[Table], fatal: f64) -> Option<f64> {
        if !self.population.has_customers() {
            return Some(1.0);
        }
        // Negating the target only changes the sign of every r, so the item's presence is taken for y.
        let present = |&[a, b, c, d]: &Table| if rule.target.negated { [b, a, d, c] } else { [a, b, c, d] };
        let residuals: Vec<[f64; 4]> = tables.iter().map(present).map(residuals).collect();
        let squares = |(table, residuals): (Table, &[f64; 4])| -> f64 {
            table.iter().zip(residuals).map(|(&count, residual)| count as f64 * residual * residual).sum()
        };
        let independent: f64 = tables.iter().map(present).zip(&residuals).map(squares).sum();
        if independent == 0.0 {
            return Some(1.0);
        }
        self.mark(rule, general);

        // The many rows with neither side can only add to a customer's sum, so the few others give a floor.
        let mut anonymous = self.add_rows(&residuals, |either| either);
        if self.sums.iter().map(|sum| sum.max(0.0).powi(2)).sum::<f64>() > fatal * independent {
            return None;
        }
        anonymous += self.add_rows(&residuals, |either| !either);
        Some(((self.sums.iter().map(|sum| sum * sum).sum::<f64>() + anonymous) / independent).max(1.0))
    }

    fn mark(&mut self, rule: &Rule, general: &[u32]) {
        self.kernel.run(
            #[inline(always)]
            || {
                self.population.mark_rows(general, &mut self.general);
                self.population.mark_rows(&rule.antecedent, &mut self.antecedent);
                self.population.mark_rows(&[rule.target.item], &mut self.item);
            },
        );
        self.sums.clear();
        self.sums.resize(self.population.customers, 0.0);
    }

    /// Adds the r of some rows to their customers' sums: those that `pick` leaves of the rows with either side.
    /// Returns Σ r² of those that have no customer.
    fn add_rows(&mut self, residuals: &[[f64; 4]], pick: impl Fn(u64) -> u64) -> f64 {
        let Self { population, general, antecedent, item, sums, .. } = self;
        let lacks = |bitmap: &[u64], row: usize| (!bitmap[row / 64] >> (row % 64) & 1) as usize;
        let mut anonymous = 0.0;
        for (rows, residuals) in population.strata.iter().zip(residuals).filter(|(_, cells)| **cells != [0.0; 4]) {
            ones_within(|word| general[word] & pick(antecedent[word] | item[word]), rows.clone()).for_each(|row| {
                let residual = residuals[2 * lacks(antecedent, row) + lacks(item, row)];
                let times = population.data().frequency(row) as f64;
                match sums.get_mut(population.customer_of[row] as usize) {
                    Some(sum) => *sum += times * residual,
                    None => anonymous += times * residual * residual,
                }
            });
        }
        anonymous
    }
}

/// The r of a transaction in each cell of a stratum's table; all 0 if a margin is empty.
fn residuals(table: Table) -> [f64; 4] {
    let [a, b, c, d] = table.map(|cell| cell as f64);
    if [a + b, c + d, a + c, b + d].contains(&0.0) {
        return [0.0; 4];
    }
    let [x, not_x, y, not_y] = [a + b, c + d, a + c, b + d].map(|margin| margin / (a + b + c + d));
    [not_x * not_y, -not_x * y, -x * not_y, x * y]
}
