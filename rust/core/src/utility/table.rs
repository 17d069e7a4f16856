//! The rows of one node of the search, cut down to the items that could still join it.
//!
//! The items of every row are in one order, by ascending bound at the root, and an itemset grows only by the items
//! after its last. Rows that are left with the same items are merged, which makes dense data collapse.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Query, ValuedRows};
use crate::data::NONE;
use crate::{Claim, Control, Result};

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
    rows: u32,
    start: u32,
    end: u32,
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
    fn cells(&self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Default)]
pub(super) struct Table {
    pub columns: Vec<Column>,
    /// The columns to search below, the most promising last.
    pub branches: Vec<u32>,
    /// The node's own itemset in each row.
    rows: Vec<Occurrence>,
    /// The column and the value of each cell.
    cells: Vec<u32>,
    values: Vec<i64>,
    occurrences: Vec<Occurrence>,
}

impl Table {
    /// The table of all the data, and the required items in each row that has them.
    pub fn of_data(
        valued: ValuedRows,
        query: &Query,
        claim: &mut Claim,
        control: &Control,
    ) -> Result<(Self, Vec<Occurrence>)> {
        let data = valued.data;
        let (mut bounds, mut held) = (claim.zeroed::<i64>(data.item_counts().len())?, Vec::new());
        claim.add::<[u64; 6]>(data.rows().len())?;
        for row in 0..data.rows().len() {
            control.check()?;
            if let Some(value) = valued.value_in(row, &query.contains) {
                let gains: i64 = valued.lines(row).map(|(_, value)| value.max(0)).sum();
                valued.lines(row).for_each(|(item, _)| bounds[item as usize] += gains * data.frequency(row) as i64);
                held.push((row, value));
            }
        }
        let is_promising = |item: &u32| {
            let (bound, count) = (bounds[*item as usize], data.item_counts()[*item as usize]);
            bound >= query.min_value && count >= query.min_count && !query.contains.contains(item)
        };
        let mut items: Vec<u32> = (0..bounds.len() as u32).filter(is_promising).collect();
        items.sort_by_key(|&item| bounds[item as usize]);
        let mut column_of = vec![NONE; bounds.len()];
        items.iter().zip(0..).for_each(|(&item, column)| column_of[item as usize] = column);

        let columns = items.iter().map(|&item| Column { item, ..Column::default() }).collect();
        let (mut table, mut rows, mut lines) = (Self { columns, ..Self::default() }, Vec::new(), Vec::new());
        claim.reserve(&mut table.cells, data.rows().items.len())?;
        claim.reserve(&mut table.values, data.rows().items.len())?;
        for (row, value) in held {
            control.check()?;
            let (start, count) = (table.cells.len(), data.frequency(row));
            lines.clear();
            lines.extend(valued.lines(row).map(|(item, value)| (column_of[item as usize], value * count as i64)));
            lines.retain(|line| line.0 != NONE);
            lines.sort_unstable_by_key(|line| line.0);
            table.cells.extend(lines.iter().map(|line| line.0));
            table.values.extend(lines.iter().map(|line| line.1));
            let bound = (value + gains(&table.values[start..])).max(0);
            rows.push(Occurrence { start: start as u32, end: table.cells.len() as u32, value, count, bound });
        }
        Ok((table, rows))
    }

    /// Is there enough below this node to share with other threads?
    pub fn is_large(&self) -> bool {
        self.rows.len() >= 32 || self.branches.len() >= 8
    }

    pub fn occurrences(&self, column: &Column) -> &[Occurrence] {
        &self.occurrences[column.start as usize..column.end as usize]
    }

    /// No itemset with the item of a branch's `column`, and at most `room` later ones, is worth more.
    pub fn bound_within(&self, column: &Column, room: usize) -> i64 {
        let bound = |row: &Occurrence| {
            let mut best = BestValues::new(room);
            self.values[row.cells()].iter().for_each(|&value| best.add(value));
            (row.value + best.sum).max(0)
        };
        self.occurrences(column).iter().map(bound).sum()
    }

    /// The items that could follow that of a branch's `column`, ascending.
    pub fn later_items(&self, column: &Column) -> Vec<u32> {
        let cells = self.occurrences(column).iter().flat_map(|row| &self.cells[row.cells()]);
        let mut items: Vec<u32> = cells.map(|&later| self.columns[later as usize].item).collect();
        items.sort_unstable();
        items.dedup();
        items
    }

    /// Bounds each column, and lists the occurrences of those whose bound `is_enough`. At most `room` items may
    /// follow a column's.
    #[inline(always)]
    pub fn find_branches(&mut self, room: usize, is_enough: impl Fn(i64) -> bool, claim: &mut Claim) -> Result<()> {
        let Self { columns, branches, rows, cells, values, occurrences } = self;
        if room < columns.len() - 1 {
            rows.iter_mut().for_each(|row| add_limited_bounds(row, room, cells, values, columns));
        } else {
            rows.iter_mut().for_each(|row| add_bounds(row, cells, values, columns));
        }
        // The other columns all write to the first place, which spares a branch.
        let mut len = 1;
        branches.clear();
        for (column, place) in columns.iter_mut().zip(0..).filter(|(column, _)| is_enough(column.bound)) {
            (column.start, column.end) = (len, len);
            len += column.rows;
            branches.push(place);
        }
        if branches.is_empty() {
            return Ok(());
        }
        // Of equals the lowest item is last, and so is visited first: it wins the ties.
        branches
            .sort_unstable_by_key(|&branch| (columns[branch as usize].bound, Reverse(columns[branch as usize].item)));
        claim.fit(occurrences, len as usize)?;
        for row in rows.iter() {
            let mut reach = row.bound;
            for cell in row.start..row.end - 1 {
                let (column, value) = (&mut columns[cells[cell as usize] as usize], values[cell as usize]);
                reach -= value.max(0);
                let (start, bound) = (cell + 1, (reach + value).max(0));
                occurrences[column.end as usize] = Occurrence { start, value: row.value + value, bound, ..*row };
                column.end += u32::from(column.start > 0);
            }
        }
        Ok(())
    }
}

/// Adds what a row allows to the bound of each of its columns, and sets its own. Nothing can follow its last cell.
#[inline(always)]
fn add_bounds(row: &mut Occurrence, cells: &[u32], values: &[i64], columns: &mut [Column]) {
    let (start, last) = (row.start as usize, row.end as usize - 1);
    let mut reach = row.value + values[last].max(0);
    for (&column, &value) in cells[start..last].iter().zip(&values[start..last]).rev() {
        columns[column as usize].bound += (reach + value).max(0);
        reach += value.max(0);
    }
    row.bound = reach;
}

/// The same if an itemset has `room` for only so many items after a column's.
fn add_limited_bounds(row: &mut Occurrence, room: usize, cells: &[u32], values: &[i64], columns: &mut [Column]) {
    if row.cells().len() <= room + 1 {
        return add_bounds(row, cells, values, columns);
    }
    let mut later = BestValues::new(room);
    for cell in (row.start as usize..row.end as usize - 1).rev() {
        later.add(values[cell + 1]);
        columns[cells[cell] as usize].bound += (row.value + values[cell] + later.sum).max(0);
    }
    row.bound = row.value + gains(&values[row.cells()]);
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
fn gains(values: &[i64]) -> i64 {
    values.iter().map(|&value| value.max(0)).sum()
}

/// Makes the table of a node from that of its parent.
#[derive(Default)]
pub(super) struct Projector {
    /// By column of the parent: the sums of the bounds, the values, the counts and the rows. All 0 between nodes.
    tallies: Vec<[i64; 4]>,
    /// By column of the parent: what it becomes, and its part of a row's hash. [`NONE`] and 0 if it is dropped.
    recoding: Vec<(u32, u32)>,
    /// The cells that the node's rows have in the parent.
    cells: usize,
    /// A hash table of the rows that were copied: the hash, and the place counted from 1.
    buckets: Vec<(u32, u32)>,
}

impl Projector {
    /// Gives `table` the columns that, over `rows`, reach the `least` bound and count.
    #[inline(always)]
    pub fn choose_columns(
        &mut self,
        parent: &Table,
        rows: &[Occurrence],
        least: (i64, u64),
        table: &mut Table,
        claim: &mut Claim,
    ) -> Result<()> {
        claim.fit(&mut self.tallies, parent.columns.len())?;
        claim.fit(&mut self.recoding, parent.columns.len())?;
        let (tallies, mut cells) = (&mut self.tallies[..], 0);
        for row in rows {
            for (&column, &value) in parent.cells[row.cells()].iter().zip(&parent.values[row.cells()]) {
                let (tally, more) =
                    (&mut tallies[column as usize], [row.bound, row.value + value, row.count as i64, 1]);
                *tally = [tally[0] + more[0], tally[1] + more[1], tally[2] + more[2], tally[3] + more[3]];
            }
            cells += row.cells().len();
        }
        self.cells = cells;
        table.columns.clear();
        claim.reserve(&mut table.columns, cells.min(parent.columns.len()))?;
        let mut decide = |column: usize| {
            let [bound, value, count, rows] = std::mem::take(&mut tallies[column]);
            if bound >= least.0 && count as u64 >= least.1 {
                let (item, place) = (parent.columns[column].item, table.columns.len() as u32);
                table.columns.push(Column { item, value, count: count as u64, rows: rows as u32, ..Column::default() });
                self.recoding[column] = (place, scrambled(place));
            } else if rows > 0 {
                self.recoding[column] = (NONE, 0);
            }
        };
        if cells < parent.columns.len() {
            rows.iter().flat_map(|row| &parent.cells[row.cells()]).for_each(|&column| decide(column as usize));
        } else {
            (0..parent.columns.len()).for_each(decide);
        }
        Ok(())
    }

    /// Gives `table` its rows. One with a single cell adds nothing to the sums that were just taken.
    #[inline(always)]
    pub fn copy_rows(
        &mut self,
        parent: &Table,
        rows: &[Occurrence],
        table: &mut Table,
        claim: &mut Claim,
    ) -> Result<()> {
        let size = (2 * rows.len()).next_power_of_two();
        claim.fit(&mut self.buckets, size)?;
        claim.fit(&mut table.cells, self.cells)?;
        claim.fit(&mut table.values, self.cells)?;
        table.rows.clear();
        claim.reserve(&mut table.rows, rows.len())?;
        let (buckets, cells, values) = (&mut self.buckets[..size], &mut table.cells[..], &mut table.values[..]);
        buckets.fill((0, 0));
        let mut start = 0;
        for row in rows {
            let (mut end, mut hash) = (start, 0_u32);
            // A dropped cell is overwritten by the next, which spares a branch.
            for (&column, &value) in parent.cells[row.cells()].iter().zip(&parent.values[row.cells()]) {
                let (place, key) = self.recoding[column as usize];
                (cells[end], values[end]) = (place, value);
                end += usize::from(place != NONE);
                hash = hash.wrapping_add(key);
            }
            if end - start < 2 {
                continue;
            }
            let is_duplicate = |(other_hash, place): (u32, u32)| {
                other_hash == hash && cells[table.rows[place as usize - 1].cells()] == cells[start..end]
            };
            let mut bucket = hash as usize & (size - 1);
            while buckets[bucket].1 != 0 && !is_duplicate(buckets[bucket]) {
                bucket = (bucket + 1) & (size - 1);
            }
            if let Some(duplicate) = buckets[bucket].1.checked_sub(1).map(|place| &mut table.rows[place as usize]) {
                let (kept, new) = values.split_at_mut(start);
                kept[duplicate.cells()].iter_mut().zip(new).for_each(|(kept, new)| *kept += *new);
                (duplicate.value, duplicate.count) = (duplicate.value + row.value, duplicate.count + row.count);
            } else {
                table.rows.push(Occurrence { start: start as u32, end: end as u32, ..*row });
                (buckets[bucket], start) = ((hash, table.rows.len() as u32), end);
            }
        }
        Ok(())
    }
}

/// Bits that look random, so that the sums of different sets seldom agree.
#[inline(always)]
fn scrambled(place: u32) -> u32 {
    let spread = (u64::from(place) + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((spread ^ spread >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 32) as u32
}
