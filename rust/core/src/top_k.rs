//! The best `k` of values that come one at a time.
//!
//! Values are appended, and now and then all but the best are dropped by one selection. That is quicker than a heap,
//! and the order may depend on data that the values only point to. Throughout, the better value is the lesser.

use std::cmp::Ordering;

use crate::{Claim, Result};

/// Room for this many is taken at once, so that a short list, of which there may be millions, never grows.
const FIRST_CAPACITY: usize = 64;

pub(crate) struct TopK<T> {
    k: usize,
    slack: usize,
    /// Once trimmed, the `k`-th best as of then is at `k - 1`.
    values: Vec<T>,
    /// The length after the last trim, if there has been one.
    trimmed: Option<usize>,
}

impl<T> TopK<T> {
    /// A trim is due when more than `slack` values have been added since the last. The less the slack, the sooner
    /// [`last`](Self::last) improves, and the more a value costs. `k` is at least 1.
    pub fn new(k: usize, slack: usize) -> Self {
        let capacity = k.saturating_add(slack).saturating_add(1).min(FIRST_CAPACITY);
        Self { k, slack, values: Vec::with_capacity(capacity), trimmed: None }
    }

    /// How many values the result is certain to have.
    pub fn certain(&self) -> usize {
        self.values.len().min(self.k)
    }

    /// No value that is worse than this will be in the result.
    #[inline]
    pub fn last(&self) -> Option<&T> {
        self.trimmed.map(|_| &self.values[self.k - 1])
    }

    /// The best `k`, among others, in no order.
    #[inline]
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The same, for changes that make none of them worse.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// Makes room, within the budget, for one more value.
    #[inline]
    pub fn reserve(&mut self, claim: &mut Claim) -> Result<()> {
        claim.reserve(&mut self.values, 1)
    }

    #[inline]
    pub fn push(&mut self, value: T) {
        self.values.push(value);
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.values.len() >= self.trimmed.map_or(self.k, |len| len + 1).saturating_add(self.slack)
    }

    /// Drops the values that are worse than the `k`-th. Those that tie with it stay.
    pub fn trim(&mut self, by_rank: impl Fn(&T, &T) -> Ordering) {
        if self.values.len() < self.k {
            return;
        }
        let (_, last, rest) = self.values.select_nth_unstable_by(self.k - 1, &by_rank);
        let mut ties = 0;
        for place in 0..rest.len() {
            if by_rank(&rest[place], last).is_eq() {
                rest.swap(ties, place);
                ties += 1;
            }
        }
        self.values.truncate(self.k + ties);
        self.trimmed = Some(self.values.len());
    }
}

impl<T: Ord> TopK<T> {
    /// Keeps `value` unless `k` better ones are known, and says whether it did.
    #[inline]
    pub fn offer(&mut self, value: T) -> bool {
        let is_kept = self.last().is_none_or(|last| value < *last);
        if is_kept {
            self.push(value);
            if self.is_due() {
                self.trim(T::cmp);
            }
        }
        is_kept
    }

    /// The best `k`, in no order.
    pub fn into_best(mut self) -> Vec<T> {
        self.trim(T::cmp);
        self.values.truncate(self.k);
        self.values
    }

    pub fn into_sorted(self) -> Vec<T> {
        let mut best = self.into_best();
        best.sort_unstable();
        best
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_sorting() {
        let mut rng = fastrand::Rng::with_seed(11);
        for _ in 0..300 {
            let (k, slack, spread) = (rng.usize(1..20), rng.usize(..12), rng.u32(1..200));
            let mut values = Vec::from_iter((0..rng.usize(..150)).map(|_| rng.u32(..spread)));
            let (mut offered, mut pushed) = (TopK::new(k, slack), TopK::new(k, slack));
            for &value in &values {
                offered.offer(value);
                pushed.push(value);
                if pushed.is_due() {
                    pushed.trim(u32::cmp);
                }
            }
            values.sort_unstable();
            assert_eq!(offered.into_sorted(), values[..k.min(values.len())]);

            pushed.trim(u32::cmp);
            pushed.values_mut().sort_unstable();
            let last = values.get(k - 1).copied().unwrap_or(u32::MAX);
            assert_eq!(pushed.values(), &values[..values.partition_point(|&value| value <= last)]);
        }
    }
}
