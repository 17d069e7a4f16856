//! The first table, which is as large as the data.
//!
//! Its rows have their items by ascending bound, and a branch sees only the items after its own. So what a branch
//! holds does not depend on the threshold, and one table serves every run of a search for the best `k`. It is made
//! in *shards*, on all threads, and a branch copies its rows out of them only when it is visited.

use std::ops::Range;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use rayon::prelude::*;

use super::rows::{Branch, Column, Occurrence, RowWriter, Rows, gains, scrambled};
use super::{Query, ValuedRows};
use crate::bitmap::{prefetch, prefetch_range};
use crate::data::NONE;
use crate::lists::blocks;
use crate::sort::{SPARE_CELLS, sort_into_bins, sort_short};
use crate::{Claim, Control, Result};

/// The cells in a shard, roughly: few enough to be sorted by column within the cache.
const SHARD_CELLS: usize = 1 << 21;
/// How many rows ahead the cells are fetched.
const AHEAD: usize = 8;

pub(super) struct Root<'c> {
    /// The value and the count of the required items.
    pub value: i64,
    pub count: u64,
    pub columns: Vec<Column>,
    /// By column: no itemset with its item and later ones is worth more. A visit lowers it, for the runs to come.
    bounds: Vec<AtomicI64>,
    shards: Vec<Shard<'c>>,
    _claim: Claim<'c>,
}

struct Shard<'c> {
    rows: Rows,
    /// By column, from its place in `starts`: the row and the place of each of its cells that others follow.
    places: Vec<(u32, u32)>,
    starts: Vec<usize>,
    /// By column: what these rows add to its bound.
    bounds: Vec<i64>,
    _claim: Claim<'c>,
}

impl Shard<'_> {
    fn places_of(&self, column: usize) -> &[(u32, u32)] {
        &self.places[self.starts[column]..self.starts[column + 1]]
    }
}

impl<'c> Root<'c> {
    pub fn new(valued: ValuedRows, query: &Query, control: &'c Control) -> Result<Self> {
        let (rows, threads) = (valued.data.rows(), rayon::current_num_threads());
        let items = valued.data.item_counts().len();
        // Each part has an entry for every item, so it must have several times as many cells.
        let most_parts = (rows.items.len() / (8 * items).max(1 << 13)).max(1);
        let parts = |wanted: usize| blocks(rows.len(), rows.len().div_ceil(wanted.min(most_parts)).max(1));

        let mut claim = control.claim::<Column>(2 * items)?;
        let tallies = parts(threads).map(|rows| tally(valued, rows, &query.contains, control));
        let mut columns = tallies.try_reduce_with(|a, b| Ok(added(a, b))).unwrap_or(Ok(vec![Column::default()]))?;
        let Column { value, count, .. } = columns.pop().expect("the required items come last");
        columns.iter_mut().zip(0..).for_each(|(column, item)| column.item = item);
        columns.retain(|column| {
            column.bound >= query.min_value && column.count >= query.min_count && !query.contains.contains(&column.item)
        });
        columns.sort_by_key(|column| column.bound);

        let mut column_of = vec![NONE; items];
        columns.iter().zip(0..).for_each(|(column, place)| column_of[column.item as usize] = place);
        let room = query.sizes.end().saturating_sub(query.contains.len() + 1);
        let layout = Layout { valued, contains: &query.contains, column_of, columns: columns.len(), room, control };
        let shards = parts(rows.items.len().div_ceil(SHARD_CELLS).max(1).next_multiple_of(threads));
        let shards: Vec<Shard> = shards.filter(|_| room > 0).map(|rows| layout.shard(rows)).collect::<Result<_>>()?;
        claim.add::<i64>(columns.len())?;
        let bound = |column: usize| shards.iter().map(|shard| shard.bounds[column]).sum::<i64>().into();
        Ok(Self { value, count, bounds: (0..columns.len()).map(bound).collect(), columns, shards, _claim: claim })
    }

    /// No itemset is worth more.
    pub fn highest_value(&self) -> i64 {
        let highest = |column: usize| self.columns[column].value.max(self.bound(column));
        (0..self.columns.len()).map(highest).fold(self.value, i64::max)
    }

    pub fn bound(&self, column: usize) -> i64 {
        self.bounds[column].load(Relaxed)
    }

    pub fn lower_bound_to(&self, column: usize, bound: i64) {
        self.bounds[column].fetch_min(bound, Relaxed);
    }

    /// The branch of a column, with its rows copied into `copy`.
    #[inline(always)]
    pub fn branch<'b>(&'b self, column: usize, copy: &'b mut Rows, claim: &mut Claim) -> Result<Branch<'b>> {
        copy.clear();
        let places = || self.shards.iter().map(|shard| (&shard.rows, shard.places_of(column)));
        claim.reserve(&mut copy.rows, places().map(|(_, places)| places.len()).sum())?;
        // First the rows, as they are in their shards. They tell which cells to fetch.
        for (Rows { rows, .. }, places) in places() {
            copy.rows.extend(places.iter().enumerate().map(|(at, &(row, cell))| {
                prefetch(rows, places.get(at + 4 * AHEAD).map_or(0, |later| later.0 as usize));
                let row = &rows[row as usize];
                Occurrence::new(cell as usize..row.cells().end, row.value, row.count)
            }));
        }
        let len = copy.rows.iter().map(|row| row.cells().len()).sum();
        claim.reserve(&mut copy.cells, len)?;
        claim.reserve(&mut copy.values, len)?;
        let sources = || places().flat_map(|(rows, places)| std::iter::repeat_n(rows, places.len())).enumerate();
        let mut upcoming = sources().skip(AHEAD);
        for (at, Rows { cells, values, .. }) in sources() {
            if let Some((later, source)) = upcoming.next() {
                prefetch_range::<3, _>(&source.cells, copy.rows[later].cells());
                prefetch_range::<5, _>(&source.values, copy.rows[later].cells());
            }
            let (row, start) = (copy.rows[at], copy.cells.len());
            let (value, later) = (row.value + values[row.cells().start], row.cells().start + 1..row.cells().end);
            copy.cells.extend(cells[later.clone()].iter().map(|cell| cell - column as u32 - 1));
            copy.values.extend_from_slice(&values[later.clone()]);
            let occurrence = Occurrence::new(start..copy.cells.len(), value, row.count);
            copy.rows[at] = occurrence.bounded(value + gains(&values[later]));
        }
        Ok(copy.branch(&self.columns[column + 1..], &copy.rows))
    }
}

/// For each item, and then for the required ones alone, the sums over those of `rows` that hold the required ones.
fn tally(valued: ValuedRows, rows: Range<usize>, contains: &[u32], control: &Control) -> Result<Vec<Column>> {
    let items = valued.data.item_counts().len();
    let mut claim = control.empty_claim();
    let mut columns: Vec<Column> = claim.zeroed(items + 1)?;
    for row in rows {
        control.check()?;
        let Some(required) = valued.value_in(row, contains) else { continue };
        let count = valued.data.frequency(row);
        let bound = valued.lines(row).map(|(_, value)| value.max(0)).sum::<i64>() * count as i64;
        // For a required item this counts its own value twice, and may overflow, but such a column is dropped.
        let with = |value: i64| required.wrapping_add(value * count as i64);
        valued.lines(row).for_each(|(item, value)| columns[item as usize].add(with(value), count, bound));
        columns[items].add(required, count, bound);
    }
    Ok(columns)
}

fn added(mut sums: Vec<Column>, more: Vec<Column>) -> Vec<Column> {
    sums.iter_mut().zip(more).for_each(|(sum, more)| sum.add(more.value, more.count, more.bound));
    sums
}

/// What all the shards are made from.
struct Layout<'l, 'c> {
    valued: ValuedRows<'l>,
    contains: &'l [u32],
    /// By item, or [`NONE`].
    column_of: Vec<u32>,
    columns: usize,
    /// The most items that may follow that of a column.
    room: usize,
    control: &'c Control,
}

impl<'c> Layout<'_, 'c> {
    fn shard(&self, range: Range<usize>) -> Result<Shard<'c>> {
        let mut claim = self.control.claim::<usize>(self.columns)?;
        let mut rows = self.control.kernel.run(
            #[inline(always)]
            || self.rows(range, &mut claim),
        )?;
        let mut bounds: Vec<i64> = claim.zeroed(self.columns)?;
        rows.add_bounds(self.room, self.columns, |column, bound| bounds[column] += bound);

        let Rows { rows: lines, cells, .. } = &rows;
        let followed = |row: usize| lines[row].cells().start..lines[row].cells().end - 1;
        let entries = |row: usize| followed(row).map(move |cell| (cells[cell] as usize, (row as u32, cell as u32)));
        let mut places = claim.zeroed((0..lines.len()).map(|row| followed(row).len()).sum())?;
        let starts = sort_into_bins(lines.len(), entries, self.columns, &mut places, self.control)?;
        Ok(Shard { rows, places, starts, bounds, _claim: claim })
    }

    #[inline(always)]
    fn rows(&self, range: Range<usize>, claim: &mut Claim) -> Result<Rows> {
        let offsets = &self.valued.data.rows().offsets;
        let cells = offsets[range.end] - offsets[range.start] + SPARE_CELLS;
        let mut rows = Rows { rows: Vec::new(), cells: claim.zeroed(cells)?, values: claim.zeroed(cells)? };
        let (mut buckets, mut scratch) = (Vec::new(), self.control.empty_claim());
        let mut value_of: Vec<i64> = scratch.zeroed(self.columns + 1)?;
        claim.reserve(&mut rows.rows, range.len())?;
        let mut writer = RowWriter::new(&mut rows, range.len(), &mut buckets, &mut scratch)?;
        for row in range {
            self.control.check()?;
            let Some(value) = self.valued.value_in(row, self.contains) else { continue };
            let (start, count) = (writer.start, self.valued.data.frequency(row));
            let (mut end, mut hash) = (start, 0_u32);
            // A dropped cell is overwritten by the next, and its value goes to a spare place, which spares a branch.
            for (item, value) in self.valued.lines(row) {
                let column = self.column_of[item as usize];
                (writer.cells[end], value_of[self.columns.min(column as usize)]) = (column, value * count as i64);
                end += usize::from(column != NONE);
            }
            sort_short(&mut writer.cells[start..], end - start);
            for (&column, value) in writer.cells[start..end].iter().zip(&mut writer.values[start..end]) {
                *value = value_of[column as usize];
                hash = hash.wrapping_add(scrambled(column));
            }
            writer.close(end, hash, value, count);
        }
        Ok(rows)
    }
}
