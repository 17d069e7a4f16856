//! Grouping line items into rows, in parallel.
//!
//! Threads work on *bands* of consecutive rows. Lines that come in the order of their rows are in their
//! bands already, and stay where they are. Any others are first sorted into bands, each of which is then
//! small enough to be sorted within the cache.

use rayon::prelude::*;

use super::{NONE, Transactions};
use crate::lists::{blocks, split_into};
use crate::sort::sort_into_bins;
use crate::{Control, Error, Lists, Result};

/// Lines between two looks at the stop flag.
const BLOCK: usize = 1 << 16;
/// Enough bands for any number of threads, and few enough to be written to all at once.
const BANDS: usize = 256;

/// A line in its band, in six bytes: the row within the band, and the two halves of the item.
type Line = [u16; 3];

impl Transactions {
    /// Adds up the values of lines: one sum for each item of each row, end to end.
    ///
    /// A line is left out if its row or its item is [`NONE`], or if that row lacks the item. `add` gives `None` on
    /// overflow. Each sum takes its values in the order of the lines, so floats come out the same on every run.
    pub fn sum_lines<T: Copy + Default + Send + Sync>(
        &self,
        row_of: &[u32],
        items: &[u32],
        values: &[T],
        add: impl Fn(T, T) -> Option<T> + Sync,
        control: &Control,
    ) -> Result<(Vec<usize>, Vec<T>)> {
        let (rows, offsets) = (self.rows(), &self.rows().offsets);
        let mut sums = vec![T::default(); rows.items.len()];
        // Each thread takes one band of rows, and passes over the lines of the others.
        let band_rows = rows.len().div_ceil(rayon::current_num_threads()).max(1);
        let bands: Vec<_> = blocks(rows.len(), band_rows).collect();
        let parts = split_into(&mut sums, bands.iter().map(|band| offsets[band.end] - offsets[band.start]));
        (bands, parts).into_par_iter().try_for_each(|(band, sums)| {
            for (first, row_of) in (0..).step_by(BLOCK).zip(row_of.chunks(BLOCK)) {
                control.check()?;
                for (line, &row) in (first..).zip(row_of).filter(|(_, row)| band.contains(&(**row as usize))) {
                    if let Ok(place) = rows.get(row as usize).binary_search(&items[line]) {
                        let sum = &mut sums[offsets[row as usize] - offsets[band.start] + place];
                        let too_large = || Error::Capacity { what: "as the value of an item", limit: i64::MAX as u64 };
                        *sum = add(*sum, values[line]).ok_or_else(too_large)?;
                    }
                }
            }
            Ok(())
        })?;
        Ok((offsets.to_vec(), sums))
    }

    /// Groups line items into `rows` rows. A line whose row is [`NONE`] is left out.
    pub fn group_lines(row_of: &[u32], mut items: Vec<u32>, rows: usize, control: &Control) -> Result<Lists<'static>> {
        let band_bits = (rows / BANDS).max(1).ilog2().min(u16::BITS);
        let mut offsets = vec![0; rows + 1];
        let ascends = |block: std::ops::Range<usize>| row_of[block.start.saturating_sub(1)..block.end].is_sorted();
        if blocks(row_of.len(), BLOCK).all(ascends) {
            find_ends(row_of, band_bits, &mut offsets[1..], control)?;
        } else {
            sort_by_row(row_of, &mut items, band_bits, &mut offsets[1..], control)?;
        }
        items.truncate(offsets[rows]);
        Ok(Lists::new(offsets, items))
    }
}

/// Writes where each row ends in `row_of`, which ascends.
fn find_ends(row_of: &[u32], band_bits: u32, ends: &mut [usize], control: &Control) -> Result<()> {
    let first_line = |row: usize| row_of.partition_point(|&other| (other as usize) < row);
    ends.par_chunks_mut(1 << band_bits).enumerate().try_for_each(|(band, ends)| {
        let first_row = band << band_bits;
        let lines = first_line(first_row)..first_line(first_row + ends.len());
        // Each line overwrites the end that the one before it wrote, which spares a branch.
        for (&row, end) in row_of[lines.clone()].iter().zip(lines.start + 1..) {
            ends[row as usize - first_row] = end;
        }
        // A row without lines ends where the one before it does.
        let mut previous = lines.start;
        for end in ends {
            previous = previous.max(*end);
            *end = previous;
        }
        control.check()
    })
}

/// Puts `items` in the order of their rows, and writes where each row ends.
fn sort_by_row(row_of: &[u32], items: &mut [u32], band_bits: u32, ends: &mut [usize], control: &Control) -> Result<()> {
    let (mut lines, band_rows) = (vec![Line::default(); items.len()], 1 << band_bits);
    let given: Vec<_> = row_of.chunks(BLOCK).zip(items.chunks(BLOCK)).collect();
    let banded = |block: usize| {
        given[block].0.iter().zip(given[block].1).filter(|(row, _)| **row != NONE).map(|(&row, &item)| {
            let row = row as usize;
            (row >> band_bits, [(row & (band_rows - 1)) as u16, item as u16, (item >> 16) as u16])
        })
    };
    let starts = sort_into_bins(given.len(), banded, ends.len().div_ceil(band_rows), &mut lines, control)?;

    let items = split_into(items, starts.windows(2).map(|band| band[1] - band[0]));
    (ends.par_chunks_mut(band_rows), items, &starts).into_par_iter().try_for_each(|(ends, items, &start)| {
        // A counting sort. The entry of a row is its size, then where its next item goes, and so at last its end.
        let lines = &lines[start..][..items.len()];
        lines.iter().for_each(|line| ends[usize::from(line[0])] += 1);
        ends.iter_mut().fold(start, |next, end| next + std::mem::replace(end, next));
        for block in lines.chunks(BLOCK) {
            control.check()?;
            for &[row, low, high] in block {
                let next = &mut ends[usize::from(row)];
                items[*next - start] = u32::from(high) << 16 | u32::from(low);
                *next += 1;
            }
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_appending_each_line_to_its_row() {
        let mut rng = fastrand::Rng::with_seed(11);
        for (lines, rows) in [(0, 0), (4, 0), (0, 5), (30, 7), (500, 9000), (3 * BLOCK, 3000)] {
            let mut row_of: Vec<u32> = (0..lines).map(|_| rng.u32(..=rows).wrapping_sub(1)).collect();
            let items: Vec<u32> = (0..lines).map(|_| rng.u32(..)).collect();
            for sorted in [0, lines.min(BLOCK), lines] {
                row_of[..sorted].sort_unstable();
                let mut expected = vec![Vec::new(); rows as usize];
                for (&row, &item) in row_of.iter().zip(&items).filter(|(row, _)| **row != NONE) {
                    expected[row as usize].push(item);
                }
                let grouped = Transactions::group_lines(&row_of, items.clone(), rows as usize, &Control::unlimited());
                assert_eq!(grouped, Ok(expected.iter().collect()));
            }
        }
    }
}
