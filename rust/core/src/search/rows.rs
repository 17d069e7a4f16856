//! A sparse table: rows of slots, and for each candidate the places where it occurs.
//!
//! Rows are short, so a loop for each would spend its time on mispredicted branches. Instead rows
//! lie end to end, each closed by a marker (the slot after the last), and single branch-free loops
//! run over all the cells.

use std::hint::select_unpredictable as select;
use std::ops::Range;

use super::costs::{self, Shape};
use super::{Column, Columns, Kind};
use crate::bitmap::Slots;
use crate::data::Transactions;
use crate::{Claim, Control, Result};

/// In a map between slots, one that the new table does not have.
pub(super) const DROPPED: u32 = u32::MAX;
/// Rows are copied this many cells at a time, past their ends if need be.
const STRIDE: usize = 16;
/// Cells between two looks at the stop flag.
const BLOCK: usize = 1 << 20;

/// Rows end to end.
#[derive(Default)]
pub(super) struct Flat {
    /// Only the first `shape.cells` are in use.
    pub cells: Vec<u32>,
    /// One for each row, or empty.
    pub weights: Vec<u64>,
    pub shape: Shape,
    pub marker: u32,
}

impl Flat {
    /// Some `rows` of the data with each item as its slot, less those with too few candidates to matter.
    ///
    /// The data has no markers, so this needs a loop for each row anyway, and does the work of
    /// [`drop_useless_rows`](Self::drop_useless_rows) in the same pass.
    pub fn of_rows(data: &Transactions, rows: Range<usize>, slots: &[u32], columns: &Columns, kind: Kind) -> Self {
        let (offsets, items) = (&data.rows().offsets[rows.start..=rows.end], &data.rows().items[..]);
        let (marker, guards) = (columns.len() as u32, columns.guards.len() as u32);
        let mut cells = vec![0; offsets[rows.len()] - offsets[0] + rows.len()];
        let (mut weights, mut shape) = (Vec::new(), Shape::default());
        for (row, ends) in rows.zip(offsets.windows(2)) {
            let (room, mut len, mut guarding) = (&mut cells[shape.cells..], 0, 0);
            for &item in &items[ends[0]..ends[1]] {
                let slot = slots[item as usize];
                room[len] = slot;
                len += usize::from(slot != DROPPED);
                guarding += usize::from(slot < guards);
            }
            room[len] = marker;
            let is_useful = len - guarding >= costs::candidates_needed(kind);
            if data.is_weighted() && is_useful {
                weights.push(data.frequency(row));
            }
            shape.rows += usize::from(is_useful);
            shape.cells += select(is_useful, len + 1, 0);
            shape.pairs += len * (len + 1) / 2;
        }
        Self { cells, weights, shape, marker }
    }

    /// Calls `visit` with each cell and the weight of its row.
    #[inline(always)]
    fn for_each_cell(&self, control: &Control, mut visit: impl FnMut(u32, u64)) -> Result<()> {
        let mut row = 0;
        for block in self.used().chunks(BLOCK) {
            control.check()?;
            if self.weights.is_empty() {
                block.iter().for_each(|&cell| visit(cell, 1));
            } else {
                for &cell in block {
                    visit(cell, self.weights[row]);
                    row += usize::from(cell == self.marker);
                }
            }
        }
        Ok(())
    }

    fn used(&self) -> &[u32] {
        &self.cells[..self.shape.cells]
    }

    /// Drops the rows with too few candidates to matter, and measures the rest.
    fn drop_useless_rows(&mut self, guards: usize, kind: Kind, control: &Control) -> Result<()> {
        let (needed, len) = (costs::candidates_needed(kind), self.shape.cells);
        let (cells, weights, marker) = (&mut self.cells[..len], &mut self.weights[..], self.marker);
        let (mut kept, mut row_start, mut candidates, mut pairs) = (0, 0, 0, 0);
        let (mut rows_read, mut rows) = (0, 0);
        for start in (0..len).step_by(BLOCK) {
            control.check()?;
            for position in start..len.min(start + BLOCK) {
                let cell = cells[position];
                cells[kept] = cell;
                let is_end = cell == marker;
                let is_useless = is_end & (candidates < needed);
                if !weights.is_empty() {
                    weights[rows] = weights[rows_read];
                    rows_read += usize::from(is_end);
                }
                pairs += kept - row_start;
                rows += usize::from(is_end & !is_useless);
                kept = select(is_useless, row_start, kept + 1);
                row_start = select(is_end, kept, row_start);
                candidates = select(is_end, 0, candidates + usize::from(cell as usize >= guards));
            }
        }
        self.weights.truncate(rows);
        self.shape = Shape { rows, cells: kept, pairs };
        Ok(())
    }

    /// Writes a bitmap for each slot, and returns their length in words.
    pub fn write_bitmaps(
        &self,
        bits: &mut Vec<u64>,
        shifts: &mut Vec<u64>,
        claim: &mut Claim,
        control: &Control,
    ) -> Result<usize> {
        let mut slots = (!self.weights.is_empty()).then(|| Slots::new(self.weights.iter().copied()));
        let words = slots.as_ref().map_or(self.shape.rows.div_ceil(64).max(1), |slots| slots.shifts.len());
        // The marker gets a bitmap too, which spares a branch.
        let len = (self.marker as usize + 1) * words;
        claim.fit(bits, len)?;
        let bits = &mut bits[..len];
        bits.fill(0);
        let mut set = |cell: u32, position: usize| bits[cell as usize * words + position / 64] |= 1 << (position % 64);
        if let Some(slots) = &mut slots {
            for (row, &weight) in self.used().split(|&cell| cell == self.marker).zip(&self.weights) {
                control.check()?;
                slots.take(weight).for_each(|position| row.iter().for_each(|&cell| set(cell, position)));
            }
        } else {
            let mut row = 0;
            for block in self.used().chunks(BLOCK) {
                control.check()?;
                for &cell in block {
                    set(cell, row);
                    row += usize::from(cell == self.marker);
                }
            }
        }
        *shifts = slots.map(|slots| slots.shifts).unwrap_or_default();
        Ok(words)
    }
}

/// Some rows of a table. The root is cut into many shards, so that threads can build it together.
pub(super) struct Shard<'c> {
    cells: Vec<u32>,
    /// The spans of slot `s` are `starts[s]..starts[s + 1]`.
    starts: Vec<u32>,
    /// For each occurrence of a slot, the cells that its projection takes, marker included: the
    /// whole row if there are guards, and otherwise the later slots.
    spans: Vec<[u32; 2]>,
    /// One for each span, or empty.
    weights: Vec<u64>,
    _claim: Claim<'c>,
}

impl<'c> Shard<'c> {
    pub fn new(flat: &Flat, kind: Kind, control: &'c Control) -> Result<Self> {
        let (source, marker) = (flat.used(), flat.marker as usize);
        let mut claim = control.empty_claim();
        let mut starts: Vec<u32> = claim.zeroed(marker + 3)?;
        let mut row_starts = vec![0_u32; flat.shape.rows + 1];
        let mut row = 0;
        for (&cell, next) in source.iter().zip(1..) {
            starts[cell as usize + 2] += 1;
            row_starts[row + 1] = next;
            row += usize::from(cell as usize == marker);
        }
        (2..starts.len()).for_each(|slot| starts[slot] += starts[slot - 1]);

        // A counting sort by slot. For now a span holds its row's number.
        let mut spans: Vec<[u32; 2]> = claim.zeroed(source.len())?;
        let mut row = 0;
        for block in source.chunks(BLOCK) {
            control.check()?;
            for &cell in block {
                let next = &mut starts[cell as usize + 1];
                spans[*next as usize][0] = row;
                *next += 1;
                row += u32::from(cell as usize == marker);
            }
        }
        claim.add::<u64>(if flat.weights.is_empty() { 0 } else { spans.len() })?;
        let weights = spans.iter().map_while(|span| flat.weights.get(span[0] as usize).copied()).collect();

        let mut cells: Vec<u32> = claim.zeroed(source.len() + STRIDE)?;
        if kind.has_guards() {
            cells[..source.len()].copy_from_slice(source);
            spans.iter_mut().for_each(|span| *span = [row_starts[span[0] as usize], row_starts[span[0] as usize + 1]]);
        } else {
            // Writing the slots back in ascending order sorts every row.
            let mut unfilled = row_starts.clone();
            for (slot, ends) in (0..).zip(starts.windows(2)) {
                control.check()?;
                for span in &mut spans[ends[0] as usize..ends[1] as usize] {
                    let row = span[0] as usize;
                    let next = unfilled[row];
                    cells[next as usize] = slot;
                    unfilled[row] = next + 1;
                    *span = [next + 1, row_starts[row + 1]];
                }
            }
        }
        Ok(Self { cells, starts, spans, weights, _claim: claim })
    }

    fn occurrences(&self, slot: u32) -> Range<usize> {
        self.starts[slot as usize] as usize..self.starts[slot as usize + 1] as usize
    }
}

pub(super) struct RowTable<'a> {
    /// Numbered in order, guards first.
    pub columns: &'a Columns,
    pub shards: &'a [Shard<'a>],
    /// Whether the spans cover whole rows, as guards need, or just the later slots.
    pub has_whole_rows: bool,
}

/// Projects a table onto one candidate, in scratch space that is reused from node to node.
#[derive(Default)]
pub(super) struct Projector {
    flat: Flat,
    /// By slot; all zero between projections.
    counts: Vec<u64>,
    /// The slots that reached the minimum count.
    frequent: Vec<u32>,
    /// By slot: the new slot plus one, and so all zero ([`DROPPED`] plus one) between projections.
    new_slots: Vec<u32>,
}

impl Projector {
    /// Gathers the rows of `pivot`, and puts the columns that are frequent among them in `found`.
    pub fn project(
        &mut self,
        table: &RowTable,
        pivot: Column,
        min_count: u64,
        found: &mut Columns,
        claim: &mut Claim,
        control: &Control,
    ) -> Result<()> {
        let Columns { candidates, guards } = table.columns;
        let marker = table.columns.len();
        claim.fit(&mut self.counts, marker + 1)?;
        claim.fit(&mut self.frequent, marker + 2)?;
        claim.fit(&mut self.new_slots, marker + 1)?;
        self.flat.marker = marker as u32;
        control.kernel.run(
            #[inline(always)]
            || self.gather(table, pivot, claim, control),
        )?;
        // Only later slots occur unless whole rows were gathered.
        let first = if table.has_whole_rows { 0 } else { pivot.slot as usize };
        let is_dense = marker - first < 2 * self.flat.shape.cells;
        let frequent = if is_dense {
            self.count_then_scan(first, min_count, control)
        } else {
            self.count_and_note(min_count, control)
        }?;

        found.candidates.clear();
        found.guards.clear();
        for &slot in self.frequent[..frequent].iter().filter(|&&slot| slot != pivot.slot && slot != self.flat.marker) {
            let column = guards.get(slot as usize).unwrap_or_else(|| &candidates[slot as usize - guards.len()]);
            let side = if slot < pivot.slot { &mut found.guards } else { &mut found.candidates };
            side.push(Column { count: self.counts[slot as usize], ..*column });
        }
        if is_dense {
            self.counts[first..=marker].fill(0);
        } else {
            self.flat.used().iter().for_each(|&cell| self.counts[cell as usize] = 0);
        }
        Ok(())
    }

    #[inline(always)]
    fn gather(&mut self, table: &RowTable, pivot: Column, claim: &mut Claim, control: &Control) -> Result<()> {
        let spans = table.shards.iter().flat_map(|shard| &shard.spans[shard.occurrences(pivot.slot)]);
        let len: usize = spans.map(|[start, end]| (end - start) as usize).sum();
        claim.fit(&mut self.flat.cells, len + STRIDE)?;
        self.flat.weights.clear();
        self.flat.shape.cells = len;
        let (cells, mut filled) = (&mut self.flat.cells[..], 0);
        for shard in table.shards {
            control.check()?;
            let occurrences = shard.occurrences(pivot.slot);
            self.flat.weights.extend_from_slice(shard.weights.get(occurrences.clone()).unwrap_or_default());
            for &[start, end] in &shard.spans[occurrences] {
                let (start, len, mut copied) = (start as usize, (end - start) as usize, 0);
                while copied < len {
                    cells[filled + copied..][..STRIDE].copy_from_slice(&shard.cells[start + copied..][..STRIDE]);
                    copied += STRIDE;
                }
                filled += len;
            }
        }
        Ok(())
    }

    /// Counts the slots, lists those from `first` on that reach `min_count`, and returns how many do.
    fn count_then_scan(&mut self, first: usize, min_count: u64, control: &Control) -> Result<usize> {
        let (counts, frequent, mut found) = (&mut self.counts[..], &mut self.frequent[..], 0);
        self.flat.for_each_cell(control, |cell, weight| counts[cell as usize] += weight)?;
        for (slot, &count) in (first as u32..self.flat.marker).zip(&counts[first..]) {
            frequent[found] = slot;
            found += usize::from(count >= min_count);
        }
        Ok(found)
    }

    /// The same for far fewer cells than slots: each slot is noted as it reaches `min_count`.
    fn count_and_note(&mut self, min_count: u64, control: &Control) -> Result<usize> {
        let (counts, frequent, mut found) = (&mut self.counts[..], &mut self.frequent[..], 0);
        self.flat.for_each_cell(control, |cell, weight| {
            let before = counts[cell as usize];
            counts[cell as usize] = before + weight;
            if (min_count - 1).wrapping_sub(before) < weight {
                frequent[found] = cell;
                found += 1;
            }
        })?;
        Ok(found)
    }

    /// Renumbers `columns`, and cuts the gathered rows down to them.
    pub fn recode(&mut self, table: &RowTable, columns: &mut Columns, kind: Kind, control: &Control) -> Result<&Flat> {
        let (flat, new_slots) = (&mut self.flat, &mut self.new_slots[..]);
        let old_slots = &mut self.frequent[..=columns.len()];
        let slots = columns.iter().map(|column| column.slot).chain([table.columns.len() as u32]);
        for ((remembered, old), new) in old_slots.iter_mut().zip(slots).zip(1..) {
            *remembered = old;
            new_slots[old as usize] = new;
        }
        let (cells, mut kept) = (&mut flat.cells[..flat.shape.cells], 0);
        for position in 0..cells.len() {
            let slot = new_slots[cells[position] as usize].wrapping_sub(1);
            cells[kept] = slot;
            kept += usize::from(slot != DROPPED);
        }
        old_slots.iter().for_each(|&old| new_slots[old as usize] = 0);

        columns.renumber();
        (flat.shape.cells, flat.marker) = (kept, columns.len() as u32);
        flat.drop_useless_rows(columns.guards.len(), kind, control)?;
        Ok(flat)
    }
}
