//! Counting a batch of itemsets in transactions held in memory.
//!
//! The itemsets are grouped by their rarest item. A group needs only that item's rows, so its other
//! items get short bitmaps over just those, unless the index's full-length ones are cheaper.
//! Neighbours in a group share the intersection of their common prefix.

use rayon::prelude::*;

use super::{Counter, Neighbours, Projection};
use crate::bitmap::and_count;
use crate::data::{Index, MAX_LINES, Transactions, check_capacity};
use crate::sort::sort_by;
use crate::{Control, Itemsets, Lists, Result};

/// The most itemsets that one task counts.
const TASK: usize = 1 << 15;
/// The words of bitmap that a task works on at a time, so that they stay in cache.
const TILE_WORDS: usize = 1 << 19;

impl Counter for Transactions {
    fn total(&self) -> u64 {
        self.total()
    }

    fn item_counts(&self) -> &[u64] {
        self.item_counts()
    }

    fn count(&self, itemsets: &Lists, control: &Control) -> Result<Vec<u64>> {
        check_capacity("itemsets in one batch", itemsets.len() as u128, MAX_LINES)?;
        let _claim = control.claim::<[u64; 3]>(itemsets.len())?;
        let trivial = |itemset: &[u32]| itemset.first().map_or(self.total(), |&item| self.item_counts()[item as usize]);
        let mut counts: Vec<u64> = itemsets.par_iter().with_min_len(TASK).map(trivial).collect();
        if itemsets.iter().all(|itemset| itemset.len() <= 1) {
            return Ok(counts);
        }
        let index = self.index(control)?;
        // Each entry is a rarest item above a position in the batch.
        let entry = |(position, itemset): (usize, &[u32])| {
            let rarest = index.rarest(itemset.iter().copied()).filter(|_| itemset.len() > 1)?;
            Some(u64::from(rarest) << 32 | position as u64)
        };
        let mut entries: Vec<u64> = itemsets.par_iter().enumerate().with_min_len(TASK).filter_map(entry).collect();
        sort_by(&mut entries, &u64::cmp, control)?;

        let tasks: Vec<&[u64]> =
            entries.chunk_by(|a, b| a >> 32 == b >> 32).flat_map(|group| group.chunks(TASK)).collect();
        control.begin_steps(tasks.len());
        let count_task = |slot_of: &mut Vec<u32>, entries: &&[u64]| {
            let members = entries.iter().map(|&entry| itemsets.get(entry as u32 as usize));
            let counts = Group::new((entries[0] >> 32) as u32, members, slot_of).count(self, index, control);
            counts.inspect(|_| control.finish_steps(1))
        };
        let found: Vec<Vec<u64>> =
            tasks.par_iter().map_init(|| vec![0; self.item_counts().len()], count_task).collect::<Result<_>>()?;
        entries.iter().zip(found.iter().flatten()).for_each(|(&entry, &count)| counts[entry as u32 as usize] = count);
        Ok(counts)
    }

    fn frequent_pairs(&self, items: &[u32], min_count: u64, control: &Control) -> Result<Itemsets<'static>> {
        let index = self.index(control)?;
        let pairs_from = |neighbours: &mut Neighbours, &first: &u32| {
            neighbours.count(self, index.rows(first), control)?;
            let is_frequent = |&second: &u32| {
                second > first && neighbours.of(second) >= min_count && items.binary_search(&second).is_ok()
            };
            let mut seconds: Vec<u32> = neighbours.items().iter().copied().filter(is_frequent).collect();
            seconds.sort_unstable();
            let counts = seconds.iter().map(|&second| neighbours.of(second)).collect();
            Ok(Itemsets { lists: seconds.iter().map(|&second| [first, second]).collect(), counts })
        };
        let parts: Vec<Itemsets> = items
            .par_iter()
            .map_init(|| Neighbours::new(self.item_counts().len()), pairs_from)
            .collect::<Result<_>>()?;
        Itemsets::concat(&parts, &mut control.empty_claim())
    }
}

/// Itemsets with one rarest item, the pivot.
struct Group<'s> {
    /// The items by slot. Slot 0 is the pivot's.
    items: Vec<u32>,
    /// By id; 0 for the pivot and for items outside the group, and all 0 again after it.
    slot_of: &'s mut [u32],
    /// The slots of each itemset but for the pivot's, or just the pivot's if it has no other.
    members: Lists<'static>,
}

impl<'s> Group<'s> {
    fn new<'a>(pivot: u32, itemsets: impl Iterator<Item = &'a [u32]>, slot_of: &'s mut [u32]) -> Self {
        let (mut items, mut members) = (vec![pivot], Lists::default());
        for itemset in itemsets {
            let only_pivot = itemset.iter().all(|&item| item == pivot).then_some(0);
            let slot = |&item: &u32| {
                if slot_of[item as usize] == 0 {
                    slot_of[item as usize] = items.len() as u32;
                    items.push(item);
                }
                slot_of[item as usize]
            };
            members.push(itemset.iter().filter(|&&item| item != pivot).map(slot).chain(only_pivot));
        }
        Self { items, slot_of, members }
    }

    fn count(&self, data: &Transactions, index: &Index, control: &Control) -> Result<Vec<u64>> {
        let (rows, all_rows) = (index.rows(self.items[0]), data.rows().len());
        let tile = (TILE_WORDS / self.items.len()).clamp(1, 1 << 10);
        let mut counts = vec![0; self.members.len()];

        let scanning = rows.len() * (8 + data.rows().items.len() / all_rows.max(1));
        let longer_bitmaps = self.members.len() * (all_rows - rows.len()) / 128;
        let full: Option<Vec<&[u64]>> = self.items.iter().map(|&item| index.bitmap(item)).collect();
        if let Some(full) =
            full.filter(|_| !data.is_weighted() && index.is_dense(self.items[0]) && longer_bitmaps < scanning)
        {
            for start in (0..full[0].len()).step_by(tile) {
                let columns: Vec<&[u64]> =
                    full.iter().map(|bitmap| &bitmap[start..bitmap.len().min(start + tile)]).collect();
                self.add_counts(&columns, &[], &mut counts, control)?;
            }
            return Ok(counts);
        }
        for rows in rows.chunks(64 * tile) {
            let table = Projection::new(data, rows, self.slot_of, self.items.len(), control)?;
            let columns: Vec<&[u64]> = (0..self.items.len()).map(|slot| table.column(slot)).collect();
            self.add_counts(&columns, &table.shifts, &mut counts, control)?;
        }
        Ok(counts)
    }

    /// Adds each member's count within one tile of rows, given as a bitmap for each slot.
    fn add_counts(&self, columns: &[&[u64]], shifts: &[u64], counts: &mut [u64], control: &Control) -> Result<()> {
        let words = columns[0].len();
        // Level `d` holds the rows of the pivot and the first `d` slots of `previous`.
        let mut levels = columns[0].to_vec();
        let mut previous: &[u32] = &[];
        control.kernel.run(
            #[inline(always)]
            || {
                for (member, count) in self.members.iter().zip(counts) {
                    control.check()?;
                    let (&last, prefix) = member.split_last().expect("a member has a slot");
                    let shared = prefix.iter().zip(previous).take_while(|(a, b)| a == b).count();
                    levels.resize(levels.len().max(member.len() * words), 0);
                    for (depth, &slot) in prefix.iter().enumerate().skip(shared) {
                        let (above, below) = levels[depth * words..].split_at_mut(words);
                        below
                            .iter_mut()
                            .zip(above.iter().zip(columns[slot as usize]))
                            .for_each(|(both, (a, b))| *both = a & b);
                    }
                    *count += and_count(&levels[prefix.len() * words..][..words], columns[last as usize], shifts);
                    previous = prefix;
                }
                Ok(())
            },
        )
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        self.items.iter().for_each(|&item| self.slot_of[item as usize] = 0);
    }
}
