//! The later passes: antecedents of several items, grown from their rarest for one target at a time.

use std::ops::RangeInclusive;
use std::sync::Mutex;

use rayon::prelude::*;

use super::pairs::Pairs;
use super::verify::Verifier;
use super::{Outcomes, Search, Target};
use crate::Result;
use crate::bitmap::and_count;
use crate::counting::{Neighbours, Projection};

/// An item that could join the current antecedent, and the outcomes if it does.
#[derive(Clone, Copy)]
struct Extension {
    item: u32,
    slot: usize,
    outcomes: Outcomes,
}

/// Considers every rule whose antecedent has one of these sizes.
pub(super) fn try_sizes(search: &Search, pairs: &Pairs, sizes: RangeInclusive<usize>) -> Result<()> {
    let Search { data, index, bounds, best, control, .. } = search;
    let items = data.item_counts().len();
    let mut rank = vec![usize::MAX; items];
    pairs.items.iter().enumerate().for_each(|(position, &item)| rank[item as usize] = position);
    // A verifier is used by one task at a time and never across a join, so these are not contended.
    let verifiers: Vec<_> = (0..rayon::current_num_threads()).map(|_| Mutex::new(Verifier::new(search))).collect();
    let verifier = || verifiers[rayon::current_thread_index().unwrap_or(0)].lock().expect("no thread panics here");

    control.begin_steps(pairs.items.len());
    let grow_from = |(neighbours, slot_of): &mut (Neighbours, Vec<u32>), &first: &u32| {
        control.finish_steps(1);
        let (count, mut bar) = (data.item_counts()[first as usize], verifier().bar);
        best.refresh(&mut bar);
        let with_outcomes = |&(target, hits): &(Target, u64)| (target, Outcomes { hits, misses: count - hits });
        let mut targets: Vec<_> = pairs.targets[first as usize].iter().map(with_outcomes).collect();
        targets
            .retain(|&(target, rule)| bounds.is_enough(rule.hits, *sizes.start(), rule, search.overall(target), &bar));
        let fewest = targets
            .iter()
            .map(|&(target, rule)| bounds.fewest_hits(*sizes.start(), rule, search.overall(target), &bar))
            .min();
        let Some(fewest) = fewest else { return Ok(()) };

        neighbours.count(data, index.rows(first), control)?;
        let is_partner =
            |&item: &u32| rank[item as usize] < rank[first as usize] && neighbours.count_of(item) >= fewest;
        let mut partners: Vec<(u32, u64)> = neighbours
            .items()
            .iter()
            .copied()
            .filter(is_partner)
            .map(|item| (item, neighbours.count_of(item)))
            .collect();
        if partners.len() + 1 < *sizes.start() {
            return Ok(());
        }
        partners.sort_unstable_by_key(|&(item, count)| (std::cmp::Reverse(count), item));

        // Slot 0 is the first item's, and the partners come next.
        let mut slots = vec![first];
        for item in partners.iter().map(|partner| partner.0).chain(targets.iter().map(|(target, _)| target.item)) {
            if slot_of[item as usize] == 0 {
                slot_of[item as usize] = slots.len() as u32;
                slots.push(item);
            }
        }
        let table = Projection::new(data, index.rows(first), slot_of, slots.len(), control)?;
        let outcome = targets.par_iter().try_for_each(|&(target, rule)| {
            let mut branch = Branch {
                search,
                table: &table,
                verifier: &mut verifier(),
                target,
                antecedent: vec![first],
                sizes: &sizes,
            };
            branch.start(rule, slot_of[target.item as usize] as usize, &partners, pairs)
        });
        slots.iter().for_each(|&item| slot_of[item as usize] = 0);
        outcome
    };
    // Not `par_bridge`: a thread that waits for its targets would take up the queue again, under its own feet.
    pairs.items.par_iter().map_init(|| (Neighbours::new(items), vec![0; items]), grow_from).collect()
}

/// The depth-first search for one first item and one target.
struct Branch<'b, 's, 'c> {
    search: &'s Search<'c>,
    table: &'b Projection<'b>,
    verifier: &'b mut Verifier<'s, 'c>,
    target: Target,
    antecedent: Vec<u32>,
    sizes: &'b RangeInclusive<usize>,
}

impl Branch<'_, '_, '_> {
    fn start(&mut self, rule: Outcomes, target_slot: usize, partners: &[(u32, u64)], pairs: &Pairs) -> Result<()> {
        let (search, table, target) = (self.search, self.table, self.target);
        let flip = if target.negated { !0 } else { 0 };
        let hits: Vec<u64> =
            table.column(0).iter().zip(table.column(target_slot)).map(|(all, with)| all & (with ^ flip)).collect();
        search.best.refresh(&mut self.verifier.bar);
        let fewest = self.fewest_hits(rule);
        let mut extensions = Vec::new();
        search.control.kernel.run(
            #[inline(always)]
            || {
                for (slot, &(item, count)) in (1..).zip(partners).take_while(|(_, partner)| partner.1 >= fewest) {
                    let hits = and_count(&hits, table.column(slot), &table.shifts);
                    if hits >= fewest
                        && let Some(alone) = pairs.hits(item, target)
                    {
                        let alone = Outcomes { hits: alone, misses: search.data.item_counts()[item as usize] - alone };
                        let extension = Extension { item, slot, outcomes: Outcomes { hits, misses: count - hits } };
                        self.judge(extension, [rule, alone], &mut extensions)?;
                    }
                }
                Ok(())
            },
        )?;
        self.descend(&hits, table.column(0), extensions)
    }

    /// The hits that any rule below the current one, whose outcomes these are, needs.
    fn fewest_hits(&self, rule: Outcomes) -> u64 {
        let size = (self.antecedent.len() + 1).max(*self.sizes.start());
        self.search.bounds.fewest_hits(size, rule, self.search.overall(self.target), &self.verifier.bar)
    }

    /// Considers the current antecedent with one more item, and keeps that item if it can go further.
    /// `parents` are the same without its last item, and without its last but one.
    #[inline]
    fn judge(&mut self, extension: Extension, parents: [Outcomes; 2], extensions: &mut Vec<Extension>) -> Result<()> {
        let (bounds, rule, size) = (&self.search.bounds, extension.outcomes, self.antecedent.len() + 1);
        if self.sizes.contains(&size) {
            self.antecedent.push(extension.item);
            self.verifier.consider(&self.antecedent, self.target, rule, &parents)?;
            self.antecedent.pop();
        }
        if size < *self.sizes.end()
            && parents.iter().all(|&parent| bounds.item_can_matter(size, rule, parent))
            && bounds.is_enough(rule.hits, size + 1, rule, self.search.overall(self.target), &self.verifier.bar)
        {
            extensions.push(extension);
        }
        Ok(())
    }

    /// Searches below the current antecedent, given its hits and all its rows as bitmaps.
    fn descend(&mut self, hits: &[u64], rows: &[u64], mut extensions: Vec<Extension>) -> Result<()> {
        if extensions.len() < 2 {
            return Ok(());
        }
        let (search, table) = (self.search, self.table);
        extensions.sort_unstable_by_key(|extension| extension.outcomes.hits);
        let mut bitmaps = vec![0; 2 * rows.len()];
        let (next_hits, next_rows) = bitmaps.split_at_mut(rows.len());
        for (position, pivot) in extensions.iter().enumerate().rev().skip(1) {
            search.control.check()?;
            search.best.refresh(&mut self.verifier.bar);
            self.antecedent.push(pivot.item);
            let (fewest, mut next) = (self.fewest_hits(pivot.outcomes), Vec::new());
            if pivot.outcomes.hits >= fewest {
                search.control.kernel.run(
                    #[inline(always)]
                    || {
                        for (both, parent) in [(&mut *next_hits, hits), (&mut *next_rows, rows)] {
                            both.iter_mut()
                                .zip(parent.iter().zip(table.column(pivot.slot)))
                                .for_each(|(both, (a, b))| *both = a & b);
                        }
                        for sibling in &extensions[position + 1..] {
                            let hits = and_count(next_hits, table.column(sibling.slot), &table.shifts);
                            if hits >= fewest {
                                let misses = and_count(next_rows, table.column(sibling.slot), &table.shifts) - hits;
                                let extension = Extension { outcomes: Outcomes { hits, misses }, ..*sibling };
                                self.judge(extension, [pivot.outcomes, sibling.outcomes], &mut next)?;
                            }
                        }
                        Ok(())
                    },
                )?;
            }
            self.descend(next_hits, next_rows, next)?;
            self.antecedent.pop();
        }
        Ok(())
    }
}
