//! The data within the rows of one item: what else occurs there, and as bitmaps.

use crate::bitmap::Slots;
use crate::data::Transactions;
use crate::{Claim, Control, Result};

/// The items in some rows, with their counts there. Reused from one set of rows to the next.
pub(crate) struct Neighbours {
    /// The first `len` are the items. There is room for all, and one more.
    items: Vec<u32>,
    len: usize,
    /// By id.
    counts: Vec<u64>,
}

impl Neighbours {
    pub fn new(items: usize) -> Self {
        Self { items: vec![0; items + 1], len: 0, counts: vec![0; items] }
    }

    pub fn count(&mut self, data: &Transactions, rows: &[u32], control: &Control) -> Result<()> {
        let (items, counts, mut len) = (&mut self.items[..], &mut self.counts[..], 0);
        items[..self.len].iter().for_each(|&item| counts[item as usize] = 0);
        for &row in rows.iter().take_while(|_| control.check().is_ok()) {
            let frequency = data.frequency(row as usize);
            // An item that was seen before is overwritten by the next, which spares a branch.
            for &item in data.rows().get(row as usize) {
                items[len] = item;
                len += usize::from(counts[item as usize] == 0);
                counts[item as usize] += frequency;
            }
        }
        self.len = len;
        control.check()
    }

    /// In no particular order.
    pub fn items(&self) -> &[u32] {
        &self.items[..self.len]
    }

    #[inline]
    pub fn count_of(&self, item: u32) -> u64 {
        self.counts[item as usize]
    }
}

/// A bitmap for each of some items, over some rows that all hold one item, the pivot.
pub(crate) struct Projection<'c> {
    words: usize,
    bits: Vec<u64>,
    pub shifts: Vec<u64>,
    _claim: Claim<'c>,
}

impl<'c> Projection<'c> {
    /// `slot_of` gives each id a slot below `slots`. The pivot, and every item not wanted, has slot 0:
    /// the pivot's bitmap has every row anyway.
    pub fn new(data: &Transactions, rows: &[u32], slot_of: &[u32], slots: usize, control: &'c Control) -> Result<Self> {
        let mut positions = Slots::new(rows.iter().map(|&row| data.frequency(row as usize)));
        let (words, mut claim) = (positions.shifts.len(), control.empty_claim());
        let mut bits: Vec<u64> = claim.zeroed(slots * words)?;
        for &row in rows {
            control.check()?;
            for position in positions.take(data.frequency(row as usize)) {
                for &item in data.rows().get(row as usize) {
                    bits[slot_of[item as usize] as usize * words + position / 64] |= 1 << (position % 64);
                }
            }
        }
        Ok(Self { words, bits, shifts: if data.is_weighted() { positions.shifts } else { Vec::new() }, _claim: claim })
    }

    #[inline(always)]
    pub fn column(&self, slot: usize) -> &[u64] {
        &self.bits[slot * self.words..][..self.words]
    }
}
