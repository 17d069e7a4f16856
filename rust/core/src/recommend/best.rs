//! The `k` items with the highest scores. Ties go to the lower id.

use std::cmp::Reverse;

use crate::TopK;

pub(super) struct Best {
    /// Positive floats are in the order of their bits.
    top: TopK<(Reverse<u64>, u32)>,
    k: usize,
    /// No lower score will be among them.
    pub least: f64,
}

impl Best {
    /// `least` is 0 or more.
    pub fn new(k: usize, least: f64) -> Self {
        Self { top: TopK::new(k.max(1), k), k, least }
    }

    #[inline]
    pub fn offer(&mut self, item: u32, score: f64) {
        if score >= self.least {
            self.top.offer((Reverse(score.to_bits()), item));
            self.least = self.top.last().map_or(self.least, |(Reverse(bits), _)| f64::from_bits(*bits));
        }
    }

    /// Best first.
    pub fn into_items(self) -> Vec<u32> {
        self.top.into_sorted().into_iter().take(self.k).map(|(_, item)| item).collect()
    }
}
