//! Finding an itemset among many, without allocating.
//!
//! An itemset's fingerprint is the sum of its items', so a subset's follows by subtraction.
//! Fingerprints only choose where to look: a match is always confirmed item by item.

use std::hint::black_box;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::data::{MAX_LINES, check_capacity};
use crate::lists::blocks;
use crate::{Claim, Control, Lists, Result};

/// Itemsets that are looked up together.
const GROUP: usize = 128;

#[inline]
pub(crate) fn fingerprint(items: &[u32]) -> u64 {
    let mix = |item: u32| {
        let product = u128::from(u64::from(item) ^ 0x243F_6A88_85A3_08D3) * 0x9E37_79B9_7F4A_7C15;
        let folded = (product >> 64) as u64 ^ product as u64;
        (folded ^ folded >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
    };
    items.iter().fold(0, |sum, &item| sum.wrapping_add(mix(item)))
}

pub(crate) struct Lookup<'a> {
    lists: &'a Lists<'a>,
    /// Open addressing. Half of a fingerprint above a position plus one, or zero.
    slots: Vec<AtomicU64>,
    _claim: Claim<'a>,
}

impl<'a> Lookup<'a> {
    pub fn new(lists: &'a Lists<'a>, control: &'a Control) -> Result<Self> {
        check_capacity("itemsets in one table", lists.len() as u128, MAX_LINES)?;
        let len = (2 * lists.len()).next_power_of_two().max(2);
        let claim = control.claim::<u64>(len)?;
        let slots = (0..len).into_par_iter().with_min_len(1 << 16).map(|_| AtomicU64::new(0)).collect();
        let lookup = Self { lists, slots, _claim: claim };
        blocks(lists.len(), 1 << 10).try_for_each(|block| {
            let fingerprints: Vec<u64> = block.clone().map(|position| fingerprint(lists.get(position))).collect();
            // Loaded first, all at once, because an atomic exchange would wait for each cache miss alone.
            black_box(fingerprints.iter().fold(0, |any, &one| any | lookup.slots[lookup.home(one)].load(Relaxed)));
            for (position, fingerprint) in block.zip(fingerprints) {
                let entry = fingerprint << 32 | (position as u64 + 1);
                // An itemset that is there already is not entered again.
                let is_copy = |other: u64| {
                    other >> 32 == entry >> 32 && lists.get(other as u32 as usize - 1) == lists.get(position)
                };
                lookup
                    .probe(fingerprint)
                    .any(|slot| slot.compare_exchange(0, entry, Relaxed, Relaxed).map_or_else(is_copy, |_| true));
            }
            control.check()
        })?;
        Ok(lookup)
    }

    #[inline(always)]
    fn home(&self, fingerprint: u64) -> usize {
        (fingerprint >> (64 - self.slots.len().ilog2())) as usize
    }

    #[inline(always)]
    fn probe(&self, fingerprint: u64) -> impl Iterator<Item = &AtomicU64> {
        (self.home(fingerprint)..).map(|slot| &self.slots[slot & (self.slots.len() - 1)])
    }

    /// The position of the itemset with this fingerprint that `is_it` accepts.
    #[inline(always)]
    pub fn find_by(&self, fingerprint: u64, is_it: impl Fn(&[u32]) -> bool) -> Option<usize> {
        for slot in self.probe(fingerprint) {
            let entry = slot.load(Relaxed);
            let position = (entry as u32 as usize).checked_sub(1)?;
            if entry >> 32 == fingerprint & 0xFFFF_FFFF && is_it(self.lists.get(position)) {
                return Some(position);
            }
        }
        None
    }

    pub fn find(&self, itemset: &[u32]) -> Option<usize> {
        self.find_by(fingerprint(itemset), |found| found == itemset)
    }

    /// Brings into the cache what finding these fingerprints will read, and calls `also` with their
    /// likely positions for the caller to do the same.
    ///
    /// A lookup is three dependent cache misses. Touching each stage for many itemsets first lets
    /// the misses overlap, which more than halves the time on a large table.
    pub fn warm(&self, fingerprints: &[u64], also: impl Fn(usize) -> u64) {
        black_box(fingerprints.iter().fold(0, |any, &one| any | self.slots[self.home(one)].load(Relaxed)));
        let guess = |&one: &u64| (self.slots[self.home(one)].load(Relaxed) as u32).saturating_sub(1) as usize;
        let first_item = |guess: usize| self.lists.items.get(self.lists.offsets[guess]).map_or(0, |&item| item.into());
        black_box(fingerprints.iter().map(guess).fold(0, |any, guess| any | first_item(guess) | also(guess)));
    }

    /// Calls `found` with the position of each of `itemsets[range]` in turn.
    pub fn find_each(
        &self,
        itemsets: &Lists,
        range: Range<usize>,
        mut found: impl FnMut(&[u32], Option<usize>) -> Result<()>,
    ) -> Result<()> {
        for first in range.clone().step_by(GROUP) {
            let group = (first..range.end.min(first + GROUP)).map(|at| itemsets.get(at));
            let fingerprints: Vec<u64> = group.clone().map(fingerprint).collect();
            self.warm(&fingerprints, |_| 0);
            for (itemset, fingerprint) in group.zip(fingerprints) {
                found(itemset, self.find_by(fingerprint, |other| other == itemset))?;
            }
        }
        Ok(())
    }

    /// The position of `itemset`, whose fingerprint is `whole`, less its item at `gap`.
    #[inline(always)]
    pub fn find_without(&self, itemset: &[u32], whole: u64, gap: usize) -> Option<usize> {
        // One loop of a steady length, where comparing two slices would mispredict twice.
        let differences =
            |found: &[u32]| (0..found.len()).fold(0, |any, at| any | found[at] ^ itemset[at + usize::from(at >= gap)]);
        self.find_by(whole.wrapping_sub(fingerprint(&itemset[gap..=gap])), |found| {
            found.len() + 1 == itemset.len() && differences(found) == 0
        })
    }
}
