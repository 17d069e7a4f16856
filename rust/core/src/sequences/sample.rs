//! Estimating the size of a result from a small part of its search tree (Knuth 1975).
//!
//! A number of *probes* go down from the root. A node shares its probes among its branches, and a branch that is
//! due less than one is either skipped or stands for several. The expected estimate is the true size, so by
//! Markov's inequality it is seldom many times too high. It is often too low, which only delays a refusal.

use rand_distr::{Distribution, StandardUniform};
use rand_pcg::Pcg64Mcg;

use super::Extension;
use crate::random::generator;

const PROBES: f64 = 256.0;

/// The state of an estimate at one node.
#[derive(Clone, Copy)]
pub(super) struct Share {
    probes: f64,
    /// How many nodes this one stands for.
    pub weight: f64,
}

pub(super) struct Sample {
    pub share: Share,
    pub rows: f64,
    pub items: f64,
    generator: Pcg64Mcg,
}

impl Sample {
    pub fn new(seed: u128) -> Self {
        Self { share: Share { probes: PROBES, weight: 1.0 }, rows: 0.0, items: 0.0, generator: generator(seed) }
    }

    pub fn add(&mut self, size: usize) {
        self.rows += self.share.weight;
        self.items += self.share.weight * size as f64;
    }

    /// The branches to visit, each with its share. Those far above the threshold have most below them.
    pub fn choose(&mut self, extensions: &[Extension], min_count: u64) -> Vec<(usize, Share)> {
        let promise = |extension: &Extension| ((extension.count + 1).saturating_sub(min_count).max(1) as f64).powi(2);
        let scale = self.share.probes / extensions.iter().map(promise).sum::<f64>();
        // Systematic sampling: the small shares are laid end to end, and one is taken at every whole number.
        let mut reached: f64 = StandardUniform.sample(&mut self.generator);
        let mut chosen = Vec::new();
        for (branch, extension) in extensions.iter().enumerate() {
            let probes = scale * promise(extension);
            reached += probes.min(1.0);
            if reached >= 1.0 {
                reached -= 1.0;
                chosen.push((branch, Share { probes: probes.max(1.0), weight: self.share.weight / probes.min(1.0) }));
            }
        }
        chosen
    }
}
