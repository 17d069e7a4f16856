//! The names that are most like a mistyped one, among so many that comparing their texts would delay an offer.

use super::best::Best;
use crate::bitmap::Kernel;

/// For each name, a bit for each pair of adjacent characters in it. Several pairs share a bit.
pub struct Names(Vec<u128>);

impl Names {
    pub fn new(names: &[String]) -> Self {
        Self(names.iter().map(|name| pairs_in(name)).collect())
    }

    /// The places of the `n` names that share the most with `text`, best first, and otherwise in order.
    pub fn nearest(&self, text: &str, n: usize) -> Vec<u32> {
        let (typed, mut best) = (pairs_in(text), Best::new(n, 0.0));
        Kernel::best().run(
            #[inline(always)]
            || {
                for (place, &name) in (0..).zip(&self.0) {
                    // People type a part of a name, so its further pairs count only a little against it.
                    let likeness = 5 * (name & typed).count_ones() + (name & !typed).count_zeros();
                    best.offer(place, likeness.into());
                }
            },
        );
        best.into_items()
    }
}

fn pairs_in(name: &str) -> u128 {
    let characters: Vec<u32> = format!(" {} ", name.to_lowercase()).chars().map(u32::from).collect();
    // A pair has no order, so that swapping two characters changes less. The factor is that of Fibonacci hashing.
    let bit = |pair: &[u32]| (pair[0].min(pair[1]) << 11 ^ pair[0].max(pair[1])).wrapping_mul(0x9E37_79B9) >> 25;
    characters.windows(2).fold(0, |bits, pair| bits | 1 << bit(pair))
}
