//! Bitmaps of some items over the rows that hold one antecedent, laid out to count many items at once.
//!
//! The words of all the columns for the same 64 rows lie side by side. So one column is intersected with
//! every other in a single sweep, a column in each lane of a vector, and no lanes are ever added together.
//! A child's table is packed from its parent's, and so has no words for rows that are gone.

use std::ops::Range;

use crate::bitmap::{Kernel, Slots, count_within};
use crate::data::{Index, NONE, Transactions, skip_below};
use crate::strata::{Cell, Population};
use crate::{Claim, Control, Result};

/// Columns are counted this many at a time.
pub(super) const LANES: usize = 16;
/// About the nanoseconds to find a row in an item's bitmap or in its list, and to read the row itself.
const BIT_COST: usize = 1;
const LIST_COST: usize = 12;
const ROW_COST: usize = 60;

#[derive(Default)]
pub(super) struct Table {
    /// Word `w` of column `c` is `bits[w * stride + c]`.
    bits: Vec<u64>,
    stride: usize,
    words: usize,
    /// As in [`crate::bitmap`]: empty unless rows have weights.
    shifts: Vec<u64>,
    /// The cells that have any rows here, with their bits for `rows`. Empty if there is only one stratum, or if rows
    /// have weights.
    pub cells: Vec<Cell>,
}

impl Table {
    /// The table of `items` over `rows`. `column_of` has [`NONE`] for each id, before and after.
    pub fn fill(
        &mut self,
        population: &Population,
        rows: &[u32],
        items: &[u32],
        column_of: &mut [u32],
        claim: &mut Claim,
    ) -> Result<()> {
        let (data, index) = (population.data(), population.index());
        let cost = |&item: &u32| if index.bitmap(item).is_some() { BIT_COST } else { LIST_COST };
        if !data.is_weighted() && items.iter().map(cost).sum::<usize>() < ROW_COST {
            return self.fill_by_column(index, rows, items, claim);
        }
        items.iter().zip(0..).for_each(|(&item, column)| column_of[item as usize] = column);
        let filled = self.fill_by_row(data, rows, (column_of, items.len()), claim, population.control);
        items.iter().for_each(|&item| column_of[item as usize] = NONE);
        filled
    }

    /// Looks each row up in the index of each item. In large data that spares a cache miss for each row.
    fn fill_by_column(&mut self, index: &Index, rows: &[u32], items: &[u32], claim: &mut Claim) -> Result<()> {
        self.reset(items.len(), rows.len().div_ceil(64), claim)?;
        for (column, &item) in items.iter().enumerate() {
            let (bitmap, mut holders) = (index.bitmap(item), index.rows(item));
            let mut holds = |row: u32| match bitmap {
                Some(bitmap) => bitmap[row as usize / 64] >> (row % 64) & 1,
                None => {
                    holders = skip_below(holders, row);
                    u64::from(holders.first() == Some(&row))
                }
            };
            for (word, rows) in rows.chunks(64).enumerate() {
                let bits = rows.iter().enumerate().map(|(bit, &row)| holds(row) << bit);
                self.bits[word * self.stride + column] = bits.sum();
            }
        }
        Ok(())
    }

    /// `column_of` gives each id a column below `columns`, or any higher number.
    fn fill_by_row(
        &mut self,
        data: &Transactions,
        rows: &[u32],
        (column_of, columns): (&[u32], usize),
        claim: &mut Claim,
        control: &Control,
    ) -> Result<()> {
        let mut slots = Slots::new(rows.iter().map(|&row| data.frequency(row as usize)));
        // Unwanted items go to one column more, which spares a branch.
        self.reset(columns + 1, slots.shifts.len(), claim)?;
        data.visit_rows(rows, control, |row, items| {
            for position in slots.take(data.frequency(row)) {
                let words = &mut self.bits[position / 64 * self.stride..][..self.stride];
                for &item in items {
                    words[(column_of[item as usize] as usize).min(columns)] |= 1 << (position % 64);
                }
            }
        })?;
        if data.is_weighted() {
            self.shifts = slots.shifts;
        }
        Ok(())
    }

    /// Takes the cells of `rows`.
    pub fn find_cells(&mut self, population: &Population, rows: &[u32]) {
        self.cells.clear();
        if population.strata() > 1 && !population.data().is_weighted() {
            let cell_of = |row: &u32| population.cell_of[*row as usize] as usize;
            let runs = rows.chunk_by(|a, b| cell_of(a) == cell_of(b));
            self.set_cells(runs.map(|run| (&population.cells[cell_of(&run[0])], run.len())));
        }
    }

    /// The mask of all the rows of a table that has cells.
    pub fn all_rows(&self) -> Vec<u64> {
        mask_of(0..self.cells.last().map_or(0, |cell| cell.rows.end)).collect()
    }

    /// Takes the cells of the rows `mask` of `parent`.
    #[inline(always)]
    pub fn inherit_cells(&mut self, parent: &Self, mask: &[u64]) {
        self.set_cells(parent.cells.iter().map(|cell| (cell, count_within(mask, cell.rows.clone()) as usize)));
    }

    /// Takes the rows `mask` of some `columns` of `parent`.
    #[inline(always)]
    pub fn pack(
        &mut self,
        parent: &Self,
        mask: &[u64],
        columns: &[u32],
        claim: &mut Claim,
        kernel: Kernel,
    ) -> Result<()> {
        // Rows of different weights never share a word, so each weight may leave one part empty.
        let rows: usize = mask.iter().map(|word| word.count_ones() as usize).sum();
        let weights = parent.shifts.chunk_by(u64::eq).count();
        self.reset(columns.len(), rows.div_ceil(64) + weights, claim)?;
        let mut position: usize = 0;
        for (word, &mask) in mask.iter().enumerate().filter(|(_, mask)| **mask != 0) {
            let (ones, shift) = (mask.count_ones() as usize, parent.shifts.get(word));
            if let Some(&shift) = shift {
                if self.shifts.last() != Some(&shift) {
                    position = position.next_multiple_of(64);
                }
                self.shifts.resize((position + ones).div_ceil(64), shift);
            }
            let source = &parent.bits[word * parent.stride..][..parent.stride];
            let (current, rest) = self.bits[position / 64 * self.stride..].split_at_mut(self.stride);
            let offset = position % 64;
            if offset + ones <= 64 {
                for (packed, &column) in current.iter_mut().zip(columns) {
                    *packed |= kernel.extract(source[column as usize], mask) << offset;
                }
            } else {
                for ((packed, overflow), &column) in current.iter_mut().zip(rest).zip(columns) {
                    let bits = kernel.extract(source[column as usize], mask);
                    *packed |= bits << offset;
                    *overflow = bits >> (64 - offset);
                }
            }
            position += ones;
        }
        self.words = position.div_ceil(64);
        Ok(())
    }

    #[inline(always)]
    fn reset(&mut self, columns: usize, words: usize, claim: &mut Claim) -> Result<()> {
        (self.stride, self.words) = (columns.next_multiple_of(LANES), words);
        claim.fit(&mut self.bits, self.stride * words)?;
        self.bits[..self.stride * words].fill(0);
        self.shifts.clear();
        Ok(())
    }

    #[inline(always)]
    fn set_cells<'c>(&mut self, sizes: impl Iterator<Item = (&'c Cell, usize)>) {
        self.cells.clear();
        let mut start = 0;
        for (cell, size) in sizes.filter(|(_, size)| *size > 0) {
            self.cells.push(Cell { rows: start..start + size, ..*cell });
            start += size;
        }
    }

    /// Copies one column into `words`.
    #[inline(always)]
    pub fn column(&self, column: usize, words: &mut Vec<u64>) {
        words.clear();
        words.extend((0..self.words).map(|word| self.bits[word * self.stride + column]));
    }

    /// The weight of the rows `mask` in each of the first columns. `counts` is a multiple of [`LANES`] long.
    #[inline(always)]
    pub fn count_all(&self, mask: &[u64], counts: &mut [u64]) {
        self.count_from(0, mask, counts);
    }

    /// The same for the rows at `bits`. `mask` is any buffer.
    #[inline(always)]
    pub fn count_all_within(&self, bits: Range<usize>, mask: &mut Vec<u64>, counts: &mut [u64]) {
        mask.clear();
        mask.extend(mask_of(bits.clone()));
        self.count_from(bits.start / 64, mask, counts);
    }

    #[inline(always)]
    fn count_from(&self, first_word: usize, mask: &[u64], counts: &mut [u64]) {
        for (block, counts) in counts.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut sums = [0; LANES];
            for (word, &mask) in (first_word..).zip(mask) {
                let lanes = &self.bits[word * self.stride + block * LANES..][..LANES];
                let shift = self.shifts.get(word).copied().unwrap_or(0);
                for (sum, lane) in sums.iter_mut().zip(lanes) {
                    *sum += u64::from((lane & mask).count_ones()) << shift;
                }
            }
            *counts = sums;
        }
    }
}

/// The words that `bits` touches, with ones at those bits.
#[inline(always)]
fn mask_of(bits: Range<usize>) -> impl Iterator<Item = u64> {
    (bits.start / 64..bits.end.div_ceil(64)).map(move |word| {
        u64::MAX << bits.start.saturating_sub(64 * word) & u64::MAX >> (64 * (word + 1)).saturating_sub(bits.end)
    })
}
