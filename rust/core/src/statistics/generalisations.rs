//! A rule X → Y against every generalisation W → Y, where W is a proper subset of X.
//!
//! Let `a` and `b` count the transactions with X that have and that lack Y, and `c` and `d` those
//! with W but not X. Both the p-value of that table and the confidence of W → Y rise with `c` and
//! fall with `d`, and both cells grow as W shrinks. So over all W between a lower set L and an upper
//! set U, neither exceeds its value at `c` of L and `d` of U. That bound drives a branch and bound,
//! which starts from the usual winners: the W that lack a single item.
//!
//! All rules advance together, an item in each round, so the data is passed over once per round.

use rayon::prelude::*;

use super::log_p_greater;
use crate::counting::{Counter, Memo};
use crate::data::check_capacity;
use crate::{Control, Lists, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objective {
    /// The logarithm of the largest Fisher p-value.
    LogP,
    /// The rule's confidence less the highest of a generalisation.
    Improvement,
    /// A number that is positive just if the improvement is. Quicker to find.
    Improves,
}

/// Rules as ascending id lists. A negated rule is about the absence of its consequent.
pub struct RuleSides<'a> {
    pub antecedents: Lists<'a>,
    pub consequents: Lists<'a>,
    /// Empty if no rule is negated.
    pub negated: Vec<bool>,
}

/// The transactions that hold some set: those that meet the consequent, and those that do not.
type Outcomes = (u64, u64);

/// The generalisations that have just the items `kept` of the antecedent's first few, and any of the rest.
#[derive(Clone, Copy)]
struct Interval {
    rule: usize,
    kept: u128,
    /// The hits of the lowest set in the interval, and the misses of the highest.
    extremes: Outcomes,
}

pub fn against_generalisations(
    rules: &RuleSides,
    objective: Objective,
    counter: &dyn Counter,
    control: &Control,
) -> Result<Vec<f64>> {
    let (mut memo, len) = (Memo::new(counter, control), rules.antecedents.len());
    let size = |rule: usize| rules.antecedents.get(rule).len();
    let own = rules.outcomes(&mut memo, len, |rule| (rule, |_| true))?;
    let confidence = |(hits, misses): Outcomes| hits as f64 / (hits + misses) as f64;
    let value = |rule: usize, (hits, misses): Outcomes| match (objective, own[rule]) {
        (Objective::LogP, (a, b)) => log_p_greater([a, b, hits.saturating_sub(a), misses.saturating_sub(b)]),
        _ => confidence((hits, misses)).max(0.0),
    };
    let is_settled = |rule: usize, best: f64| match objective {
        Objective::LogP => best == 0.0,
        Objective::Improvement => best == 1.0 || own[rule] == (0, 0),
        Objective::Improves => best >= confidence(own[rule]) || own[rule] == (0, 0),
    };

    let _claim = control.claim::<[u64; 5]>(rules.antecedents.items.len())?;
    let gaps: Vec<(usize, usize)> = (0..len).flat_map(|rule| (0..size(rule)).map(move |gap| (rule, gap))).collect();
    let parents = rules.outcomes(&mut memo, gaps.len(), |at| {
        (gaps[at].0, {
            let gap = gaps[at].1;
            move |position| position != gap
        })
    })?;
    let overall = rules.outcomes(&mut memo, len, |rule| (rule, |_| false))?;
    let first_best = |rule: usize| {
        let floor =
            if objective == Objective::Improves { confidence(own[rule]).next_down() } else { f64::NEG_INFINITY };
        let parents = &parents[rules.antecedents.offsets[rule]..rules.antecedents.offsets[rule + 1]];
        let raise = |best: f64, &outcomes| if is_settled(rule, best) { best } else { best.max(value(rule, outcomes)) };
        control.check().map(|()| parents.iter().chain(&overall[rule..=rule]).fold(floor, raise))
    };
    let mut best: Vec<f64> = (0..len).into_par_iter().map(first_best).collect::<Result<_>>()?;

    let open = (0..len).filter(|&rule| size(rule) > 2 && !is_settled(rule, best[rule]));
    let mut intervals: Vec<_> =
        open.map(|rule| Interval { rule, kept: 0, extremes: (overall[rule].0, own[rule].1) }).collect();
    let longest = intervals.iter().map(|interval| size(interval.rule)).max().unwrap_or(0);
    check_capacity("items in an antecedent that has no redundant one", longest as u128, 128)?;
    control.begin_steps(longest);
    for item in 0..longest {
        let _claim = control.claim::<[Interval; 6]>(intervals.len())?;
        // For each interval, its lowest set with this item, and its highest set without.
        let halves = rules.outcomes(&mut memo, 2 * intervals.len(), |at| {
            let Interval { rule, kept, .. } = intervals[at / 2];
            (
                rule,
                move |position: usize| {
                    if position < item { kept >> position & 1 == 1 } else { (position == item) == (at % 2 == 0) }
                },
            )
        })?;
        let split = |(whole, halves): (&Interval, &[Outcomes])| {
            let with = Interval { kept: whole.kept | 1 << item, extremes: (halves[0].0, whole.extremes.1), ..*whole };
            [with, Interval { extremes: (whole.extremes.0, halves[1].1), ..*whole }]
        };
        let promising = |half: Interval| {
            let lacking = item + 1 - half.kept.count_ones() as usize;
            let is_known = item + 1 == size(half.rule) && (lacking <= 1 || half.kept == 0);
            let bound = (!is_known && control.check().is_ok()).then(|| value(half.rule, half.extremes))?;
            (bound > best[half.rule]).then_some((half, bound))
        };
        let halves: Vec<_> =
            intervals.par_iter().zip(halves.par_chunks(2)).flat_map_iter(split).filter_map(promising).collect();
        control.check()?;
        intervals.clear();
        for (half, bound) in halves {
            // Once every item is decided an interval is one set, and its bound is its value.
            if item + 1 == size(half.rule) {
                best[half.rule] = best[half.rule].max(bound)
            } else {
                intervals.push(half)
            }
        }
        control.finish_steps(1);
    }
    if objective != Objective::LogP {
        best.iter_mut().zip(own).for_each(|(best, own)| *best = confidence(own) - *best);
    }
    Ok(best)
}

impl RuleSides<'_> {
    /// The outcomes of `len` sets. `set(i)` gives a rule, and which positions of its antecedent to take.
    fn outcomes<P: Fn(usize) -> bool>(
        &self,
        memo: &mut Memo,
        len: usize,
        set: impl Fn(usize) -> (usize, P) + Sync,
    ) -> Result<Vec<Outcomes>> {
        let counts = memo.counts(2 * len, |request, items| {
            let (rule, takes) = set(request / 2);
            items.extend(
                self.antecedents
                    .get(rule)
                    .iter()
                    .enumerate()
                    .filter_map(|(position, &item)| takes(position).then_some(item)),
            );
            if request % 2 == 1 {
                items.extend_from_slice(self.consequents.get(rule));
                items.sort_unstable();
                items.dedup();
            }
        })?;
        let outcomes = |(at, &[all, with]): (usize, &[u64; 2])| {
            let without = all.saturating_sub(with);
            if self.negated.get(set(at).0) == Some(&true) { (without, with) } else { (with, without) }
        };
        Ok(counts.as_chunks().0.iter().enumerate().map(outcomes).collect())
    }
}
