//! Estimating the number of sequential rules, so that a hopeless request is refused before the search.
//!
//! A rule that lacks an item of either side is at least as frequent. So every frequent rule can be reached from a
//! rule of two items by adding one item at a time, and the number of such paths depends only on the sizes of its
//! sides. A *probe* follows one path at random. Each rule on it counts for 1 / (the chance of the path × the number
//! of paths), which makes the expected sum the true number of rules (after Knuth 1975).
//!
//! On dense data the estimate is close. Where a few items that go together have most of the rules it is far too low,
//! which only leaves the refusal to the search.

use rand_distr::{Distribution, StandardUniform};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use super::Sequences;
use super::matching::holders;
use super::rules::SequentialQuery;
use super::windows::{Windows, has_rule};
use crate::counting::Counter;
use crate::data::Transactions;
use crate::random::generator;
use crate::{Control, Lists, Result, ResultSize};

/// The probes see a share of the sequences in which a rule at the threshold has about this count.
const SAMPLED_COUNT: f64 = 100.0;
/// A count in such a sample is taken to be this much less, so that its noise does not add rules.
const DISCOUNT: f64 = 0.95;
/// A few probes first show whether a result could be anywhere near the budget.
const FIRST_PROBES: u128 = 2;
const NOWHERE_NEAR: f64 = 0.01;
/// It is refused if so many estimates, each of so many probes, are all so many times the budget.
const ESTIMATES: u128 = 3;
const PROBES: u128 = 24;
const MARGIN: f64 = 1.5;

pub(super) struct Estimator<'e> {
    /// With time running forward, and backward.
    pub data: [&'e Sequences<'e>; 2],
    pub merged: &'e Transactions,
    pub query: &'e SequentialQuery,
    /// For the antecedent and for the consequent: by item, whether it is allowed.
    pub is_allowed: [&'e [bool]; 2],
    pub contains: &'e [u32],
    pub control: &'e Control,
}

impl Estimator<'_> {
    pub fn refuse_if_hopeless(&self, size: &ResultSize) -> Result<()> {
        let [rows, items] = self.estimate(0..FIRST_PROBES)?;
        if size.share_of_budget(rows, items) < NOWHERE_NEAR {
            return Ok(());
        }
        size.refuse_if_hopeless(
            MARGIN,
            (1..=ESTIMATES).map(|round| self.estimate(round * PROBES..(round + 1) * PROBES)),
        )
    }

    /// The rules and their items, by the mean of the probes with these seeds.
    fn estimate(&self, seeds: std::ops::Range<u128>) -> Result<[f64; 2]> {
        let probes: Vec<[f64; 2]> = seeds.into_par_iter().map(|seed| self.probe(seed)).collect::<Result<_>>()?;
        Ok([0, 1].map(|part| probes.iter().map(|probe| probe[part]).sum::<f64>() / probes.len() as f64))
    }

    fn probe(&self, seed: u128) -> Result<[f64; 2]> {
        let (mut random, rules) = (generator(seed), &self.query.rules);
        let share = (SAMPLED_COUNT / self.query.min_count as f64).min(1.0);
        let scale = if share < 1.0 { DISCOUNT / share } else { 1.0 };
        let counts = (0..).zip(self.merged.item_counts()).filter(|&(item, _)| self.is_allowed[1][item as usize]);
        let Some((first, _, mut weight)) = self.choose(counts.map(|(item, &count)| (item, count as f64)), &mut random)
        else {
            return Ok([0.0; 2]);
        };
        let mut supporters = holders(self.merged, &[first], self.control)?;
        supporters.retain(|_| uniform(&mut random) < share);

        let (mut sides, mut sums) = ([Vec::new(), vec![first]], [0.0; 2]);
        loop {
            let has_room = [sides[0].len() < rules.max_antecedent_size, sides[1].len() < rules.max_consequent_size];
            let mut steps = Vec::new();
            // The first step completes a rule of two items.
            for side in (0..2).filter(|&side| has_room[side] && !sides[1 - side].is_empty()) {
                let counts = self.extension_counts(&sides, side, &supporters)?;
                steps.extend((0..).zip(counts).map(|(item, count)| ((side, item), scale * f64::from(count))));
            }
            let Some(((side, item), count, rarity)) = self.choose(steps.into_iter(), &mut random) else {
                return Ok(sums);
            };
            sides[side].push(item);
            let [antecedent, consequent] = &sides;
            supporters.retain(|&one| has_rule(self.data[0], one, antecedent, consequent, self.query.within));

            // There are a·b choices of the first two items, and (a + b − 2)! orders of the rest.
            let size = antecedent.len() + consequent.len();
            weight *= rarity / (size - 2).max(1) as f64;
            let rules_like_it = weight / (antecedent.len() * consequent.len()) as f64;
            let antecedent_count = self.merged.count(&Lists::from_iter([antecedent]), self.control)?[0];
            if count >= rules.min_confidence * antecedent_count as f64
                && self.contains.iter().all(|item| antecedent.contains(item) || consequent.contains(item))
            {
                sums = [sums[0] + rules_like_it, sums[1] + rules_like_it * size as f64];
            }
        }
    }

    /// By item: how many of the `supporters` have the rule with that item added to one `side`.
    fn extension_counts(&self, sides: &[Vec<u32>; 2], side: usize, supporters: &[usize]) -> Result<Vec<u32>> {
        // An antecedent is what follows its consequent when time runs backward.
        let (data, own, other) = (self.data[1 - side], &sides[side], &sides[1 - side]);
        let mut is_wanted = self.is_allowed[side].to_vec();
        other.iter().for_each(|&item| is_wanted[item as usize] = false);
        let after =
            Windows::new(data, self.query.within).after(other, supporters.iter().copied(), &is_wanted, self.control)?;
        let (mut counts, mut last_counted) = (vec![0; data.items], vec![usize::MAX; data.items]);
        for sequence in 0..after.len() {
            let windows = after.span(sequence).map(|window| after.elements.get(window));
            for &item in windows.filter(|window| own.iter().all(|item| window.contains(item))).flatten() {
                counts[item as usize] +=
                    u32::from(std::mem::replace(&mut last_counted[item as usize], sequence) != sequence);
            }
        }
        own.iter().for_each(|&item| counts[item as usize] = 0);
        Ok(counts)
    }

    /// One of the frequent `options` with its count, and 1 / the chance of choosing it. Those far above the
    /// threshold lead to most rules, and so are likeliest.
    fn choose<T>(
        &self,
        options: impl Iterator<Item = (T, f64)> + Clone,
        random: &mut Pcg64Mcg,
    ) -> Option<(T, f64, f64)> {
        let least = self.query.min_count as f64;
        let frequent = options.filter(|&(_, count)| count >= least);
        let preference = |count: f64| (count / least).powi(3);
        let total: f64 = frequent.clone().map(|(_, count)| preference(count)).sum();
        let mut left = uniform(random) * total;
        frequent.map(|(option, count)| (option, count, total / preference(count))).find(|&(_, count, _)| {
            left -= preference(count);
            left < 0.0
        })
    }
}

fn uniform(random: &mut Pcg64Mcg) -> f64 {
    StandardUniform.sample(random)
}
