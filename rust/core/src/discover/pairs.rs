//! The first pass: every allowed item against every target.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::verify::Verifier;
use super::{Outcomes, Search, Target};
use crate::counting::Neighbours;
use crate::{Claim, Result};

/// The single-item rules that longer ones could extend.
pub(super) struct Pairs<'c> {
    /// The items that have any, commonest first.
    pub items: Vec<u32>,
    /// By id: the targets, ascending, and their hits.
    pub targets: Vec<Vec<(Target, u64)>>,
    _claims: Vec<Claim<'c>>,
}

impl Pairs<'_> {
    pub fn hits(&self, item: u32, target: Target) -> Option<u64> {
        let targets = &self.targets[item as usize];
        targets.binary_search_by_key(&target, |pair| pair.0).ok().map(|position| targets[position].1)
    }
}

pub(super) fn try_single_items<'c>(search: &Search<'c>) -> Result<Pairs<'c>> {
    let Search { data, index, query, bounds, best, control } = search;
    let counts = data.item_counts();
    let mut is_target = vec![false; counts.len()];
    query.targets.iter().filter(|target| !target.negated).for_each(|target| is_target[target.item as usize] = true);
    let mut negated: Vec<Target> = query.targets.iter().copied().filter(|target| target.negated).collect();
    negated.sort_by_key(|target| Reverse(counts[target.item as usize]));
    let mut items = query.antecedent.clone();
    items.sort_by_key(|&item| (Reverse(counts[item as usize]), item));

    control.begin_steps(items.len());
    let try_item = |(verifier, neighbours): &mut (Verifier, Neighbours), &item: &u32| {
        let count = counts[item as usize];
        neighbours.count(data, index.rows(item), control)?;
        best.refresh(&mut verifier.bar);
        // The absence of a rarer item is less remarkable, so the first hopeless one ends the list.
        let could_matter = |target: &Target| bounds.can_be_significant(count, search.overall(*target));
        let present = neighbours
            .items()
            .iter()
            .filter(|&&other| is_target[other as usize])
            .map(|&item| Target { item, negated: false });
        let mut growing = Vec::new();
        for target in present
            .chain(negated.iter().copied().take_while(could_matter))
            .filter(|&target| search.may_predict(item, target))
        {
            let (rule, overall): (Outcomes, _) =
                (target.outcomes(count, neighbours.count_of(target.item)), search.overall(target));
            if bounds.is_enough(rule.hits, 1, overall, overall, &verifier.bar) {
                verifier.consider(&[item], target, rule, &[overall])?;
                if bounds.is_enough(rule.hits, 2, rule, overall, &verifier.bar)
                    && bounds.item_can_matter(1, rule, overall)
                {
                    growing.push((target, rule.hits));
                }
            }
        }
        growing.sort_unstable();
        control.finish_steps(1);
        Ok((item, control.claim::<(Target, u64)>(growing.capacity())?, growing))
    };
    // Taken from one queue, so that all threads start with the common items, which raise the bar.
    let state = || (Verifier::new(search), Neighbours::new(counts.len()));
    let found: Vec<_> = items.iter().par_bridge().map_init(state, try_item).collect::<Result<_>>()?;

    let (mut targets, mut claims) = (vec![Vec::new(); counts.len()], Vec::new());
    for (item, claim, growing) in found {
        targets[item as usize] = growing;
        claims.push(claim);
    }
    items.retain(|&item| !targets[item as usize].is_empty());
    Ok(Pairs { items, targets, _claims: claims })
}
