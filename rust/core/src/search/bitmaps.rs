//! A dense table: one bitmap for each column, over the rows of a nearby ancestor.

use super::{Column, Columns};
use crate::bitmap::{Kernel, and_count, and_into, is_subset};

#[derive(Clone, Copy)]
pub(super) struct Bitmaps<'a> {
    pub columns: &'a Columns,
    /// The length of each bitmap.
    pub words: usize,
    /// The bitmaps, by slot.
    pub bits: &'a [u64],
    pub shifts: &'a [u64],
}

impl<'a> Bitmaps<'a> {
    #[inline(always)]
    pub fn column(&self, column: Column) -> &'a [u64] {
        &self.bits[column.slot as usize * self.words..][..self.words]
    }

    /// Runs `body` on this table, compiled for the kernel and, for the short bitmaps that most
    /// nodes of sparse data have, with the length as a constant.
    #[inline(always)]
    fn specialised<R>(self, kernel: Kernel, body: impl FnOnce(Self) -> R) -> R {
        kernel.run(
            #[inline(always)]
            || match (self.words, self.shifts.is_empty()) {
                (1, true) => body(Self { words: 1, shifts: &[], ..self }),
                (2, true) => body(Self { words: 2, shifts: &[], ..self }),
                (3, true) => body(Self { words: 3, shifts: &[], ..self }),
                (4, true) => body(Self { words: 4, shifts: &[], ..self }),
                (_, true) => body(Self { shifts: &[], ..self }),
                (_, false) => body(self),
            },
        )
    }

    /// Intersects `cover` with each of `columns`, and appends the frequent results to `found`, with
    /// their bitmaps in `bits` from `first_slot` on. Returns the next free slot.
    #[inline]
    #[allow(clippy::too_many_arguments)]
    pub fn intersect(
        self,
        cover: &[u64],
        columns: &[Column],
        min_count: u64,
        first_slot: usize,
        bits: &mut [u64],
        found: &mut Vec<Column>,
        kernel: Kernel,
    ) -> usize {
        if columns.is_empty() {
            return first_slot;
        }
        let start = found.len();
        found.extend_from_slice(columns);
        let room = &mut found[start..];
        let next_slot = self.specialised(
            kernel,
            #[inline(always)]
            |table| {
                let (cover, mut slot) = (&cover[..table.words], first_slot);
                for &column in columns {
                    // An infrequent result is overwritten by the next, which spares a branch.
                    let both = &mut bits[slot * table.words..][..table.words];
                    let count = and_into(both, cover, table.column(column), table.shifts);
                    room[slot - first_slot] = Column { count, item: column.item, slot: slot as u32 };
                    slot += usize::from(count >= min_count);
                }
                slot
            },
        );
        found.truncate(start + next_slot - first_slot);
        next_slot
    }

    /// Is a guard, or an earlier candidate, in every row of this candidate?
    #[inline]
    pub fn is_covered(self, branch: usize, kernel: Kernel) -> bool {
        let Columns { candidates, guards } = self.columns;
        let pivot = candidates[branch];
        self.specialised(
            kernel,
            #[inline(always)]
            |table| {
                for columns in [guards, &candidates[..branch]] {
                    for &column in columns.iter().rev() {
                        if column.count >= pivot.count && is_subset(table.column(pivot), table.column(column)) {
                            return true;
                        }
                    }
                }
                false
            },
        )
    }

    /// Is any of these columns frequent within `cover`?
    #[inline]
    pub fn any_reaches(self, cover: &[u64], columns: [&[Column]; 2], min_count: u64, kernel: Kernel) -> bool {
        self.specialised(
            kernel,
            #[inline(always)]
            |table| {
                for columns in columns {
                    for &column in columns.iter().rev() {
                        if and_count(&cover[..table.words], table.column(column), table.shifts) >= min_count {
                            return true;
                        }
                    }
                }
                false
            },
        )
    }

    /// The first index from which all the candidates are frequent together, and their count.
    /// Leaves their rows in `cover`.
    pub fn frequent_tail(self, min_count: u64, cover: &mut [u64], kernel: Kernel) -> (usize, u64) {
        let candidates = &self.columns.candidates;
        self.specialised(
            kernel,
            #[inline(always)]
            |table| {
                let (cover, mut first) = (&mut cover[..table.words], candidates.len() - 1);
                let mut count = candidates[first].count;
                cover.copy_from_slice(table.column(candidates[first]));
                while first > 0 {
                    let next = table.column(candidates[first - 1]);
                    let with_next = and_count(cover, next, table.shifts);
                    if with_next < min_count {
                        break;
                    }
                    cover.iter_mut().zip(next).for_each(|(cover, next)| *cover &= next);
                    (first, count) = (first - 1, with_next);
                }
                (first, count)
            },
        )
    }
}
