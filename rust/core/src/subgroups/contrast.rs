//! A cover against the other rows of the same strata.
//!
//! With one stratum, the tests are Fisher's for a yes-or-no target, and Welch's and a permutation test for a number.

use super::customers::design_effect_of;
use super::{Target, with_membership};
use crate::data::Transactions;
use crate::statistics::{Sides, Summary, Table, log_p_permutation, log_p_stratified, log_p_welch};

pub(super) struct Contrast<'c> {
    data: &'c Transactions,
    target: Target<'c>,
    cover: &'c [u32],
    among: &'c [u32],
    strata: Vec<Sides>,
}

impl<'c> Contrast<'c> {
    /// `cover` against the rest of `among`. Both ascend.
    pub fn new(data: &'c Transactions, target: Target<'c>, cover: &'c [u32], among: &'c [u32]) -> Self {
        let grouped = |(row, is_in): (usize, bool)| {
            (2 * target.strata.of(row) + usize::from(is_in), target.values[row], data.frequency(row) as f64)
        };
        let summaries = Summary::by_group(2 * target.strata.count, with_membership(among, cover).map(grouped));
        let strata = summaries.as_chunks().0.iter().map(|&[outside, inside]| Sides { inside, outside }).collect();
        Self { data, target, cover, among, strata }
    }

    /// The strata that have rows on both sides. The others say nothing.
    pub fn compared(&self) -> impl Iterator<Item = Sides> + Clone {
        self.strata.iter().copied().filter(|sides| sides.weight() > 0.0)
    }

    /// How far the cover's sum is above what the means of its strata would give.
    pub fn excess(&self) -> f64 {
        self.compared().map(Sides::excess).sum()
    }

    /// The variance of the excess if each stratum's values were shuffled, and none varied by less than `least`.
    pub fn null_variance(&self, least: f64) -> f64 {
        self.compared().map(|sides| sides.weight() * sides.both().variance().max(least)).sum()
    }

    /// The 2×2 tables of a yes-or-no target.
    pub fn tables(&self) -> Vec<Table> {
        let cells = |side: Summary| [side.mean, 1.0 - side.mean].map(|share| (share * side.count).round() as u64);
        let table = |sides: Sides| {
            let ([a, b], [c, d]) = (cells(sides.inside), cells(sides.outside));
            [a, b, c, d]
        };
        self.compared().map(table).collect()
    }

    /// How many times the variance of the excess is greater because customers come back.
    pub fn design_effect(&self) -> f64 {
        let Target { values, strata, customers, .. } = self.target;
        if customers.is_empty() {
            return 1.0;
        }
        let centres = Vec::from_iter(self.strata.iter().map(|sides| (sides.share(), sides.both().mean)));
        let score = |(row, is_in): (usize, bool)| {
            let (share, mean) = centres[strata.of(row)];
            (row, (f64::from(u8::from(is_in)) - share) * (values[row] - mean))
        };
        design_effect_of(self.data, customers, with_membership(self.among, self.cover).map(score))
    }

    /// ln p of the test that the cover is higher. A result that is below `enough` may be given as any other that is.
    ///
    /// For a number, both tests must reject. The permutation test is not misled by skew, nor Welch's by unequal spreads.
    pub fn log_p(&self, enough: f64) -> f64 {
        if self.excess() <= 0.0 {
            return 0.0;
        }
        let (design_effect, Target { values, strata, .. }) = (self.design_effect(), self.target);
        if self.target.is_binary {
            return log_p_stratified(&self.tables(), 0.0) / design_effect;
        }
        let rows = self.among.iter().map(|&row| row as usize);
        let rows = rows.map(|row| (strata.of(row), values[row], self.data.frequency(row) as f64));
        log_p_permutation(rows, &self.strata, enough * design_effect).max(log_p_welch(self.compared())) / design_effect
    }
}
