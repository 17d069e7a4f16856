//! Transactions as rows of item ids, each row ascending and without repeats.

use std::cmp::Reverse;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::{Index, NONE};
use crate::lists::split_into;
use crate::sort::sort_short;
use crate::{Control, Error, Held, Lists, Result, TopK};

/// The most rows, and the most items over all rows. Together they index with 32 bits.
pub const MAX_LINES: u64 = (1 << 31) - 1;
/// The most distinct items: a stored itemset has 28 bits for its length.
pub const MAX_ITEMS: u64 = (1 << 28) - 1;
/// The largest sum of frequencies. Up to here every count is exact as a double.
pub const MAX_TOTAL: u64 = 1 << 53;
const BLOCK: usize = 1 << 12;
/// The rows that are fetched at a time.
const FETCHED: usize = 32;

pub fn check_capacity(what: &'static str, amount: u128, limit: u64) -> Result<()> {
    if amount <= limit.into() { Ok(()) } else { Err(Error::Capacity { what, limit }) }
}

#[derive(Debug)]
pub struct Transactions {
    rows: Lists<'static>,
    /// Empty when every row occurred once.
    frequencies: Vec<u64>,
    item_counts: Vec<u64>,
    total: u64,
    index: OnceLock<Index>,
    _held: Held,
}

impl Transactions {
    /// Takes rows of ids below `items`, in any order, with repeats and [`NONE`]s.
    /// `frequencies` is empty or holds a positive number for each row.
    pub fn new(rows: Lists, items: usize, frequencies: Vec<u64>, control: &Control) -> Result<Self> {
        Self::of_rows(rows, items, frequencies, |rows| normalise(rows, control), control)
    }

    fn of_rows<'r>(
        rows: Lists<'r>,
        items: usize,
        mut frequencies: Vec<u64>,
        normalised: impl FnOnce(Lists<'r>) -> Result<Lists<'static>>,
        control: &Control,
    ) -> Result<Self> {
        check_capacity("transactions", rows.len() as u128, MAX_LINES)?;
        check_capacity("items over all transactions", rows.items.len() as u128, MAX_LINES)?;
        check_capacity("distinct items", items as u128, MAX_ITEMS)?;
        if frequencies.iter().all(|&frequency| frequency == 1) {
            frequencies = Vec::new();
        }
        let repeats: u128 = frequencies.iter().map(|&frequency| u128::from(frequency - 1)).sum();
        let total = rows.len() as u128 + repeats;
        check_capacity("transactions, frequencies included", total, MAX_TOTAL)?;

        let rows = normalised(rows)?;
        let _held = control.claim::<u8>(rows.bytes() + size_of::<u64>() * (frequencies.len() + items))?.into_held();
        let mut data =
            Self { rows, frequencies, item_counts: vec![0; items], total: total as u64, index: OnceLock::new(), _held };
        data.item_counts = data.count_items(control)?;
        Ok(data)
    }

    /// The chosen rows, less the `excluded` items. Ids stay as they are.
    pub fn select(&self, rows: &[u32], excluded: &[u32], control: &Control) -> Result<Self> {
        let frequencies = rows.iter().map_while(|&row| self.frequencies.get(row as usize).copied()).collect();
        let lists = self.project(rows, excluded, control)?;
        Self::of_rows(lists, self.item_counts.len(), frequencies, Ok, control)
    }

    /// The same as bare lists.
    pub fn project(&self, rows: &[u32], excluded: &[u32], control: &Control) -> Result<Lists<'static>> {
        let mut is_kept = vec![true; self.item_counts.len()];
        excluded.iter().for_each(|&item| is_kept[item as usize] = false);
        let kept = |items: &[u32]| items.iter().filter(|&&item| is_kept[item as usize]).count();
        let mut claim = control.empty_claim();
        let mut offsets: Vec<usize> = claim.zeroed(rows.len() + 1)?;
        offsets[1..].par_chunks_mut(BLOCK).zip(rows.par_chunks(BLOCK)).try_for_each(|(lengths, rows)| {
            if excluded.is_empty() {
                lengths.iter_mut().zip(rows).for_each(|(length, &row)| *length = self.rows.get(row as usize).len());
                return control.check();
            }
            let mut lengths = lengths.iter_mut();
            self.visit_rows(rows, control, |_, items| *lengths.next().expect("each row has a length") = kept(items))
        })?;
        (0..rows.len()).for_each(|row| offsets[row + 1] += offsets[row]);

        let mut items = claim.zeroed(offsets[rows.len()])?;
        let length_of = |start: usize| offsets[rows.len().min(start + BLOCK)] - offsets[start];
        let blocks = split_into(&mut items, (0..rows.len()).step_by(BLOCK).map(length_of));
        blocks.into_par_iter().zip(rows.par_chunks(BLOCK)).try_for_each(|(block, rows)| {
            let mut len = 0;
            self.visit_rows(rows, control, |_, items| {
                // An excluded item is overwritten by the next, which spares a branch that is hard to predict.
                for &item in items {
                    if let Some(place) = block.get_mut(len) {
                        *place = item;
                    }
                    len += usize::from(is_kept[item as usize]);
                }
            })
        })?;
        Ok(Lists::new(offsets, items))
    }

    /// Calls `visit` with each of `rows` in turn, and its items.
    ///
    /// Rows that lie far apart each miss the cache twice, for where they are and for what they hold. So several are
    /// first touched in a loop that waits for none of them, and the processor fetches them all at once.
    #[inline(always)]
    pub(crate) fn visit_rows(
        &self,
        rows: &[u32],
        control: &Control,
        mut visit: impl FnMut(usize, &[u32]),
    ) -> Result<()> {
        let mut lists: [&[u32]; FETCHED] = [&[]; FETCHED];
        for batch in rows.chunks(FETCHED) {
            control.check()?;
            lists.iter_mut().zip(batch).for_each(|(list, &row)| *list = self.rows.get(row as usize));
            let touch = |list: &[u32]| [0, list.len() / 2, list.len().wrapping_sub(1)].map(|at| list.get(at).copied());
            std::hint::black_box(
                lists.iter().flat_map(|list| touch(list)).fold(0, |sum, item| sum ^ item.unwrap_or(0)),
            );
            batch.iter().zip(lists).for_each(|(&row, items)| visit(row as usize, items));
        }
        Ok(())
    }

    /// The same rows with each id replaced by its entry in `new_ids`: an id below `items`, or [`NONE`].
    pub fn relabel(&self, new_ids: &[u32], items: usize, control: &Control) -> Result<Self> {
        control.claim::<u8>(self.rows.bytes())?;
        let ids = self.rows.items.par_iter().with_min_len(BLOCK).map(|&item| new_ids[item as usize]).collect();
        Self::new(Lists::new(self.rows.offsets.to_vec(), ids), items, self.frequencies.clone(), control)
    }

    pub fn rows(&self) -> &Lists<'static> {
        &self.rows
    }

    pub fn is_weighted(&self) -> bool {
        !self.frequencies.is_empty()
    }

    #[inline]
    pub fn frequency(&self, row: usize) -> u64 {
        self.frequencies.get(row).copied().unwrap_or(1)
    }

    /// Indexed by id. An id that no row holds has count 0.
    pub fn item_counts(&self) -> &[u64] {
        &self.item_counts
    }

    pub(crate) fn frequent_items(&self, min_count: u64) -> Vec<u32> {
        (0..).zip(&self.item_counts).filter_map(|(item, &count)| (count >= min_count).then_some(item)).collect()
    }

    pub(crate) fn items_other_than(&self, items: impl Iterator<Item = u32>) -> Vec<u32> {
        let mut is_other = vec![true; self.item_counts.len()];
        items.for_each(|item| is_other[item as usize] = false);
        (0..).zip(is_other).filter_map(|(item, is_other)| is_other.then_some(item)).collect()
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// The `n` longest rows, longest first, and in their own order where equally long.
    pub fn longest(&self, n: usize) -> Vec<u32> {
        let mut best = TopK::new(n.max(1), n);
        for (row, items) in (0..).zip(self.rows.iter()) {
            best.offer((Reverse(items.len()), row));
        }
        best.into_sorted().into_iter().take(n).map(|(_, row)| row).collect()
    }

    /// The rows that hold every item of `itemset`, ascending.
    pub fn matching(&self, itemset: &[u32], control: &Control) -> Result<Vec<u32>> {
        let holds = |&row: &u32| itemset.iter().all(|item| self.rows.get(row as usize).binary_search(item).is_ok());
        let rows = (0..self.rows.len() as u32).into_par_iter().filter(|row| control.check().is_ok() && holds(row));
        let rows = rows.collect();
        control.check().map(|()| rows)
    }

    /// The vertical form of the data, built on first use.
    pub(crate) fn index(&self, control: &Control) -> Result<&Index> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        // Built outside the lock, so that a stop, or a fork meanwhile, leaves nobody waiting.
        let index = Index::new(self, control)?;
        Ok(self.index.get_or_init(|| index))
    }

    pub(crate) fn has_index(&self) -> bool {
        self.index.get().is_some()
    }

    fn count_items(&self, control: &Control) -> Result<Vec<u64>> {
        let share = self.rows.len().div_ceil(rayon::current_num_threads()).max(BLOCK);
        let count_share = |rows: std::ops::Range<usize>| {
            let mut counts = vec![0; self.item_counts.len()];
            // Without frequencies the ends of rows do not matter, and one loop takes many rows.
            let step = if self.is_weighted() { 1 } else { BLOCK };
            for row in rows.clone().step_by(step) {
                control.check()?;
                let items = self.rows.offsets[row]..self.rows.offsets[rows.end.min(row + step)];
                let frequency = self.frequency(row);
                self.rows.items[items].iter().for_each(|&item| counts[item as usize] += frequency);
            }
            Ok(counts)
        };
        let add = |a: Vec<u64>, b: Vec<u64>| Ok(a.iter().zip(b).map(|(a, b)| a + b).collect());
        let sums = crate::lists::blocks(self.rows.len(), share).map(count_share).try_reduce_with(add);
        sums.unwrap_or_else(|| Ok(self.item_counts.clone()))
    }
}

/// Sorts each row and removes its repeats and [`NONE`]s, in place.
pub fn normalise(rows: Lists, control: &Control) -> Result<Lists<'static>> {
    let (mut offsets, mut items) = (rows.offsets.into_owned(), rows.items.into_owned());
    let rows = offsets.len() - 1;
    let starts: Vec<usize> = offsets[..rows].iter().copied().step_by(BLOCK).chain([offsets[rows]]).collect();
    let blocks = split_into(&mut items, starts.windows(2).map(|ends| ends[1] - ends[0]));
    // Each block is packed toward its own start; the gaps between blocks are closed afterwards.
    let pack = |((block, ends), &origin): ((&mut [u32], &mut [usize]), &usize)| {
        control.kernel.run(
            #[inline(always)]
            || normalise_block(block, ends, origin, control),
        )
    };
    let blocks = blocks.into_par_iter().zip(offsets[1..].par_chunks_mut(BLOCK)).zip(&starts);
    let lengths: Vec<usize> = blocks.map(pack).collect::<Result<_>>()?;

    let mut kept = 0;
    for ((ends, &start), len) in offsets[1..].chunks_mut(BLOCK).zip(&starts).zip(lengths) {
        if kept < start {
            items.copy_within(start..start + len, kept);
            ends.iter_mut().for_each(|end| *end -= start - kept);
        }
        kept += len;
    }
    items.truncate(kept);
    Ok(Lists::new(offsets, items))
}

/// Normalises the rows that have these `ends`, less `origin`, in `block`. Returns the number of items kept.
#[inline(always)]
fn normalise_block(block: &mut [u32], ends: &mut [usize], origin: usize, control: &Control) -> Result<usize> {
    let (mut start, mut kept) = (0, 0);
    for end in ends {
        control.check()?;
        let row = start..*end - origin;
        start = row.end;
        let is_distinct =
            block[row.clone()].is_sorted_by(|a, b| a < b) || sort_short(&mut block[row.start..], row.len());
        if is_distinct && block[row.clone()].last() != Some(&NONE) {
            if kept < row.start {
                block.copy_within(row.clone(), kept);
            }
            kept += row.len();
        } else {
            let mut previous = NONE;
            for position in row {
                let item = block[position];
                block[kept] = item;
                kept += usize::from(item != previous && item != NONE);
                previous = item;
            }
        }
        *end = origin + kept;
    }
    Ok(kept)
}
