//! Shortening the bitmaps of a table before a large subtree works on them.
//!
//! *Squeezing* drops the rows that the subtree cannot use. *Merging* also turns rows that have
//! become equal into one weighted row, which is what makes FP-growth quick on dense data.

use super::bitmaps::Bitmaps;
use super::{Kind, Storage, costs};
use crate::bitmap::{Slots, digits, transpose};
use crate::{Claim, Control, Result};

/// Scratch space, reused from node to node.
#[derive(Default)]
pub(super) struct Repacker {
    /// The rows worth keeping, as a bitmap, and room for one more.
    useful: Vec<u64>,
    /// A hash table of positions in `rows`, plus one.
    buckets: Vec<u32>,
    /// Each distinct row as a bit for each column, and its weight.
    rows: Vec<(u64, u64)>,
    /// The same, one word for each bit position of the new table.
    placed: Vec<u64>,
}

impl Repacker {
    /// A shorter table in `storage`, if making one pays over `work` intersections.
    pub fn repack<'s>(
        &mut self,
        table: Bitmaps,
        work: f64,
        kind: Kind,
        storage: &'s mut Storage,
        claim: &mut Claim,
        control: &Control,
    ) -> Result<Option<Bitmaps<'s>>> {
        claim.fit(&mut self.useful, 2 * table.words)?;
        let rows = self.mark_useful(table, kind, control);
        let words = if costs::merging_pays(table, rows, work) {
            self.merge(table, rows, kind, storage, claim, control)?
        } else if costs::squeezing_pays(table, rows, work) {
            self.squeeze(table, rows, storage, claim, control)?
        } else {
            return Ok(None);
        };
        storage.columns.candidates.clone_from(&table.columns.candidates);
        storage.columns.guards.clone_from(&table.columns.guards);
        storage.columns.renumber();
        let packed = Bitmaps { columns: &storage.columns, words, bits: &storage.bits, shifts: &storage.shifts };
        Ok((words < table.words).then_some(packed))
    }

    /// Marks and counts the rows that hold enough candidates to matter below this node.
    fn mark_useful(&mut self, table: Bitmaps, kind: Kind, control: &Control) -> usize {
        let (useful, once) = self.useful[..2 * table.words].split_at_mut(table.words);
        useful.fill(0);
        once.fill(if costs::candidates_needed(kind) == 1 { !0 } else { 0 });
        control.kernel.run(
            #[inline(always)]
            || {
                for &candidate in &table.columns.candidates {
                    for ((useful, once), word) in useful.iter_mut().zip(&mut *once).zip(table.column(candidate)) {
                        *useful |= *once & word;
                        *once |= word;
                    }
                }
                useful.iter().map(|word| word.count_ones() as usize).sum()
            },
        )
    }

    fn squeeze(
        &mut self,
        table: Bitmaps,
        rows: usize,
        storage: &mut Storage,
        claim: &mut Claim,
        control: &Control,
    ) -> Result<usize> {
        let (masks, positions) = self.useful[..2 * table.words].split_at_mut(table.words);
        // Where the kept bits of each word go. Rows of another weight start a new word.
        storage.shifts.clear();
        let mut position = 0_u64;
        for (word, (mask, start)) in masks.iter().zip(&mut *positions).enumerate() {
            let shift = table.shifts.get(word).filter(|_| *mask != 0);
            if shift.is_some() && storage.shifts.last() != shift {
                position = position.next_multiple_of(64);
            }
            *start = position;
            position += u64::from(mask.count_ones());
            if let Some(&shift) = shift {
                storage.shifts.resize(position.div_ceil(64) as usize, shift);
            }
        }
        let words = storage.shifts.len().max(rows.div_ceil(64)).max(1);
        if words >= table.words {
            return Ok(words);
        }
        // Two spare words take the spill, always zero, past the end of the last column.
        claim.fit(&mut storage.bits, table.columns.len() * words + 2)?;
        let kernel = control.kernel;
        kernel.run(
            #[inline(always)]
            || {
                if words == 1 {
                    for (packed, &column) in storage.bits.iter_mut().zip(table.columns.iter()) {
                        *packed = 0;
                        for ((&word, &mask), &position) in table.column(column).iter().zip(&*masks).zip(&*positions) {
                            *packed |= kernel.extract(word, mask) << (position % 64);
                        }
                    }
                    return Ok(words);
                }
                storage.bits[..table.columns.len() * words].fill(0);
                for (slot, &column) in table.columns.iter().enumerate() {
                    control.check()?;
                    let packed = &mut storage.bits[slot * words..];
                    for ((&word, &mask), &position) in table.column(column).iter().zip(&*masks).zip(&*positions) {
                        let moved = u128::from(kernel.extract(word, mask)) << (position % 64);
                        packed[position as usize / 64] |= moved as u64;
                        packed[position as usize / 64 + 1] |= (moved >> 64) as u64;
                    }
                }
                Ok(words)
            },
        )
    }

    /// The table must have at most 64 columns, so that a row is one word.
    fn merge(
        &mut self,
        table: Bitmaps,
        rows: usize,
        kind: Kind,
        storage: &mut Storage,
        claim: &mut Claim,
        control: &Control,
    ) -> Result<usize> {
        // A guard of a closed itemset matters only if it is in every row, so rows that differ in
        // guards alone can merge, and keep the guards that they share.
        let key = if kind == Kind::Closed { !0 << table.columns.guards.len() } else { !0_u64 };
        let buckets = (2 * rows).next_power_of_two().max(2);
        claim.fit(&mut self.buckets, buckets)?;
        claim.fit(&mut self.rows, rows)?;
        let buckets = &mut self.buckets[..buckets];
        buckets.fill(0);
        let mut distinct = 0;
        for (word, &useful) in self.useful[..table.words].iter().enumerate().filter(|(_, useful)| **useful != 0) {
            control.check()?;
            let mut block = [0; 64];
            block.iter_mut().zip(table.columns.iter()).for_each(|(bits, &column)| *bits = table.column(column)[word]);
            control.kernel.run(
                #[inline(always)]
                || transpose(&mut block),
            );
            let weight = 1 << table.shifts.get(word).unwrap_or(&0);
            for row in digits(useful).map(|bit| block[bit]) {
                let mut bucket =
                    ((row & key).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - buckets.len().ilog2())) as usize;
                while buckets[bucket] != 0 && (self.rows[buckets[bucket] as usize - 1].0 ^ row) & key != 0 {
                    bucket = (bucket + 1) & (buckets.len() - 1);
                }
                if buckets[bucket] == 0 {
                    self.rows[distinct] = (row, 0);
                    distinct += 1;
                    buckets[bucket] = distinct as u32;
                }
                let merged = &mut self.rows[buckets[bucket] as usize - 1];
                *merged = (merged.0 & row, merged.1 + weight);
            }
        }
        self.write_merged(distinct, table.columns.len(), storage, claim, control)
    }

    fn write_merged(
        &mut self,
        rows: usize,
        columns: usize,
        storage: &mut Storage,
        claim: &mut Claim,
        control: &Control,
    ) -> Result<usize> {
        let rows = &self.rows[..rows];
        let mut slots = Slots::new(rows.iter().map(|row| row.1));
        let words = slots.shifts.len();
        claim.fit(&mut self.placed, 64 * words)?;
        claim.fit(&mut storage.bits, columns * words)?;
        let placed = &mut self.placed[..64 * words];
        placed.fill(0);
        for &(row, weight) in rows {
            slots.take(weight).for_each(|position| placed[position] = row);
        }
        for (word, block) in placed.as_chunks_mut::<64>().0.iter_mut().enumerate() {
            control.check()?;
            control.kernel.run(
                #[inline(always)]
                || transpose(block),
            );
            (0..columns).for_each(|slot| storage.bits[slot * words + word] = block[slot]);
        }
        storage.shifts = slots.shifts;
        Ok(words)
    }
}
