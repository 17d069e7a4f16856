//! Sorting the rules and writing their columns, in parallel.

use std::borrow::Cow;

use rayon::prelude::*;

use super::{LONG, Part, Rules, Split, confidence};
use crate::lists::{offsets_of, split_into};
use crate::sort::{sort_into_bins, sort_keyed};
use crate::{Claim, Control, Itemsets, Lists, Result};

const BLOCK: usize = 1 << 13;
const BANDS: usize = 1 << 11;

#[derive(Clone, Copy)]
pub enum Side {
    Antecedent,
    Consequent,
}

/// Rules in their final order, whose columns are yet to be written out.
pub struct Generated<'a> {
    splits: Vec<Split>,
    itemsets: &'a Itemsets<'a>,
    /// Holds the consequents of several items.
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
        let mut lists = |side| {
            let offsets = self.offsets(side)?;
            self.items(side, &offsets, |id| id).map(|items| Lists::new(offsets, items))
        };
        let (antecedents, consequents) = (lists(Side::Antecedent)?, lists(Side::Consequent)?);
        let [counts, antecedent_counts, consequent_counts] = self.counts()?;
        Ok(Rules { antecedents, consequents, counts, antecedent_counts, consequent_counts })
    }

    /// The counts of the whole rules, of their antecedents and of their consequents.
    pub fn counts(&mut self) -> Result<[Vec<u64>; 3]> {
        let len = self.splits.len();
        let mut columns = [self.claim.zeroed(len)?, self.claim.zeroed(len)?, self.claim.zeroed(len)?];
        let [wholes, antecedents, consequents] = columns.each_mut().map(|column| column.par_chunks_mut(BLOCK));
        let (counts, long_counts) = (&self.itemsets.counts[..], &self.long.counts[..]);
        (self.splits.par_chunks(BLOCK), wholes, antecedents, consequents).into_par_iter().try_for_each(
            |(splits, wholes, antecedents, consequents)| {
                for (rule, split) in splits.iter().enumerate() {
                    wholes[rule] = counts[split.itemset as usize];
                    antecedents[rule] = split.antecedent_count;
                    consequents[rule] = match split.consequent.checked_sub(LONG) {
                        Some(position) => long_counts[position as usize],
                        None => self.item_counts[split.consequent as usize],
                    };
                }
                self.control.check()
            },
        )?;
        Ok(columns)
    }

    /// Where one side of each rule starts and ends among the items of that side.
    pub fn offsets(&mut self, side: Side) -> Result<Vec<usize>> {
        let mut offsets: Vec<usize> = self.claim.zeroed(self.splits.len() + 1)?;
        let (itemsets, long) = (&self.itemsets.lists, &self.long.lists);
        let end_within_block = |(ends, splits): (&mut [usize], &[Split])| {
            let mut filled = 0;
            for (end, split) in ends.iter_mut().zip(splits) {
                filled += match side {
                    Side::Antecedent => itemsets.get(split.itemset as usize).len() - split.consequent(long).len(),
                    Side::Consequent => split.consequent(long).len(),
                };
                *end = filled;
            }
            self.control.check().map(|()| filled)
        };
        let blocks = offsets[1..].par_chunks_mut(BLOCK).zip(self.splits.par_chunks(BLOCK));
        let lengths: Vec<usize> = blocks.map(end_within_block).collect::<Result<_>>()?;
        let blocks = offsets[1..].par_chunks_mut(BLOCK).zip(offsets_of(lengths));
        blocks.for_each(|(ends, start)| ends.iter_mut().for_each(|end| *end += start));
        Ok(offsets)
    }

    /// The items of the side with these `offsets`, end to end, each as `name` gives it.
    pub fn items<T>(&mut self, side: Side, offsets: &[usize], name: impl Fn(u32) -> T + Sync) -> Result<Vec<T>>
    where
        T: Copy + Default + Send,
    {
        let len = self.splits.len();
        let mut items = self.claim.zeroed(offsets[len])?;
        let lengths = (0..len).step_by(BLOCK).map(|first| offsets[len.min(first + BLOCK)] - offsets[first]);
        let (itemsets, long) = (&self.itemsets.lists, &self.long.lists);
        self.splits.par_chunks(BLOCK).zip(split_into(&mut items, lengths)).try_for_each(|(splits, mut cells)| {
            let mut next_row = |size: usize| cells.split_off_mut(..size).expect("the offsets made room");
            for split in splits {
                let consequent = split.consequent(long);
                match side {
                    Side::Antecedent => {
                        let whole = itemsets.get(split.itemset as usize);
                        write_difference(whole, consequent, &name, next_row(whole.len() - consequent.len()));
                    }
                    Side::Consequent => {
                        next_row(consequent.len()).iter_mut().zip(consequent).for_each(|(cell, &id)| *cell = name(id));
                    }
                }
            }
            self.control.check()
        })?;
        Ok(items)
    }
}

/// Fills `cells` with the items of `whole` that are not in `part`, without a branch on any. Both ascend.
#[inline(always)]
fn write_difference<T>(whole: &[u32], part: &[u32], name: impl Fn(u32) -> T, cells: &mut [T]) {
    if let &[item] = part {
        for (cell, next) in cells.iter_mut().zip(whole.windows(2)) {
            *cell = name(next[usize::from(next[0] >= item)]);
        }
        return;
    }
    // An item of `part` is written too, and then overwritten by the next.
    let (mut filled, mut skipped) = (0, 0);
    while filled < cells.len() {
        let item = whole[filled + skipped];
        cells[filled] = name(item);
        let is_in_part = part.get(skipped) == Some(&item);
        skipped += usize::from(is_in_part);
        filled += usize::from(!is_in_part);
    }
}
