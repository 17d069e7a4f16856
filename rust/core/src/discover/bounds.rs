//! Whether a rule, or any rule that extends it, can be significant.
//!
//! Adding items to an antecedent can only lose hits and misses. The best that can happen is to keep
//! every hit and lose every miss, and for such a table Fisher's p is a ratio of two binomials. The
//! stratified test can only raise a rule's p, so these bounds hold for it too.

use super::Outcomes;
use crate::statistics::Table;

/// Log-factorials up to here are looked up.
const TABULATED: u64 = 1 << 20;
/// A critical value from here up could accept a rule that is no commoner than expected: ln ½, less a margin.
pub(super) const LAX: f64 = -0.7;

pub(super) struct Bounds<'c> {
    log_critical: &'c [f64],
    log_factorials: Vec<f64>,
    /// More than the rounding error of a few log-factorials, so that no bound cuts a rule it should not.
    slack: f64,
    /// By antecedent size: the most lenient critical value at that size or above, plus the slack.
    lenient: Vec<f64>,
}

impl<'c> Bounds<'c> {
    pub fn new(log_critical: &'c [f64], total: u64) -> Self {
        let slack = 1e-9 + 1e-14 * libm::lgamma(total as f64 + 1.0);
        let from = |size: usize| {
            log_critical.iter().skip(size.saturating_sub(1)).copied().fold(f64::NEG_INFINITY, f64::max) + slack
        };
        Self {
            log_critical,
            log_factorials: (0..=total.min(TABULATED)).map(|k| libm::lgamma(k as f64 + 1.0)).collect(),
            slack,
            lenient: (0..=log_critical.len() + 1).map(from).collect(),
        }
    }

    #[inline]
    pub fn log_critical(&self, size: usize) -> f64 {
        self.log_critical[size - 1]
    }

    #[inline]
    fn log_factorial(&self, k: u64) -> f64 {
        self.log_factorials.get(k as usize).copied().unwrap_or_else(|| libm::lgamma(k as f64 + 1.0))
    }

    #[inline]
    pub fn log_choose(&self, n: u64, k: u64) -> f64 {
        self.log_factorial(n) - self.log_factorial(k) - self.log_factorial(n - k)
    }

    /// Could a rule of `size` items or more, with at most `hits` hits, beat a set with the outcomes `general`?
    #[inline]
    pub fn hits_suffice(&self, size: usize, hits: u64, general: Outcomes) -> bool {
        let falling = |k: u64| self.log_factorial(k) - self.log_factorial(k - hits);
        falling(general.hits) - falling(general.hits + general.misses) <= self.lenient[size]
    }

    /// The least number of hits, from `least` up, that suffice. More than `general.hits` if none do.
    #[inline]
    pub fn fewest_hits(&self, size: usize, least: u64, general: Outcomes) -> u64 {
        if least > general.hits || self.hits_suffice(size, least, general) {
            return least;
        }
        first_that(least + 1..general.hits + 1, |hits| self.hits_suffice(size, hits, general))
    }

    /// The least that each margin of a table of `total` transactions must be, if it is to be significant
    /// for a rule of `size` items or more. None if no such table is.
    #[inline]
    pub fn least_margin(&self, size: usize, total: u64) -> Option<u64> {
        let suffices = |margin| self.ways_suffice(size, self.log_choose(total, margin));
        // Margins are small numbers however large the total, which spares most of the bisection.
        let most = [(total / 2).min(32), total / 2].into_iter().find(|&margin| suffices(margin))?;
        Some(first_that(0..most, suffices))
    }

    /// Could a test accept a rule of `size` items or more, if one side's rows can be placed in at most
    /// e^`log_ways` ways? No p-value is below one in that many.
    #[inline]
    pub fn ways_suffice(&self, size: usize, log_ways: f64) -> bool {
        -log_ways <= self.lenient[size]
    }

    /// Could a rule that extends this one, of `size` items, beat the same rule without its last item?
    /// `parent` is this rule without that item, which must rule out enough misses.
    #[inline]
    pub fn item_can_matter(&self, size: usize, rule: Outcomes, parent: Outcomes) -> bool {
        self.ways_suffice(size + 1, self.log_choose(rule.hits + parent.misses - rule.misses, rule.hits))
    }

    /// Pearson's χ² is at least this for a table of `total` transactions that is significant at `size` items.
    ///
    /// The table's own probability is at least e^(−G/2)/`total`, and G/2 is at most χ².
    #[inline]
    pub fn least_chi_squared(&self, size: usize, total: u64) -> Option<f64> {
        let critical = self.log_critical(size);
        (critical < LAX).then(|| (-critical - (total as f64).ln()).max(0.0))
    }

    /// False only if a rule of `size` items is not significant in this table. Much cheaper than the test.
    #[inline]
    pub fn may_be_significant(&self, size: usize, [a, b, c, d]: Table) -> bool {
        let critical = self.log_critical(size);
        if u128::from(a) * u128::from(d) <= u128::from(b) * u128::from(c) {
            return critical >= LAX;
        }
        let first_term = self.log_choose(a + b, a) + self.log_choose(c + d, c) - self.log_choose(a + b + c + d, a + c);
        first_term - self.slack <= critical
    }
}

impl Outcomes {
    /// The table of a rule among the transactions of one of its generalisations.
    #[inline]
    pub(super) fn table_within(self, general: Self) -> Table {
        [self.hits, self.misses, general.hits - self.hits, general.misses - self.misses]
    }
}

/// The first of `range` that passes, where all later ones do too; its end if none does.
#[inline]
fn first_that(mut range: std::ops::Range<u64>, passes: impl Fn(u64) -> bool) -> u64 {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        if passes(middle) { range.end = middle } else { range.start = middle + 1 }
    }
    range.start
}
