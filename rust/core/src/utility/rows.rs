//! Rows of items with values, and the bounds that they set.
//!
//! The items of every row are in one order, by ascending bound at the root, and an itemset grows only by the items
//! after its last. Rows that are left with the same items are merged, which makes dense data collapse.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::{Claim, Result};

/// An item that may join the node's itemset.
#[derive(Clone, Copy, Default)]
pub(super) struct Column {
    pub item: u32,
    /// The value and the count of the itemset with this item.
    pub value: i64,
    pub count: u64,
    /// No itemset with this item and later ones is worth more.
    pub bound: i64,
    /// How many rows have it at most, and then where its occurrences start and end.
    pub rows: u32,
    pub start: u32,
    pub end: u32,
}

impl Column {
    /// The value wraps, for the sake of the columns that the root tallies only to drop.
    #[inline]
    pub fn add(&mut self, value: i64, count: u64, bound: i64) {
        (self.value, self.count, self.bound) = (self.value.wrapping_add(value), self.count + count, self.bound + bound);
    }
}

/// An itemset in one row, and the cells that come after it there.
#[derive(Clone, Copy, Default)]
pub(super) struct Occurrence {
    start: u32,
    end: u32,
    pub value: i64,
    pub count: u64,
    /// The value with every positive one of those cells, or 0 if that is more.
    pub bound: i64,
}

impl Occurrence {
    #[inline(always)]
    pub fn new(cells: Range<usize>, value: i64, count: u64) -> Self {
        Self { start: cells.start as u32, end: cells.end as u32, value, count, bound: 0 }
    }

    #[inline(always)]
    pub fn bounded(self, reach: i64) -> Self {
        Self { bound: reach.max(0), ..self }
    }

    #[inline(always)]
    pub fn cells(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Default)]
pub(super) struct Rows {
    /// The node's own itemset in each row. Each has two cells or more, unless it was copied from the root.
    pub rows: Vec<Occurrence>,
    /// The column and the value of each cell.
    pub cells: Vec<u32>,
    pub values: Vec<i64>,
}

impl Rows {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.cells.clear();
        self.values.clear();
    }

    #[inline(always)]
    pub fn branch<'b>(&'b self, columns: &'b [Column], rows: &'b [Occurrence]) -> Branch<'b> {
        Branch { columns, rows, cells: &self.cells, values: &self.values }
    }

    /// Calls `add` with what each row allows to the bound of each of its columns, and sets the row's own bound.
    /// At most `room` items may follow that of one of the `columns`. Nothing can follow a row's last cell.
    #[inline(always)]
    pub fn add_bounds(&mut self, room: usize, columns: usize, mut add: impl FnMut(usize, i64)) {
        let is_limited = room.saturating_add(1) < columns;
        for row in &mut self.rows {
            let (cells, values) = (&self.cells[row.cells()], &self.values[row.cells()]);
            let followed = cells.iter().zip(values).zip(&values[1..]).rev();
            if is_limited && cells.len() > room + 1 {
                let mut later = BestValues::new(room);
                for ((&column, &value), &next) in followed {
                    later.add(next);
                    add(column as usize, (row.value + value + later.sum).max(0));
                }
                row.bound = row.value + gains(values);
            } else {
                let mut reach = row.value;
                for ((&column, &value), &next) in followed {
                    reach += next.max(0);
                    add(column as usize, (reach + value).max(0));
                }
                row.bound = reach + values[0].max(0);
            }
        }
    }
}

/// The rows that hold an itemset, among the cells of its parent.
#[derive(Clone, Copy)]
pub(super) struct Branch<'b> {
    pub columns: &'b [Column],
    pub rows: &'b [Occurrence],
    pub cells: &'b [u32],
    pub values: &'b [i64],
}

impl Branch<'_> {
    /// The column and the value of each cell that follows the itemset in a row.
    #[inline(always)]
    pub fn lines(&self, row: &Occurrence) -> impl Iterator<Item = (usize, i64)> {
        self.cells[row.cells()].iter().zip(&self.values[row.cells()]).map(|(&column, &value)| (column as usize, value))
    }

    /// No superset with at most `room` more items is worth more.
    pub fn bound_within(&self, room: usize) -> i64 {
        let bound = |row: &Occurrence| {
            let mut best = BestValues::new(room);
            self.lines(row).for_each(|(_, value)| best.add(value));
            (row.value + best.sum).max(0)
        };
        self.rows.iter().map(bound).sum()
    }

    /// The items that could join the itemset, ascending.
    pub fn later_items(&self) -> Vec<u32> {
        let lines = self.rows.iter().flat_map(|row| self.lines(row));
        let mut items: Vec<u32> = lines.map(|(later, _)| self.columns[later].item).collect();
        items.sort_unstable();
        items.dedup();
        items
    }
}

/// Adds rows, and merges those with the same columns. The cells of the next row are written from `start` on.
pub(super) struct RowWriter<'w> {
    pub cells: &'w mut [u32],
    pub values: &'w mut [i64],
    pub start: usize,
    rows: &'w mut Vec<Occurrence>,
    /// A hash table of the rows: the hash, and the place counted from 1.
    buckets: &'w mut [(u32, u32)],
}

impl<'w> RowWriter<'w> {
    /// For at most `len` rows, for which `rows` has room. `buckets` is any buffer.
    #[inline(always)]
    pub fn new(rows: &'w mut Rows, len: usize, buckets: &'w mut Vec<(u32, u32)>, claim: &mut Claim) -> Result<Self> {
        let (Rows { rows, cells, values }, size) = (rows, (2 * len).next_power_of_two());
        claim.fit(buckets, size)?;
        buckets[..size].fill((0, 0));
        Ok(Self { cells, values, start: 0, rows, buckets: &mut buckets[..size] })
    }

    /// Ends a row, whose `hash` is the sum of its [`scrambled`] columns. One with a single cell is dropped: it adds
    /// nothing to the sums of the columns, which were taken before.
    #[inline(always)]
    pub fn close(&mut self, end: usize, hash: u32, value: i64, count: u64) {
        let (start, mask) = (self.start, self.buckets.len() - 1);
        if end - start < 2 {
            return;
        }
        let is_duplicate = |(other_hash, place): (u32, u32)| {
            other_hash == hash && self.cells[self.rows[place as usize - 1].cells()] == self.cells[start..end]
        };
        let mut bucket = hash as usize & mask;
        while self.buckets[bucket].1 != 0 && !is_duplicate(self.buckets[bucket]) {
            bucket = (bucket + 1) & mask;
        }
        if let Some(duplicate) = self.buckets[bucket].1.checked_sub(1).map(|place| &mut self.rows[place as usize]) {
            let (kept, new) = self.values.split_at_mut(start);
            kept[duplicate.cells()].iter_mut().zip(new).for_each(|(kept, new)| *kept += *new);
            (duplicate.value, duplicate.count) = (duplicate.value + value, duplicate.count + count);
        } else {
            self.rows.push(Occurrence::new(start..end, value, count));
            (self.buckets[bucket], self.start) = ((hash, self.rows.len() as u32), end);
        }
    }
}

/// Bits that look random, so that the sums of different sets seldom agree.
#[inline(always)]
pub(super) fn scrambled(place: u32) -> u32 {
    let spread = (u64::from(place) + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((spread ^ spread >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 32) as u32
}

/// The sum of the highest few positive values so far. It is needed after each value, which calls for a heap.
struct BestValues {
    room: usize,
    values: BinaryHeap<Reverse<i64>>,
    sum: i64,
}

impl BestValues {
    fn new(room: usize) -> Self {
        Self { room, values: BinaryHeap::new(), sum: 0 }
    }

    #[inline]
    fn add(&mut self, value: i64) {
        if value > 0 && self.values.len() < self.room {
            self.values.push(Reverse(value));
            self.sum += value;
        } else if let Some(mut least) = self.values.peek_mut().filter(|least| value > least.0) {
            self.sum += value - std::mem::replace(&mut least.0, value);
        }
    }
}

#[inline(always)]
pub(super) fn gains(values: &[i64]) -> i64 {
    values.iter().map(|&value| value.max(0)).sum()
}
