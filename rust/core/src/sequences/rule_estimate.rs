//! Estimating the number of sequential rules, so that a hopeless request is refused before the search.
//!
//! A rule that lacks an item of either side is at least as frequent, and one that lacks an item of the consequent is
//! also at least as confident. So every rule can be reached from one item of its consequent, by adding first the
//! antecedent and then the rest of the consequent, an item at a time. With sides of a and b items there are a!·b! such
//! paths. A *probe* grows one antecedent at random, and at each of its sizes one consequent. Each rule that it meets
//! counts for 1 / (the chance of its path × a!·b!), so the expected sum is the true number (after Knuth 1975).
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
const SAMPLED_COUNT: f64 = 60.0;
/// A count in such a sample is taken to be this much less, so that its noise does not add rules.
const DISCOUNT: f64 = 0.95;
/// A few probes first show whether a result could be anywhere near the budget.
const FIRST_PROBES: u128 = 2;
const NOWHERE_NEAR: f64 = 0.005;
/// It is refused if so many estimates, each of so many probes, are all so many times the budget.
const ESTIMATES: u128 = 3;
const PROBES: u128 = 8;
const MARGIN: f64 = 1.5;

const ANTECEDENT: usize = 0;
const CONSEQUENT: usize = 1;

/// A rule on the path of a probe.
#[derive(Clone)]
struct Step {
    sides: [Vec<u32>; 2],
    /// The sequences of the sample that have it.
    supporters: Vec<usize>,
    /// How many rules it stands for.
    weight: f64,
}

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
        let (mut random, mut sums) = (generator(seed), [0.0; 2]);
        let (min_count, rules) = (self.query.min_count as f64, &self.query.rules);
        let counts = (0..).zip(self.merged.item_counts()).map(|(item, &count)| (item, count as f64));
        let allowed = counts.filter(|&(item, _)| self.is_allowed[CONSEQUENT][item as usize]);
        let Some((first, weight)) = choose(allowed, min_count, &mut random) else { return Ok(sums) };
        let mut supporters = holders(self.merged, &[first], self.control)?;
        supporters.retain(|_| uniform(&mut random) < self.share());

        let mut short = Step { sides: [Vec::new(), vec![first]], supporters, weight };
        while short.sides[ANTECEDENT].len() < rules.max_antecedent_size
            && self.grow(&mut short, ANTECEDENT, min_count, &mut random)?
        {
            let antecedent_count = self.merged.count(&Lists::from_iter([&short.sides[ANTECEDENT]]), self.control)?[0];
            let (least, mut rule) = (min_count.max(rules.min_confidence * antecedent_count as f64), short.clone());
            let mut is_rule = self.scaled(rule.supporters.len()) >= least;
            while is_rule {
                let items = rule.sides.concat();
                if self.contains.iter().all(|item| items.contains(item)) {
                    sums = [sums[0] + rule.weight, sums[1] + rule.weight * items.len() as f64];
                }
                is_rule = rule.sides[CONSEQUENT].len() < rules.max_consequent_size
                    && self.grow(&mut rule, CONSEQUENT, least, &mut random)?;
            }
        }
        Ok(sums)
    }

    /// The share of the sequences that a probe sees.
    fn share(&self) -> f64 {
        (SAMPLED_COUNT / self.query.min_count as f64).min(1.0)
    }

    /// A count in the sample, as one in all the sequences.
    fn scaled(&self, count: usize) -> f64 {
        count as f64 * if self.share() < 1.0 { DISCOUNT / self.share() } else { 1.0 }
    }

    /// Adds to one `side` an item that leaves a count of `least` or more. False if there is none.
    fn grow(&self, step: &mut Step, side: usize, least: f64, random: &mut Pcg64Mcg) -> Result<bool> {
        let counts = self.extension_counts(step, side)?;
        let options = (0..).zip(&counts).map(|(item, &count)| (item, self.scaled(count)));
        let Some((item, rarity)) = choose(options, least, random) else { return Ok(false) };
        step.sides[side].push(item);
        step.weight *= rarity / step.sides[side].len() as f64;
        let [antecedent, consequent] = &step.sides;
        step.supporters.retain(|&one| has_rule(self.data[0], one, antecedent, consequent, self.query.within));
        Ok(true)
    }

    /// By item: how many of the supporters have the rule with that item added to one `side`.
    fn extension_counts(&self, Step { sides, supporters, .. }: &Step, side: usize) -> Result<Vec<usize>> {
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
                    usize::from(std::mem::replace(&mut last_counted[item as usize], sequence) != sequence);
            }
        }
        own.iter().for_each(|&item| counts[item as usize] = 0);
        Ok(counts)
    }
}

/// One of the items whose count is `least` or more, and 1 / the chance of choosing it. Those far above that lead to
/// most rules, and so are likeliest.
fn choose(counts: impl Iterator<Item = (u32, f64)> + Clone, least: f64, random: &mut Pcg64Mcg) -> Option<(u32, f64)> {
    let preferences = counts.filter(|&(_, count)| count >= least).map(|(item, count)| (item, (count / least).powi(3)));
    let total: f64 = preferences.clone().map(|(_, preference)| preference).sum();
    let mut left = uniform(random) * total;
    preferences.into_iter().find_map(|(item, preference)| {
        left -= preference;
        (left < 0.0).then_some((item, total / preference))
    })
}

fn uniform(random: &mut Pcg64Mcg) -> f64 {
    StandardUniform.sample(random)
}
