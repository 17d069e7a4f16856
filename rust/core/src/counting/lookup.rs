//! Finding an itemset among many, without allocating.
//!
//! An itemset's fingerprint is the sum of its items', so a subset's follows by subtraction.
//! Fingerprints only choose where to look: a match is always confirmed item by item.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::data::{MAX_LINES, check_capacity};
use crate::lists::blocks;
use crate::{Claim, Control, Lists, Result};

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
        blocks(lists.len(), 1 << 12).try_for_each(|block| {
            for position in block {
                let fingerprint = fingerprint(lists.get(position));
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
    fn probe(&self, fingerprint: u64) -> impl Iterator<Item = &AtomicU64> {
        let first = (fingerprint >> (64 - self.slots.len().ilog2())) as usize;
        (first..).map(|slot| &self.slots[slot & (self.slots.len() - 1)])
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
