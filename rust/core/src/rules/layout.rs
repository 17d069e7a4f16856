//! Sorting the rules and writing their columns, in parallel.

use std::borrow::Cow;

use rayon::prelude::*;

use super::{LONG, Part, Rules, Split, confidence};
use crate::bitmap::prefetch_range;
use crate::lists::{offsets_of, split_into};
use crate::sort::{sort_into_bins, sort_keyed};
use crate::{Claim, Control, Itemsets, Lists, Result};

const BLOCK: usize = 1 << 13;
/// The rules whose ids are written at a time, and are still in the cache when they are named.
const RUN: usize = 1 << 9;
/// The ids in one vector.
const LANES: usize = 16;
const BANDS: usize = 1 << 11;

/// For the antecedents and then the consequents: where each starts and ends among the items of that side.
type Offsets = [Vec<usize>; 2];

#[derive(Clone, Copy)]
pub enum Side {
    Antecedent,
    Consequent,
}

/// Rules in their final order, whose columns are yet to be written out.
pub struct Generated<'a> {
    splits: Vec<Split>,
    itemsets: &'a Itemsets<'a>,
    /// Holds the consequents that are given by position.
    long: Cow<'a, Itemsets<'a>>,
    item_counts: &'a [u64],
    claim: Claim<'a>,
    control: &'a Control,
}

impl<'a> Generated<'a> {
    /// Sorts the splits of all `parts` by confidence, which is at least `least`. Those that tie keep their order.
    ///
    /// They are first dealt into narrow bands of confidence, each of which is then sorted within the cache.
    pub(super) fn new(
        parts: Vec<Part>,
        least: f64,
        itemsets: &'a Itemsets<'a>,
        long: Cow<'a, Itemsets<'a>>,
        item_counts: &'a [u64],
        control: &'a Control,
    ) -> Result<Self> {
        let counts = &itemsets.counts[..];
        let confidence_of = |split: &Split| confidence(counts[split.itemset as usize], split.antecedent_count);
        let len: usize = parts.iter().map(|part| part.splits.len()).sum();
        let bands = (len / 256).clamp(2, BANDS);
        // A little over, so that despite rounding the many rules of confidence 1 have the first band alone.
        let scale = (bands as f64 - 0.999) / (1.0 - least).max(f64::EPSILON);
        let band_of = |split| (bands - 1).saturating_sub(((confidence_of(split) - least) * scale) as u32 as usize);

        let mut claim = control.claim::<Split>(len)?;
        if let Cow::Owned(long) = &long {
            claim.add::<u8>(long.lists.bytes() + size_of_val(&*long.counts))?;
        }
        let mut splits: Vec<Split> = rayon::iter::repeat_n(Split::default(), len).with_min_len(BLOCK).collect();
        let banded = |part: usize| parts[part].splits.iter().map(|split| (band_of(split), *split));
        let offsets = sort_into_bins(parts.len(), banded, bands, &mut splits, control)?;
        drop(parts);

        // Positive doubles sort as their bits do.
        let key = |split: &Split| !confidence_of(split).to_bits();
        split_into(&mut splits, offsets.windows(2).map(|ends| ends[1] - ends[0]))
            .into_par_iter()
            .with_max_len(16)
            .filter(|band| !band.is_sorted_by_key(key))
            .try_for_each(|band| {
                let _claim = control.claim::<(u64, Split)>(band.len())?;
                let mut keyed: Vec<(u64, Split)> = band.iter().map(|split| (key(split), *split)).collect();
                sort_keyed(&mut keyed, control)?;
                band.iter_mut().zip(keyed).for_each(|(cell, (_, split))| *cell = split);
                Ok(())
            })?;
        Ok(Self { splits, itemsets, long, item_counts, claim, control })
    }

    pub fn into_rules(mut self) -> Result<Rules> {
        let ([left, right], [counts, antecedent_counts, consequent_counts]) = self.offsets_and_counts()?;
        let mut lists = |side, offsets: Vec<_>| self.items(side, &offsets, |id| id).map(|ids| Lists::new(offsets, ids));
        let (antecedents, consequents) = (lists(Side::Antecedent, left)?, lists(Side::Consequent, right)?);
        Ok(Rules { antecedents, consequents, counts, antecedent_counts, consequent_counts })
    }

    /// The offsets, and the counts of the whole rules, of their antecedents and of their consequents.
    pub fn offsets_and_counts(&mut self) -> Result<(Offsets, [Vec<u64>; 3])> {
        let len = self.splits.len();
        let mut offsets: Offsets = [self.claim.zeroed(len + 1)?, self.claim.zeroed(len + 1)?];
        let mut counts = [self.claim.zeroed(len)?, self.claim.zeroed(len)?, self.claim.zeroed(len)?];
        let [lefts, rights] = offsets.each_mut().map(|column| column[1..].par_chunks_mut(BLOCK));
        let [wholes, antecedents, consequents] = counts.each_mut().map(|column| column.par_chunks_mut(BLOCK));
        let blocks = (self.splits.par_chunks(BLOCK), lefts, rights, wholes, antecedents, consequents).into_par_iter();
        let lengths = blocks.map(|(splits, lefts, rights, wholes, antecedents, consequents)| {
            let (bounds, whole_counts) = (&self.itemsets.lists.offsets[..], &self.itemsets.counts[..]);
            let (mut left, mut right) = (0, 0);
            for (rule, split) in splits.iter().enumerate() {
                let (size, count) = match split.consequent.checked_sub(LONG) {
                    Some(long) => (self.long.lists.get(long as usize).len(), self.long.counts[long as usize]),
                    None => (1, self.item_counts[split.consequent as usize]),
                };
                let itemset = split.itemset as usize;
                (left, right) = (left + bounds[itemset + 1] - bounds[itemset] - size, right + size);
                (lefts[rule], rights[rule]) = (left, right);
                (wholes[rule], antecedents[rule], consequents[rule]) =
                    (whole_counts[itemset], split.antecedent_count, count);
            }
            self.control.check().map(|()| [left, right])
        });
        let lengths: Vec<[usize; 2]> = lengths.collect::<Result<_>>()?;
        // So far each block has counted from its own start.
        offsets.par_iter_mut().enumerate().for_each(|(side, offsets)| {
            let blocks = offsets[1..].par_chunks_mut(BLOCK).zip(offsets_of(lengths.iter().map(|both| both[side])));
            blocks.for_each(|(ends, start)| ends.iter_mut().for_each(|end| *end += start));
        });
        Ok((offsets, counts))
    }

    /// The items of the side with these `offsets`, end to end, each as `name` gives it.
    pub fn items<T>(&mut self, side: Side, offsets: &[usize], name: impl Fn(u32) -> T + Sync) -> Result<Vec<T>>
    where
        T: Copy + Default + Send,
    {
        let len = self.splits.len();
        let mut items = self.claim.zeroed(offsets[len])?;
        let lengths = (0..len).step_by(RUN).map(|first| offsets[len.min(first + RUN)] - offsets[first]);
        let runs = self.splits.par_chunks(RUN).zip(split_into(&mut items, lengths)).with_min_len(BLOCK / RUN);
        runs.try_for_each_init(Vec::new, |ids, (splits, cells)| {
            ids.resize(ids.len().max(cells.len() + LANES), 0);
            self.write_ids(side, splits, ids);
            cells.iter_mut().zip(&*ids).for_each(|(cell, &id)| *cell = name(id));
            self.control.check()
        })?;
        Ok(items)
    }

    /// Writes one side of `splits`, end to end. `ids` has [`LANES`] cells to spare.
    fn write_ids(&self, side: Side, splits: &[Split], ids: &mut [u32]) {
        let (itemsets, long) = (self.itemsets.lists.borrowed(), self.long.lists.borrowed());
        self.control.kernel.run(
            #[inline(always)]
            || {
                // Sorted rules come from all over the itemsets.
                for split in splits.iter().filter(|_| matches!(side, Side::Antecedent)) {
                    let start = itemsets.offsets[split.itemset as usize];
                    prefetch_range::<2, _>(&itemsets.items, start..start + LANES);
                }
                let mut filled = 0;
                for split in splits {
                    let room = &mut ids[filled..];
                    filled += match (side, split.consequent.checked_sub(LONG)) {
                        (Side::Antecedent, None) => write_without(&itemsets, split.itemset, &[split.consequent], room),
                        (Side::Antecedent, Some(position)) => {
                            write_without(&itemsets, split.itemset, long.get(position as usize), room)
                        }
                        (Side::Consequent, Some(position)) => write_without(&long, position, &[], room),
                        (Side::Consequent, None) => {
                            room[0] = split.consequent;
                            1
                        }
                    };
                }
            },
        );
    }
}

/// Writes the list at `position` without the items of its subset `part`, and returns how many are left. Both ascend.
///
/// Lists differ in length, so a loop over one would be mispredicted. Instead a whole vector is copied, with whatever
/// follows the list, and the next list overwrites that.
#[inline(always)]
fn write_without(lists: &Lists, position: u32, part: &[u32], room: &mut [u32]) -> usize {
    let (whole, start) = (lists.get(position as usize), lists.offsets[position as usize]);
    if let Some(&window) = lists.items[start..].first_chunk::<LANES>().filter(|_| whole.len() <= LANES) {
        let mut lanes = window;
        for &item in part {
            let next: [u32; LANES] = std::array::from_fn(|lane| lanes[(lane + 1) % LANES]);
            lanes = std::array::from_fn(|lane| if lanes[lane] < item { lanes[lane] } else { next[lane] });
        }
        room[..LANES].copy_from_slice(&lanes);
    } else {
        let mut part = part.iter().peekable();
        let rest = whole.iter().filter(|item| part.next_if_eq(item).is_none());
        room.iter_mut().zip(rest).for_each(|(cell, &item)| *cell = item);
    }
    whole.len() - part.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_without_a_part_agrees_with_a_filter() {
        let mut rng = fastrand::Rng::with_seed(13);
        let lists: Lists = (0..500).map(|_| (0..rng.u32(..50)).filter(|_| rng.bool()).collect::<Vec<_>>()).collect();
        for (position, whole) in (0..).zip(lists.iter()) {
            let (part, rest): (Vec<u32>, Vec<u32>) = whole.iter().partition(|_| rng.u32(..4) == 0);
            let mut room = vec![0; rest.len() + LANES];
            let len = write_without(&lists, position, &part, &mut room);
            assert_eq!(room[..len], rest);
        }
    }
}
