//! The first pass: every allowed item against every target.
//!
//! A count bounds the score of most measures, so the commonest pairs are tried first. They usually raise the threshold
//! so far that no other pair can matter, and the second pass then needs to count no pair again.
//!
//! Most common pairs are common only because their items are, and finding a pair's rows to test it is slow. So a pair
//! waits until the turn of the most that it can exceed its expected count by, and is dropped if the threshold is past it.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;

use super::candidates::Proposer;
use super::ranking::{BATCH, LeastHits};
use super::{Counts, Outcomes, Search, Target, in_order};
use crate::counting::{CommonPairs, Neighbours};
use crate::data::Transactions;
use crate::strata::Profiles;
use crate::{Control, Result};

/// It is not worth calling the ranking to spare the tests of fewer pairs.
const FEW: usize = 128;

/// A positive rule.
#[derive(Clone, Copy)]
struct Pair {
    item: u32,
    target: u32,
    hits: u64,
    least_expected: f64,
}

impl Pair {
    fn most_excess(&self) -> f64 {
        self.hits as f64 - self.least_expected
    }

    fn target(&self) -> Target {
        Target { item: self.target, negated: false }
    }

    /// Its counts, if it were expected as seldom as it can be.
    fn best_case(&self, data: &Transactions) -> Counts {
        let [antecedent_count, consequent_count] = [self.item, self.target].map(|id| data.item_counts()[id as usize]);
        let (count, expected, excess) = (self.hits, self.least_expected, self.most_excess());
        Counts { count, antecedent_count, consequent_count, total: data.total(), expected, excess, item: self.target }
    }
}

/// Returns the common pairs, if they are all that a rule above the threshold can be made of.
pub(super) fn try_single_items<'c>(
    search: &Search,
    targets: &[Target],
    control: &'c Control,
) -> Result<Option<CommonPairs<'c>>> {
    let least_hits = || search.least_hits(&search.best.threshold()).least;
    let mut tried_from = u64::MAX;
    let mut common = None;
    if targets.iter().any(|target| !target.negated) {
        let pairs = CommonPairs::count(search.population.data(), &search.items, least_hits(), control)?;
        let highest = search.items.iter().filter_map(|&item| pairs.of(item).first()).map(|pair| pair.1).max();
        tried_from = highest.map_or(pairs.least, |count| count + 1);
        let (mut waiting, mut claim) = (Vec::new(), control.empty_claim());
        while tried_from > pairs.least.max(least_hits()) {
            let from = (tried_from / 2).max(pairs.least);
            let more = candidates(search, &pairs, from..tried_from)?;
            claim.reserve(&mut waiting, more.len())?;
            waiting.extend(more);
            let is_due = |pair: &mut Pair| pair.most_excess() >= from as f64;
            try_pairs(search, waiting.extract_if(.., is_due).collect())?;
            tried_from = from;
        }
        search.process_queue()?;
        waiting.sort_unstable_by(|a, b| b.most_excess().total_cmp(&a.most_excess()));
        waiting.chunks(BATCH).try_for_each(|pairs| try_pairs(search, pairs.to_vec()))?;
        search.process_queue()?;
        common = Some(pairs);
    }
    if targets.iter().any(|target| target.negated) || tried_from > least_hits() {
        try_others(search, targets, tried_from)?;
        return Ok(None);
    }
    Ok(common)
}

/// The positive rules that have one of these `counts`, and pass the cheapest tests.
fn candidates(search: &Search, pairs: &CommonPairs, counts: Range<u64>) -> Result<Vec<Pair>> {
    let (population, least_hits) = (search.population, search.least_hits(&search.best.threshold()));
    let of_item = |profiles: &mut Profiles, &item: &u32| {
        let count = population.data().item_counts()[item as usize];
        let candidate = |&(other, hits): &(u32, u64)| {
            let target = Target { item: other, negated: false };
            is_promising(search, &least_hits, item, target, target.outcomes(count, hits)).then(|| Pair {
                item,
                target: other,
                hits,
                least_expected: profiles.least_expected(&[item], other, hits),
            })
        };
        search.control.check().map(|()| pairs.within(item, counts.clone()).iter().filter_map(candidate).collect())
    };
    let items: Vec<u32> =
        search.items.iter().copied().filter(|&item| !pairs.within(item, counts.clone()).is_empty()).collect();
    let by_item: Vec<Vec<Pair>> =
        items.par_iter().map_init(|| Profiles::new(population), of_item).collect::<Result<_>>()?;
    Ok(by_item.concat())
}

fn try_pairs(search: &Search, mut pairs: Vec<Pair>) -> Result<()> {
    let (data, threshold) = (search.population.data(), search.best.threshold());
    if pairs.len() > FEW && threshold.score.is_finite() {
        let mut scores = Vec::new();
        for batch in pairs.chunks(BATCH) {
            scores
                .extend(search.ranking.scores(&Vec::from_iter(batch.iter().map(|pair| pair.best_case(data))), false)?);
        }
        let mut scores = scores.into_iter();
        pairs.retain(|pair| {
            scores.next().is_some_and(|score| !search.ceilings.is_under(pair.target(), score, &threshold))
        });
    }
    // Mirror images have the same rows, and the rules of one item the same profile.
    pairs.sort_unstable_by_key(|pair| (pair.item.min(pair.target), pair.item.max(pair.target)));
    let groups: Vec<&[Pair]> = pairs.chunks(FEW / 4).collect();
    let try_group = |proposer: &mut Proposer, place: usize| {
        search.control.check()?;
        proposer.refresh();
        for pair in groups[place] {
            let (item, target) = (pair.item, pair.target());
            let rule = target.outcomes(data.item_counts()[item as usize], pair.hits);
            if is_promising(search, &proposer.least_hits, item, target, rule) {
                proposer.propose(&[item], target, rule)?;
            }
        }
        proposer.submit().map(|()| true)
    };
    in_order(groups.len(), || Proposer::new(search), try_group)
}

/// Tries the negative rules, and the positive ones that have fewer hits than `below`.
fn try_others(search: &Search, targets: &[Target], below: u64) -> Result<()> {
    let Search { population, control, .. } = search;
    let (data, index) = (population.data(), population.index());
    let counts = data.item_counts();
    let absences = Absences::new(search, targets);

    let state = || (Proposer::new(search), Neighbours::new(counts.len()));
    control.begin_steps(search.items.len());
    in_order(search.items.len(), state, |(proposer, neighbours), place| {
        control.finish_steps(1);
        let item = search.items[place];
        let count = counts[item as usize];
        proposer.refresh();
        if count < proposer.least_hits.least {
            return Ok(true);
        }
        neighbours.count(data, index.rows(item), control)?;
        let untried = neighbours.items().iter().filter(|&&item| neighbours.of(item) < below);
        let present = untried.map(|&item| Target { item, negated: false });
        for target in present.chain(absences.remarkable(search, count)) {
            let rule = target.outcomes(count, neighbours.of(target.item));
            if is_promising(search, &proposer.least_hits, item, target, rule) {
                proposer.propose(&[item], target, rule)?;
                proposer.refresh();
            }
        }
        proposer.submit().map(|()| true)
    })
}

/// The negated targets, commonest item first.
pub(super) struct Absences(Vec<Target>);

impl Absences {
    pub fn new(search: &Search, targets: &[Target]) -> Self {
        let mut negated: Vec<Target> = targets.iter().copied().filter(|target| target.negated).collect();
        negated.sort_by_key(|target| Reverse(search.population.data().item_counts()[target.item as usize]));
        Self(negated)
    }

    /// Those that could be significant for an antecedent with this `count`.
    pub fn remarkable(&self, search: &Search, count: u64) -> impl Iterator<Item = Target> {
        // The absence of a rarer item is less remarkable, so the first hopeless one ends the list.
        self.0.iter().copied().take_while(move |&target| {
            let overall = search.overall(target);
            count > overall.hits || search.bounds.hits_suffice(1, count, overall)
        })
    }
}

#[inline]
pub(super) fn is_promising(search: &Search, least_hits: &LeastHits, item: u32, target: Target, rule: Outcomes) -> bool {
    rule.hits >= least_hits.least
        && rule.hits >= least_hits.of(target)
        && search.bounds.may_be_significant(1, rule.table_within(search.overall(target)))
        && search.may_predict(item, target)
        && !search.ceilings.is_hopeless(target, rule, None)
}
