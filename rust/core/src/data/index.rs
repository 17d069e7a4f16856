//! The data by item: the rows that hold each, as a list and, for common items, as a bitmap too.

use std::borrow::Cow;
use std::cmp::Reverse;

use rayon::prelude::*;

use super::Transactions;
use crate::bitmap::{digits, ones_within};
use crate::sort::sort_into_bins;
use crate::{Control, Held, Lists, Result};

/// An item gets a bitmap if one row in this many holds it; that at most doubles its list's bytes.
const DENSE: usize = 64;
/// So do the next commonest, down to one row in this many, while they take no more than [`SPARE_BYTES`]
/// or a sixteenth of the budget.
const SPARSE: usize = 512;
const SPARE_BYTES: u64 = 8 << 20;
/// Bitmaps are padded to blocks of this many words, which are searched a block at a time.
const BLOCK: usize = 8;
pub(crate) type BitmapBlock = [u64; BLOCK];

#[derive(Debug)]
pub(crate) struct Index {
    rows: Lists<'static>,
    /// Empty for rare items.
    bitmaps: Vec<Box<[u64]>>,
    /// By row, the [`signature`] of its items, which rules out most rows without a look at them.
    signatures: Vec<u64>,
    _held: Held,
}

/// A bit for each item, shared with many others.
#[inline]
fn signature(items: impl Iterator<Item = u32>) -> u64 {
    items.fold(0, |signature, item| signature | 1 << (item.wrapping_mul(0x9E37_79B9) >> 26))
}

/// The part of an ascending list from `least` on, which is likely to start soon.
#[inline]
pub(crate) fn skip_below(mut list: &[u32], least: u32) -> &[u32] {
    const NEAR: usize = 32;
    let mut step = NEAR;
    while list.get(step).is_some_and(|&ahead| ahead < least) {
        list = &list[step..];
        step *= 2;
    }
    let below = match list.first_chunk::<NEAR>().filter(|_| step == NEAR) {
        // Counted without a branch, since where it ends cannot be predicted.
        Some(near) => near.iter().map(|&one| u32::from(one < least)).sum::<u32>() as usize,
        None => list[..step.min(list.len())].partition_point(|&one| one < least),
    };
    &list[below..]
}

impl Index {
    pub fn new(data: &Transactions, control: &Control) -> Result<Self> {
        let (rows, items) = (data.rows(), data.item_counts().len());
        let mut claim = control.empty_claim();
        let mut holders = claim.zeroed(rows.items.len())?;
        let occurrences = |row: usize| rows.get(row).iter().map(move |&item| (item as usize, row as u32));
        let holders = Lists::new(sort_into_bins(rows.len(), occurrences, items, &mut holders, control)?, holders);
        claim.add::<u64>(rows.len())?;
        let signatures = rows.par_iter().with_min_len(1 << 12).map(|row| signature(row.iter().copied())).collect();

        let words = rows.len().div_ceil(64).next_multiple_of(BLOCK);
        let mut sizes: Vec<usize> =
            holders.iter().map(<[u32]>::len).filter(|size| size * SPARSE >= rows.len()).collect();
        sizes.sort_unstable_by_key(|&size| Reverse(size));
        let spare_words = SPARE_BYTES.min(control.available() / 16) as usize / size_of::<u64>();
        let too_rare = sizes.get(spare_words / words.max(1)).map_or(rows.len() / SPARSE, |&size| size);
        let gets_bitmap = |list: &[u32]| list.len() > too_rare.min(rows.len() / DENSE);
        claim.add::<u64>(words * holders.iter().filter(|list| gets_bitmap(list)).count())?;
        let bitmap_of = |list: &[u32]| {
            let mut bitmap = Vec::new();
            if gets_bitmap(list) && control.check().is_ok() {
                bitmap = vec![0; words];
                list.iter().for_each(|&row| bitmap[row as usize / 64] |= 1 << (row % 64));
            }
            bitmap.into_boxed_slice()
        };
        let bitmaps = holders.par_iter().map(bitmap_of).collect();
        control.check()?;
        Ok(Self { rows: holders, bitmaps, signatures, _held: claim.into_held() })
    }

    pub fn rows(&self, item: u32) -> &[u32] {
        self.rows.get(item as usize)
    }

    pub fn bitmap(&self, item: u32) -> Option<&[u64]> {
        Some(&*self.bitmaps[item as usize]).filter(|bitmap| !bitmap.is_empty())
    }

    /// Is the item's bitmap about as short as its list, or shorter?
    pub fn is_dense(&self, item: u32) -> bool {
        self.rows(item).len() * DENSE > self.signatures.len()
    }

    /// The item that the fewest rows hold. If it has a bitmap, so have all the others.
    pub fn rarest(&self, items: impl Iterator<Item = u32>) -> Option<u32> {
        items.min_by_key(|&item| self.rows(item).len())
    }

    #[inline]
    fn holds(&self, data: &Transactions, row: u32, item: u32) -> bool {
        match self.bitmap(item) {
            Some(bitmap) => bitmap[row as usize / 64] >> (row % 64) & 1 == 1,
            None => data.rows().get(row as usize).binary_search(&item).is_ok(),
        }
    }

    /// The rows that hold all of `items`, taken from the list of the `rarest` of them.
    #[inline]
    fn listed_rows(
        &self,
        data: &Transactions,
        items: impl Iterator<Item = u32> + Clone,
        rarest: u32,
    ) -> impl Iterator<Item = u32> {
        let needed = signature(items.clone());
        self.rows(rarest).iter().copied().filter(move |&row| {
            self.signatures[row as usize] & needed == needed
                && items.clone().all(|item| item == rarest || self.holds(data, row, item))
        })
    }

    /// The rows that hold all of `itemset`, ascending, if its rarest item has only a list.
    pub fn few_rows(&self, itemset: &[u32]) -> Option<Cow<'_, [u32]>> {
        let rarest = self.rarest(itemset.iter().copied()).filter(|&item| self.bitmap(item).is_none())?;
        let mut rows = Cow::Borrowed(self.rows(rarest));
        for &item in itemset.iter().filter(|&&item| item != rarest) {
            let mut holders = self.rows(item);
            match self.bitmap(item) {
                Some(bitmap) => rows.to_mut().retain(|&row| bitmap[row as usize / 64] >> (row % 64) & 1 == 1),
                None => rows.to_mut().retain(|&row| {
                    holders = skip_below(holders, row);
                    holders.first() == Some(&row)
                }),
            }
        }
        Some(rows)
    }

    /// The rows that hold all of `itemset`, ascending. `marks` is any buffer.
    pub fn holders(&self, itemset: &[u32], marks: &mut Vec<u64>) -> Vec<u32> {
        if let Some(listed) = self.few_rows(itemset) {
            return listed.into_owned();
        }
        self.mark_rows(itemset, marks);
        ones_within(|word| marks[word], 0..self.signatures.len()).map(|row| row as u32).collect()
    }

    /// Makes `rows` the bitmap of the rows that hold all of `itemset`. Bits past the last row mean nothing.
    #[inline(always)]
    pub fn mark_rows(&self, itemset: &[u32], rows: &mut Vec<u64>) {
        rows.clear();
        let words = self.signatures.len().div_ceil(64);
        if let Some(listed) = self.few_rows(itemset) {
            rows.resize(words, 0);
            listed.iter().for_each(|&row| rows[row as usize / 64] |= 1 << (row % 64));
            return;
        }
        let Some((&first, others)) = itemset.split_first() else { return rows.resize(words, !0) };
        rows.extend_from_slice(&self.bitmaps[first as usize]);
        for &item in others {
            rows.iter_mut().zip(&self.bitmaps[item as usize]).for_each(|(rows, word)| *rows &= word);
        }
    }

    /// The first row that holds all of `items` and does not hold `without`.
    pub fn first_row(
        &self,
        data: &Transactions,
        items: impl Iterator<Item = u32> + Clone,
        without: Option<u32>,
    ) -> Option<u32> {
        let lacks = |&row: &u32| without.is_none_or(|item| !self.holds(data, row, item));
        let Some(rarest) = self.rarest(items.clone()) else { return (0..data.rows().len() as u32).find(lacks) };
        let Some(bitmap) = self.bitmap(rarest) else { return self.listed_rows(data, items, rarest).find(lacks) };
        let unwanted = without.and_then(|item| self.bitmap(item));
        let block_of = |bitmap: &[u64], block: usize| bitmap.as_chunks::<BLOCK>().0[block];
        (0..bitmap.len() / BLOCK).find_map(|block| {
            let allowed = unwanted.map_or([!0; BLOCK], |bitmap| block_of(bitmap, block).map(|word| !word));
            let rows = items.clone().fold(allowed, |rows, item| {
                let held = block_of(&self.bitmaps[item as usize], block);
                std::array::from_fn(|word| rows[word] & held[word])
            });
            if rows.iter().fold(0, |any, word| any | word) == 0 {
                return None;
            }
            let mut filled = (BLOCK * block..).zip(rows).filter(|(_, rows)| *rows != 0);
            filled.find_map(|(word, rows)| digits(rows).map(|bit| (64 * word + bit) as u32).find(lacks))
        })
    }
}
