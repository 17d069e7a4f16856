//! What a rule scores, and what the rules that extend it could at best achieve.
//!
//! Adding items to an antecedent can only lose hits and misses. The best that can happen is to keep
//! every hit and lose every miss, and for such a table Fisher's p is a ratio of two binomials.

use super::best::Bar;
use super::{DiscoveryQuery, Outcomes, Ranking};
use crate::statistics::log_p_greater;

/// Log-factorials up to here are looked up.
const TABULATED: u64 = 1 << 20;

pub(super) struct Bounds<'c> {
    query: &'c DiscoveryQuery,
    total: u64,
    log_factorials: Vec<f64>,
    /// More than the rounding error of a few log-factorials, so that no bound cuts a rule it should not.
    slack: f64,
    /// By antecedent size: the most lenient critical value at that size or above.
    lenient: Vec<f64>,
}

impl<'c> Bounds<'c> {
    pub fn new(query: &'c DiscoveryQuery, total: u64) -> Self {
        let from = |size: usize| {
            query.log_critical.iter().skip(size.saturating_sub(1)).copied().fold(f64::NEG_INFINITY, f64::max)
        };
        Self {
            query,
            total,
            log_factorials: (0..=total.min(TABULATED)).map(|k| libm::lgamma(k as f64 + 1.0)).collect(),
            slack: 1e-9 + 1e-14 * libm::lgamma(total as f64 + 1.0),
            lenient: (0..=query.log_critical.len() + 1).map(from).collect(),
        }
    }

    #[inline]
    fn log_factorial(&self, k: u64) -> f64 {
        self.log_factorials.get(k as usize).copied().unwrap_or_else(|| libm::lgamma(k as f64 + 1.0))
    }

    /// A floor under ln p, against a set with these outcomes, of any rule with at most `hits` hits.
    #[inline]
    fn least_log_p(&self, hits: u64, against: Outcomes) -> f64 {
        let all = against.hits + against.misses;
        let falling = |k: u64| self.log_factorial(k) - self.log_factorial(k - hits);
        falling(against.hits) - falling(all) - self.slack
    }

    /// False only if no antecedent of this count can be significant for a target with these outcomes,
    /// nor for any commoner target.
    pub fn can_be_significant(&self, count: u64, overall: Outcomes) -> bool {
        count > overall.hits || self.least_log_p(count, overall) <= self.lenient[1]
    }

    /// Higher is better. The same doubles as the measures give in Python.
    #[inline]
    pub fn score(&self, rule: Outcomes, overall: Outcomes) -> f64 {
        let (n, x) = (self.total as f64, (rule.hits + rule.misses) as f64);
        match self.query.ranking {
            Ranking::Leverage => {
                let delta = i128::from(rule.hits) * i128::from(overall.misses)
                    - i128::from(rule.misses) * i128::from(overall.hits);
                i64::try_from(delta).map_or_else(|_| delta as f64, |delta| delta as f64) / (n * n)
            }
            Ranking::Lift => n * rule.hits as f64 / (x * overall.hits as f64),
            Ranking::Confidence => rule.hits as f64 / x,
            Ranking::FisherP => -log_p(rule, overall),
        }
    }

    /// At least the score of any rule with at most `hits` hits.
    #[inline]
    fn best_score(&self, hits: u64, overall: Outcomes) -> f64 {
        match self.query.ranking {
            Ranking::FisherP => -self.least_log_p(hits, overall),
            // Products of such counts are rounded, so equal lifts may differ in the last place.
            Ranking::Lift if self.total >= 1 << 26 => self.total as f64 / overall.hits as f64 * (1.0 + 1e-15),
            _ => self.score(Outcomes { hits, misses: 0 }, overall),
        }
    }

    /// The fewest hits with which a rule of `size` items or more, extending a set with the outcomes
    /// `within`, could be significant and pass the bar. More than `within.hits` if none can.
    #[inline]
    pub fn fewest_hits(&self, size: usize, within: Outcomes, overall: Outcomes, bar: &Bar) -> u64 {
        let (mut low, mut high) = (self.query.min_count.max(1), within.hits + 1);
        while low < high {
            let hits = low.midpoint(high);
            if self.is_enough(hits, size, within, overall, bar) { high = hits } else { low = hits + 1 }
        }
        low
    }

    #[inline]
    pub fn is_enough(&self, hits: u64, size: usize, within: Outcomes, overall: Outcomes, bar: &Bar) -> bool {
        hits >= self.query.min_count.max(1)
            && self.least_log_p(hits, within).max(self.least_log_p(hits, overall)) <= self.lenient[size]
            && bar.admits(self.best_score(hits, overall), hits)
    }

    /// Could a rule that extends this one, of `size` items, be significant against the same rule
    /// without some item? `parent` is this rule without that item, which must rule out enough misses.
    #[inline]
    pub fn item_can_matter(&self, size: usize, rule: Outcomes, parent: Outcomes) -> bool {
        let ruled_out = Outcomes { hits: rule.hits, misses: parent.misses - rule.misses };
        self.least_log_p(rule.hits, ruled_out).max(self.least_log_p(rule.hits, parent)) <= self.lenient[size + 1]
    }

    /// False only if a rule of `size` items is not significant against `general`. Much cheaper than the test.
    #[inline]
    pub fn may_be_significant(&self, size: usize, rule: Outcomes, general: Outcomes) -> bool {
        let critical = self.query.log_critical[size - 1];
        let [a, b, c, d] = table(rule, general);
        if u128::from(a) * u128::from(d) <= u128::from(b) * u128::from(c) {
            // At or below the expectation, the tail holds about half of the probability or more.
            return critical > -2.0;
        }
        let sum = |counts: [u64; 4]| counts.into_iter().map(|k| self.log_factorial(k)).sum::<f64>();
        let first_term = sum([a + b, c + d, a + c, b + d]) - sum([a, b, c, d]) - self.log_factorial(a + b + c + d);
        first_term - self.slack <= critical
    }
}

fn table(rule: Outcomes, general: Outcomes) -> [u64; 4] {
    [rule.hits, rule.misses, general.hits - rule.hits, general.misses - rule.misses]
}

/// Fisher's test of a rule within the transactions of one of its generalisations.
pub(super) fn log_p(rule: Outcomes, general: Outcomes) -> f64 {
    log_p_greater(table(rule, general))
}
