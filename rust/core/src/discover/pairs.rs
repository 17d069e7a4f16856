//! The first pass: every allowed item against every target.

use std::cmp::Reverse;

use super::candidates::Proposer;
use super::{Search, Target, in_order};
use crate::Result;
use crate::counting::Neighbours;

pub(super) fn try_single_items(search: &Search, targets: &[Target]) -> Result<()> {
    let Search { population, bounds, ceilings, control, .. } = search;
    let (data, index) = (population.data(), population.index());
    let counts = data.item_counts();
    let mut negated: Vec<Target> = targets.iter().copied().filter(|target| target.negated).collect();
    negated.sort_by_key(|target| Reverse(counts[target.item as usize]));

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
        let present = neighbours.items().iter().map(|&item| Target { item, negated: false });
        // The absence of a rarer item is less remarkable, so the first hopeless one ends the list.
        let could_matter = |&target: &Target| {
            let overall = search.overall(target);
            count > overall.hits || bounds.hits_suffice(1, count, overall)
        };
        for target in present.chain(negated.iter().copied().take_while(could_matter)) {
            let rule = target.outcomes(count, neighbours.count_of(target.item));
            if rule.hits >= proposer.least_hits.least
                && rule.hits >= proposer.least_hits.of(target)
                && bounds.may_be_significant(1, rule.table_within(search.overall(target)))
                && search.may_predict(item, target)
                && !ceilings.is_hopeless(target, rule, None)
            {
                proposer.propose(&[item], target, rule)?;
                proposer.refresh();
            }
        }
        proposer.submit().map(|()| true)
    })
}
