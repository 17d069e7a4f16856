//! Pruning by a measure that is known only through its values, a batch at a time.
//!
//! A *monotone* measure rises with a rule's hits and falls with its *cost*: the misses or, for an
//! adjusted measure, the expected count. No extension of a rule has more hits, so none can score more
//! than those hits would at the least cost. That ceiling is tabulated before the search, on a grid of
//! hits for each count that a target has. During the search, each rule that scores too low shows that
//! all rules with fewer hits and a higher cost do, and those need not be scored.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashMap;

use super::best::Threshold;
use super::bounds::LAX;
use super::{Counts, DiscoveryQuery, Outcomes, Target};
use crate::strata::{Comparison, Population, Profiles};
use crate::{Control, Result};

/// The most rules that are scored in one call.
pub(super) const BATCH: usize = 1 << 16;
/// A number of hits that no rule has.
pub(super) const NEVER: u64 = u64::MAX;
/// The grid has 2^this steps in each doubling of the hits, and so a step for each of the first numbers.
const FINENESS: u32 = 6;
/// Scores that differ by less than this share may differ by rounding alone.
const ROUNDING: f64 = 1e-12;
const NO_CURVE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Monotony {
    /// Nothing is known, so the ranking cuts no branch.
    None,
    /// Where the sides go together, the score rises with hits and falls with misses.
    Misses,
    /// The score rises with hits and falls with the expected count.
    Expected,
}

pub trait Ranking: Sync {
    fn monotony(&self) -> Monotony;

    /// The score of each rule; higher is better. With `filtered`, a rule that is not wanted at all gets NaN.
    fn scores(&self, rules: &[Counts], filtered: bool) -> Result<Vec<f64>>;
}

fn step_of(hits: u64) -> usize {
    let dropped = hits.checked_ilog2().unwrap_or(0).saturating_sub(FINENESS);
    (u64::from(dropped << FINENESS) + (hits >> dropped)) as usize
}

fn first_hits(step: usize) -> u64 {
    let dropped = (step >> FINENESS).saturating_sub(1);
    ((step - (dropped << FINENESS)) as u64) << dropped
}

/// What is known of the scores of rules whose targets have one count, and one value if that matters.
struct Curve {
    /// That of one of those targets.
    item: u32,
    /// A negative value turns a score upside down, so nothing is known then.
    is_monotone: bool,
    target_count: u64,
    /// The lowest share that such a target has in any stratum. Each hit adds at least this to the expected count.
    least_share: f64,
    /// By step: no rule with that many hits or fewer scores more.
    ceilings: Vec<f64>,
    /// By step: the bits of a cost from which a rule with that many hits or fewer is under the threshold.
    hopeless: Vec<AtomicU64>,
}

impl Curve {
    fn best_cases(&self, total: u64) -> impl Iterator<Item = Counts> {
        (1..=step_of(self.target_count)).map(move |step| {
            let count = (first_hits(step + 1) - 1).min(self.target_count);
            let expected = first_hits(step) as f64 * self.least_share;
            let (consequent_count, excess) = (self.target_count, count as f64 - expected);
            Counts { count, antecedent_count: count, consequent_count, total, expected, excess, item: self.item }
        })
    }

    fn tabulate(&mut self, scores: &[f64]) {
        // A flat curve, such as that of confidence, is kept exact, so that ties can be broken by count.
        let is_flat = scores.iter().all(|&score| score == scores[0]);
        let mut ceiling = f64::NEG_INFINITY;
        self.ceilings.push(ceiling);
        for &score in scores {
            let rounding = if is_flat || !score.is_finite() { 0.0 } else { score.abs() * ROUNDING };
            ceiling = ceiling.max(if score.is_nan() || !self.is_monotone { f64::INFINITY } else { score + rounding });
            self.ceilings.push(ceiling);
        }
        self.hopeless.resize_with(self.ceilings.len(), || AtomicU64::new(f64::INFINITY.to_bits()));
    }
}

pub(super) struct Ceilings {
    monotony: Monotony,
    min_count: u64,
    curves: Vec<Curve>,
    /// By id, then by whether it is negated.
    curve_of: Vec<[u32; 2]>,
}

impl Ceilings {
    pub fn new(
        population: &Population,
        targets: &[Target],
        query: &DiscoveryQuery,
        ranking: &dyn Ranking,
        control: &Control,
    ) -> Result<Self> {
        let data = population.data();
        let can_prune = query.top_k.is_some() && query.log_critical.iter().all(|&critical| critical < LAX);
        let monotony = if can_prune { ranking.monotony() } else { Monotony::None };
        let (mut curves, mut curve_of) = (Vec::new(), vec![[NO_CURVE; 2]; data.item_counts().len()]);
        let (mut curve_by_count, mut profiles) = (HashMap::default(), Profiles::new(population));
        for &target in targets {
            control.check()?;
            let target_count = target.outcomes(data.total(), data.item_counts()[target.item as usize]).hits;
            let value = query.values.get(target.item as usize).copied().unwrap_or(0.0);
            let place = *curve_by_count.entry((target_count, value.to_bits())).or_insert_with(|| {
                let (item, is_monotone, (ceilings, hopeless)) = (target.item, value >= 0.0, Default::default());
                curves.push(Curve { item, is_monotone, target_count, least_share: 1.0, ceilings, hopeless });
                curves.len() - 1
            });
            curve_of[target.item as usize][usize::from(target.negated)] = place as u32;
            if monotony == Monotony::Expected {
                // The share of a rare item is next to nothing, and not worth a pass over the cells.
                let is_rare = !target.negated && target_count < population.cells.len() as u64;
                let share = if is_rare { 0.0 } else { least_share(&mut profiles, target) };
                curves[place].least_share = curves[place].least_share.min(share);
            }
        }
        if monotony != Monotony::None {
            tabulate(&mut curves, data.total(), ranking, control)?;
        }
        Ok(Self { monotony, min_count: query.min_count.max(1), curves, curve_of })
    }

    #[inline]
    fn curve(&self, target: Target) -> Option<&Curve> {
        self.curves.get(self.curve_of[target.item as usize][usize::from(target.negated)] as usize)
    }

    /// What the threshold asks of each target. `floor` raises that, given the hits so far and the target's count.
    pub fn least_hits(&self, threshold: &Threshold, floor: impl Fn(u64, u64) -> u64) -> LeastHits<'_> {
        let demand = |curve: &Curve| floor(self.fewest_on(curve, threshold), curve.target_count);
        let by_curve: Vec<u64> = self.curves.iter().map(demand).collect();
        LeastHits { least: by_curve.iter().copied().min().unwrap_or(NEVER), by_curve, curve_of: &self.curve_of }
    }

    #[inline]
    fn fewest_on(&self, curve: &Curve, threshold: &Threshold) -> u64 {
        let Some(&highest) = curve.ceilings.last() else { return self.min_count };
        if highest < threshold.score {
            return NEVER;
        }
        let to_tie = first_hits(curve.ceilings.partition_point(|&ceiling| ceiling < threshold.score));
        let to_win = first_hits(curve.ceilings.partition_point(|&ceiling| ceiling <= threshold.score));
        to_tie.max(threshold.count).min(to_win).max(self.min_count)
    }

    #[inline]
    pub fn needs_expected(&self) -> bool {
        self.monotony == Monotony::Expected
    }

    /// Is a rule with these outcomes known to be under the threshold? `expected` is a floor under its expected count.
    #[inline]
    pub fn is_hopeless(&self, target: Target, rule: Outcomes, expected: Option<f64>) -> bool {
        let Some(curve) = self.curve(target) else { return true };
        let cost = match self.monotony {
            Monotony::None => return false,
            Monotony::Misses => rule.misses as f64,
            Monotony::Expected => expected.unwrap_or((rule.hits + rule.misses) as f64 * curve.least_share),
        };
        cost >= f64::from_bits(curve.hopeless[step_of(rule.hits)].load(Relaxed))
    }

    /// Does this score show that every rule for `target` with no more hits and no lower a cost is under the threshold?
    pub fn is_under(&self, target: Target, score: f64, threshold: &Threshold) -> bool {
        let is_monotone = self.monotony != Monotony::None && self.curve(target).is_some_and(|curve| curve.is_monotone);
        is_monotone && score + score.abs() * ROUNDING < threshold.score
    }

    /// Takes note of a rule's score, if it is under the threshold, which never falls.
    pub fn learn(&self, target: Target, rule: &Counts, score: f64, threshold: &Threshold) {
        let cost = match self.monotony {
            Monotony::None => return,
            Monotony::Misses => (rule.antecedent_count - rule.count) as f64,
            Monotony::Expected => rule.expected,
        };
        if let Some(curve) = self.curve(target).filter(|_| self.is_under(target, score, threshold)) {
            // Costs are not negative, so their bits are in the same order. Fewer hits never allow a higher cost.
            for known in curve.hopeless[..step_of(rule.count + 1)].iter().rev() {
                if known.fetch_min(cost.to_bits(), Relaxed) <= cost.to_bits() {
                    break;
                }
            }
        }
    }
}

/// The fewest hits that a rule needs for each target, at one threshold.
pub(super) struct LeastHits<'c> {
    /// For whichever target needs fewest.
    pub least: u64,
    by_curve: Vec<u64>,
    curve_of: &'c [[u32; 2]],
}

impl LeastHits<'_> {
    /// [`NEVER`] if no rule with this target will do, or if it is no target.
    #[inline]
    pub fn of(&self, target: Target) -> u64 {
        let curve = self.curve_of[target.item as usize][usize::from(target.negated)];
        self.by_curve.get(curve as usize).copied().unwrap_or(NEVER)
    }
}

fn tabulate(mut curves: &mut [Curve], total: u64, ranking: &dyn Ranking, control: &Control) -> Result<()> {
    let _claim = control.claim::<[f64; 2]>(curves.iter().map(|curve| step_of(curve.target_count)).sum())?;
    while !curves.is_empty() {
        let (mut cases, mut taken) = (Vec::new(), 0);
        while taken < curves.len() && cases.len() < BATCH {
            cases.extend(curves[taken].best_cases(total));
            taken += 1;
        }
        let all_scores = ranking.scores(&cases, false)?;
        let mut scores = &all_scores[..];
        for curve in curves.split_off_mut(..taken).expect("no more were taken than there are") {
            curve.tabulate(scores.split_off(..step_of(curve.target_count)).expect("each case has a score"));
        }
    }
    Ok(())
}

/// The lowest share of a stratum that meets `target`, among the strata where any transaction does.
fn least_share(profiles: &mut Profiles, target: Target) -> f64 {
    let tables = profiles.tables(Comparison { among: &[], antecedent: &[], consequent: &[target.item], tested: None });
    let outcomes = tables.iter().map(|&[with, without, ..]| target.outcomes(with + without, with));
    outcomes.filter(|one| one.hits > 0).map(|one| one.hits as f64 / (one.hits + one.misses) as f64).fold(1.0, f64::min)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_number_of_hits_lies_in_its_step() {
        for hits in (0..100_000).chain([(1 << 53) - 1, 1 << 53]) {
            let step = step_of(hits);
            assert!(first_hits(step) <= hits && hits < first_hits(step + 1), "{hits}");
            assert!(hits - first_hits(step) <= hits >> FINENESS, "{hits}");
        }
    }
}
