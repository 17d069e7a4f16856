//! The data within the rows of one item: bitmaps of what else occurs there.

use crate::bitmap::Slots;
use crate::data::Transactions;
use crate::{Claim, Control, Result};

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
