//! Every accepted rule of one item against another, as for a list of each item's partners.
//!
//! With no threshold to raise, nothing is gained by scoring a rule before it is tested. So a rule gets its exact test
//! at once, while its counts are at hand, and its mirror image shares the result. The commoner item takes the pair,
//! since the rarer one's rows are quick to look up in its own.

use std::sync::Mutex;

use super::pairs::{Absences, is_promising};
use super::ranking::BATCH;
use super::verify::Verifier;
use super::{Discovery, Rule, Search, Target, in_order};
use crate::Result;
use crate::counting::Neighbours;

/// Offers all the accepted rules for `targets` to the best so far, and returns them with their evidence.
pub(super) fn try_all(search: &Search, targets: &[Target]) -> Result<Vec<Discovery>> {
    let accepted = accepted(search, targets)?;
    for batch in accepted.chunks(BATCH) {
        let scores = search.ranking.scores(&Vec::from_iter(batch.iter().map(|one| one.counts)), true)?;
        for (score, one) in scores.into_iter().zip(batch).filter(|(score, _)| !score.is_nan()) {
            // Adding zero turns −0 into +0, which `total_cmp` would tell apart.
            search.best.offer(score + 0.0, one.rule.clone(), one.counts)?;
        }
    }
    search.best.flush().map(|()| accepted)
}

fn accepted(search: &Search, targets: &[Target]) -> Result<Vec<Discovery>> {
    let Search { population, bounds, best, control, .. } = search;
    let (data, index, counts) = (population.data(), population.index(), population.data().item_counts());
    let (least_hits, absences) = (search.least_hits(&best.threshold()), Absences::new(search, targets));
    let mut is_source = vec![false; counts.len()];
    search.items.iter().for_each(|&item| is_source[item as usize] = true);
    let candidate = |item: u32, target: Target, together: u64| {
        let outcomes = target.outcomes(counts[item as usize], together);
        let is_wanted = is_source[item as usize]
            && is_promising(search, &least_hits, item, target, outcomes)
            && search.meets_constraints(&[item], target, outcomes);
        is_wanted.then(|| Rule { antecedent: vec![item], target }).filter(|rule| !best.is_known(rule))
    };
    // An item's groups and nulls give a rule further tests, which its mirror image does not have.
    let is_plain = |item: u32| population.taxonomy().ancestors(item).is_empty() && population.is_known(item).is_none();
    let rank = |item: u32| (index.rows(item).len(), item);
    let present = |item: u32| Target { item, negated: false };

    let accepted = Mutex::new(Vec::new());
    let state = || (Verifier::new(population), Neighbours::new(counts.len()));
    control.begin_steps(search.items.len());
    in_order(search.items.len(), state, |(verifier, neighbours), place| {
        control.finish_steps(1);
        let (item, mut found) = (search.items[place], Vec::new());
        if counts[item as usize] < least_hits.least {
            return Ok(true);
        }
        neighbours.count(data, index.rows(item), control)?;
        for &other in neighbours.items() {
            let together = neighbours.of(other);
            if together < least_hits.least || (is_source[other as usize] && rank(other) >= rank(item)) {
                continue;
            }
            let both_ways = [candidate(item, present(other), together), candidate(other, present(item), together)];
            if let [Some(rule), Some(mirror)] = &both_ways
                && is_plain(item)
                && is_plain(other)
            {
                if let Some(one) = verifier.test_if_accepted(rule, bounds)? {
                    found.push(Discovery { log_p: one.log_p, customers: one.customers, ..verifier.counted(mirror) });
                    found.push(one);
                }
                continue;
            }
            for rule in both_ways.iter().flatten() {
                found.extend(verifier.test_if_accepted(rule, bounds)?);
            }
        }
        for target in absences.remarkable(search, counts[item as usize]) {
            if let Some(rule) = candidate(item, target, neighbours.of(target.item)) {
                found.extend(verifier.test_if_accepted(&rule, bounds)?);
            }
        }
        let mut accepted = accepted.lock().expect("no thread panics here");
        accepted.append(&mut found);
        best.require_room(accepted.len()).map(|()| true)
    })?;
    Ok(accepted.into_inner().expect("no thread panics here"))
}
