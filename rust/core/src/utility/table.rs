//! The rows of one node of the search, cut down to the items that could still join it.

use std::cmp::Reverse;
use std::ops::Range;

use super::rows::{Branch, Column, Occurrence, RowWriter, Rows, scrambled};
use crate::data::NONE;
use crate::{Claim, Result};

#[derive(Default)]
pub(super) struct Table {
    pub columns: Vec<Column>,
    /// The columns to search below, the most promising last.
    pub branches: Vec<u32>,
    pub rows: Rows,
    occurrences: Vec<Occurrence>,
}

impl Table {
    /// Is there enough below this node to share with other threads?
    pub fn is_large(&self) -> bool {
        self.rows.rows.len() >= 32 || self.branches.len() >= 8
    }

    #[inline(always)]
    pub fn branch(&self, column: &Column) -> Branch<'_> {
        self.rows.branch(&self.columns, &self.occurrences[column.start as usize..column.end as usize])
    }

    /// Bounds each column, and lists the occurrences of those whose bound `is_enough`. At most `room` items may
    /// follow a column's.
    #[inline(always)]
    pub fn find_branches(&mut self, room: usize, is_enough: impl Fn(i64) -> bool, claim: &mut Claim) -> Result<()> {
        let Self { columns, branches, rows, occurrences } = self;
        let sums = &mut columns[..];
        rows.add_bounds(room, sums.len(), |column, bound| sums[column].bound += bound);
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
        for row in &rows.rows {
            let (mut reach, Range { start, end }) = (row.bound, row.cells());
            for cell in start..end - 1 {
                let (column, value) = (&mut columns[rows.cells[cell] as usize], rows.values[cell]);
                reach -= value.max(0);
                let occurrence = Occurrence::new(cell + 1..end, row.value + value, row.count);
                occurrences[column.end as usize] = occurrence.bounded(reach + value);
                column.end += u32::from(column.start > 0);
            }
        }
        Ok(())
    }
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
    buckets: Vec<(u32, u32)>,
}

impl Projector {
    /// Gives `table` the columns that, in the `parent`'s rows, reach the `least` bound and count. Returns the highest
    /// bound of any column.
    #[inline(always)]
    pub fn choose_columns(
        &mut self,
        parent: Branch,
        least: (i64, u64),
        table: &mut Table,
        claim: &mut Claim,
    ) -> Result<i64> {
        claim.fit(&mut self.tallies, parent.columns.len())?;
        claim.fit(&mut self.recoding, parent.columns.len())?;
        let (tallies, mut cells, mut highest) = (&mut self.tallies[..], 0, 0);
        for row in parent.rows {
            for (column, value) in parent.lines(row) {
                let (tally, more) = (&mut tallies[column], [row.bound, row.value + value, row.count as i64, 1]);
                *tally = [tally[0] + more[0], tally[1] + more[1], tally[2] + more[2], tally[3] + more[3]];
            }
            cells += row.cells().len();
        }
        self.cells = cells;
        table.columns.clear();
        claim.reserve(&mut table.columns, cells.min(parent.columns.len()))?;
        let mut decide = |column: usize| {
            let [bound, value, count, rows] = std::mem::take(&mut tallies[column]);
            highest = highest.max(bound);
            if bound >= least.0 && count as u64 >= least.1 {
                let (item, place) = (parent.columns[column].item, table.columns.len() as u32);
                table.columns.push(Column { item, value, count: count as u64, rows: rows as u32, ..Column::default() });
                self.recoding[column] = (place, scrambled(place));
            } else if rows > 0 {
                self.recoding[column] = (NONE, 0);
            }
        };
        if cells < parent.columns.len() {
            parent.rows.iter().flat_map(|row| &parent.cells[row.cells()]).for_each(|&column| decide(column as usize));
        } else {
            (0..parent.columns.len()).for_each(decide);
        }
        Ok(highest)
    }

    /// Gives `table` its rows.
    #[inline(always)]
    pub fn copy_rows(&mut self, parent: Branch, table: &mut Table, claim: &mut Claim) -> Result<()> {
        claim.fit(&mut table.rows.cells, self.cells)?;
        claim.fit(&mut table.rows.values, self.cells)?;
        table.rows.rows.clear();
        claim.reserve(&mut table.rows.rows, parent.rows.len())?;
        let mut writer = RowWriter::new(&mut table.rows, parent.rows.len(), &mut self.buckets, claim)?;
        for row in parent.rows {
            let (mut end, mut hash) = (writer.start, 0_u32);
            // A dropped cell is overwritten by the next, which spares a branch.
            for (column, value) in parent.lines(row) {
                let (place, key) = self.recoding[column];
                (writer.cells[end], writer.values[end]) = (place, value);
                end += usize::from(place != NONE);
                hash = hash.wrapping_add(key);
            }
            writer.close(end, hash, row.value, row.count);
        }
        Ok(())
    }
}
