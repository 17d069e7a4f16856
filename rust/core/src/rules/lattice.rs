//! Itemsets that include all their own subsets, as the frequent ones do, each linked to those with one item fewer.
//!
//! An itemset is its *prefix* and a last item, and those two numbers identify it exactly. Without any other item,
//! it is the prefix without that item, and the same last item. So its links follow from its prefix's links, at one
//! small lookup each, and no itemset is ever hashed or compared as a list.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use foldhash::HashMap;
use rayon::prelude::*;

use crate::data::{MAX_LINES, check_capacity};
use crate::sort::sort_into_bins;
use crate::{Claim, Control, Lists, Result};

/// Stands for the position of the empty set.
pub(super) const EMPTY: u32 = u32::MAX;
/// The itemsets that one task links.
const BLOCK: usize = 1 << 9;
/// A hash table has up to 16 slots for 7 entries, each of 12 bytes and a tag.
const TABLE_BYTES: usize = 30;

/// The position of each itemset of one size, by the position of its prefix and its last item.
type Level = HashMap<(u32, u32), u32>;

pub(super) struct Lattice<'a> {
    lists: &'a Lists<'a>,
    /// By the size of the prefix.
    levels: Vec<Level>,
    /// For each item of each itemset, the position of the itemset without it.
    links: Vec<AtomicU32>,
    claim: Claim<'a>,
}

impl<'a> Lattice<'a> {
    /// None unless the ascending `lists`, of at most `longest` items, are distinct and have all their subsets
    /// among them, other than the empty one.
    pub fn new(lists: &'a Lists<'a>, longest: usize, control: &'a Control) -> Result<Option<Self>> {
        check_capacity("itemsets in one table", lists.len() as u128, MAX_LINES)?;
        if longest > (lists.len() + 1).ilog2() as usize {
            return Ok(None);
        }
        let mut claim = control.empty_claim();
        let mut by_size: Vec<u32> = claim.zeroed(lists.len())?;
        let sized = |block: usize| {
            (block * BLOCK..lists.len().min((block + 1) * BLOCK)).map(|at| (lists.get(at).len(), at as u32))
        };
        let starts = sort_into_bins(lists.len().div_ceil(BLOCK), sized, longest + 1, &mut by_size, control)?;
        if starts[1] > 0 {
            return Ok(None);
        }

        let claim = control.claim::<u32>(lists.items.len())?;
        let links = (0..lists.items.len()).into_par_iter().with_min_len(1 << 16).map(|_| EMPTY.into()).collect();
        let mut lattice = Self { lists, levels: Vec::new(), links, claim };
        for ends in starts[1..].windows(2) {
            let positions = &by_size[ends[0]..ends[1]];
            lattice.claim.add::<u8>(positions.len() * TABLE_BYTES)?;
            let _keys = control.claim::<(u32, u32)>(positions.len())?;
            let level = lattice.next_level(positions, control);
            control.check()?;
            let Some(level) = level else { return Ok(None) };
            lattice.levels.push(level);
        }
        Ok(Some(lattice))
    }

    /// The position of the itemset at `position` without each of its items in turn.
    #[inline]
    pub fn subsets(&self, position: u32) -> impl Iterator<Item = u32> {
        self.links_of(position).iter().map(|link| link.load(Relaxed))
    }

    /// The position of the itemset at `position` without its item at `index`.
    #[inline]
    pub fn without(&self, position: u32, index: usize) -> u32 {
        self.links[self.lists.offsets[position as usize] + index].load(Relaxed)
    }

    /// The position of the itemset at `prefix`, which has `size` items, with a later `item` added.
    #[inline]
    pub fn with(&self, prefix: u32, size: usize, item: u32) -> Option<u32> {
        self.levels[size].get(&(prefix, item)).copied()
    }

    #[inline]
    fn links_of(&self, position: u32) -> &[AtomicU32] {
        &self.links[self.lists.offsets[position as usize]..self.lists.offsets[position as usize + 1]]
    }

    /// Links the itemsets of the next size. None if one is repeated or lacks a subset, or the run was stopped.
    fn next_level(&self, positions: &[u32], control: &Control) -> Option<Level> {
        let mut keys = vec![(EMPTY, 0); positions.len()];
        let blocks = keys.par_chunks_mut(BLOCK).zip(positions.par_chunks(BLOCK));
        blocks.try_for_each(|(keys, positions)| control.check().ok().and_then(|()| self.find_keys(positions, keys)))?;

        let tabulate = || {
            let mut level = Level::with_capacity_and_hasher(positions.len(), Default::default());
            for (keys, positions) in keys.chunks(BLOCK).zip(positions.chunks(BLOCK)) {
                control.check().ok()?;
                level.extend(keys.iter().copied().zip(positions.iter().copied()));
            }
            (level.len() == positions.len()).then_some(level)
        };
        let link = || {
            keys.par_chunks(BLOCK).zip(positions.par_chunks(BLOCK)).try_for_each(|(keys, positions)| {
                control.check().ok()?;
                keys.iter()
                    .zip(positions)
                    .try_for_each(|(&(prefix, last), &position)| self.link(position, prefix, last))
            })
        };
        let (level, linked) = rayon::join(tabulate, link);
        linked.and(level)
    }

    /// Finds the prefix and the last item of itemsets of the next size.
    ///
    /// Each step towards one prefix waits for the step before it. So all the itemsets take a step together, and
    /// their waits overlap.
    fn find_keys(&self, positions: &[u32], keys: &mut [(u32, u32)]) -> Option<()> {
        let itemsets: Vec<&[u32]> = positions.iter().map(|&position| self.lists.get(position as usize)).collect();
        keys.iter_mut().zip(&itemsets).for_each(|(key, itemset)| *key = (EMPTY, itemset[0]));
        for (size, level) in self.levels.iter().enumerate() {
            for (key, itemset) in keys.iter_mut().zip(&itemsets) {
                *key = (*level.get(key)?, itemset[size + 1]);
            }
        }
        Some(())
    }

    #[inline]
    fn link(&self, position: u32, prefix: u32, last: u32) -> Option<()> {
        let (without_last, others) = self.links_of(position).split_last()?;
        without_last.store(prefix, Relaxed);
        if let Some(level) = self.levels.last() {
            for (link, shorter_prefix) in others.iter().zip(self.subsets(prefix)) {
                link.store(*level.get(&(shorter_prefix, last))?, Relaxed);
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn links_among(itemsets: &[Vec<u32>]) -> Option<Vec<Vec<u32>>> {
        let (lists, control) = (Lists::from_iter(itemsets), Control::unlimited());
        let lattice = Lattice::new(&lists, itemsets.iter().map(Vec::len).max().unwrap_or(0), &control).unwrap()?;
        Some((0..itemsets.len() as u32).map(|position| lattice.subsets(position).collect()).collect())
    }

    fn links_by_search(itemsets: &[Vec<u32>]) -> Option<Vec<Vec<u32>>> {
        let positions: HashMap<&[u32], u32> = itemsets.iter().map(Vec::as_slice).zip(0..).collect();
        let without = |itemset: &[u32], index: usize| match &[&itemset[..index], &itemset[index + 1..]].concat()[..] {
            [] => Some(EMPTY),
            subset => positions.get(subset).copied(),
        };
        itemsets.iter().map(|itemset| (0..itemset.len()).map(|index| without(itemset, index)).collect()).collect()
    }

    #[test]
    fn links_agree_with_a_search_and_any_gap_is_noticed() {
        let mut rng = fastrand::Rng::with_seed(12);
        for items in (0..14).chain([6; 50]) {
            let largest = [(); 3].map(|()| rng.u32(..) | rng.u32(..) | rng.u32(..));
            let masks = (1_u32..1 << items).filter(|mask| largest.iter().any(|large| mask & !large == 0));
            let mut itemsets: Vec<Vec<u32>> =
                masks.map(|mask| (0..items).filter(|item| mask >> item & 1 == 1).collect()).collect();
            rng.shuffle(&mut itemsets);
            assert_eq!(links_among(&itemsets), Some(links_by_search(&itemsets).unwrap()));
            itemsets.pop();
            assert_eq!(links_among(&itemsets), links_by_search(&itemsets));
        }
    }

    #[test]
    fn an_empty_or_repeated_itemset_makes_no_lattice() {
        assert_eq!(links_among(&[vec![0], vec![]]), None);
        assert_eq!(links_among(&[vec![0], vec![1], vec![0, 1], vec![0, 1]]), None);
    }
}
