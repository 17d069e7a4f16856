//! The data by item: the rows that hold each, as a list and, for common items, as a bitmap too.

use super::Transactions;
use crate::bitmap::{Kernel, and_count, digits};
use crate::{Control, Lists, Result};

/// An item gets a bitmap if one row in this many holds it; that at most doubles its list's bytes.
const DENSE: usize = 64;

#[derive(Debug)]
pub(crate) struct Index {
    rows: Lists<'static>,
    /// Empty for rare items.
    bitmaps: Vec<Box<[u64]>>,
}

impl Index {
    pub fn new(data: &Transactions, control: &Control) -> Result<Self> {
        let (rows, items) = (data.rows(), data.item_counts().len());
        let mut offsets = vec![0; items + 1];
        for block in rows.items.chunks(1 << 16) {
            control.check()?;
            block.iter().for_each(|&item| offsets[item as usize + 1] += 1);
        }
        (0..items).for_each(|item| offsets[item + 1] += offsets[item]);

        let mut claim = control.empty_claim();
        let (mut holders, mut next) = (claim.zeroed(rows.items.len())?, offsets.clone());
        for (row, items) in rows.iter().enumerate() {
            control.check()?;
            for &item in items {
                holders[next[item as usize]] = row as u32;
                next[item as usize] += 1;
            }
        }
        let holders = Lists::new(offsets, holders);

        let mut bitmaps = vec![Box::default(); items];
        for (bitmap, list) in
            bitmaps.iter_mut().zip(holders.iter()).filter(|(_, list)| list.len() * DENSE >= rows.len())
        {
            control.check()?;
            *bitmap = claim.zeroed::<u64>(rows.len().div_ceil(64))?.into_boxed_slice();
            list.iter().for_each(|&row| bitmap[row as usize / 64] |= 1 << (row % 64));
        }
        Ok(Self { rows: holders, bitmaps })
    }

    pub fn rows(&self, item: u32) -> &[u32] {
        self.rows.get(item as usize)
    }

    pub fn bitmap(&self, item: u32) -> Option<&[u64]> {
        Some(&*self.bitmaps[item as usize]).filter(|bitmap| !bitmap.is_empty())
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

    /// The count of one itemset, for when there is no batch to share work with.
    pub fn count(&self, data: &Transactions, itemset: &[u32], kernel: Kernel) -> u64 {
        let Some(rarest) = self.rarest(itemset.iter().copied()) else { return data.total() };
        let Some(bitmap) = self.bitmap(rarest) else {
            let holds_all = |&&row: &&u32| itemset.iter().all(|&item| item == rarest || self.holds(data, row, item));
            return self.rows(rarest).iter().filter(holds_all).map(|&row| data.frequency(row as usize)).sum();
        };
        let mut rows = bitmap.to_vec();
        kernel.run(
            #[inline(always)]
            || {
                for &item in itemset.iter().filter(|&&item| item != rarest) {
                    rows.iter_mut().zip(&self.bitmaps[item as usize]).for_each(|(rows, word)| *rows &= word);
                }
                if !data.is_weighted() {
                    return and_count(&rows, &rows, &[]);
                }
                let positions =
                    rows.iter().enumerate().flat_map(|(word, &rows)| digits(rows).map(move |bit| 64 * word + bit));
                positions.map(|row| data.frequency(row)).sum()
            },
        )
    }

    /// The first row that holds all of `items` and does not hold `without`.
    pub fn first_row(
        &self,
        data: &Transactions,
        items: impl Iterator<Item = u32> + Clone,
        without: Option<u32>,
    ) -> Option<u32> {
        let holds = |row: u32, item: u32| self.holds(data, row, item);
        let lacks = |&row: &u32| without.is_none_or(|item| !holds(row, item));
        let Some(rarest) = self.rarest(items.clone()) else { return (0..data.rows().len() as u32).find(lacks) };
        let Some(bitmap) = self.bitmap(rarest) else {
            return self
                .rows(rarest)
                .iter()
                .copied()
                .filter(|&row| items.clone().all(|item| holds(row, item)))
                .find(lacks);
        };
        let unwanted = without.and_then(|item| self.bitmap(item));
        (0..bitmap.len()).find_map(|word| {
            let allowed = unwanted.map_or(!0, |bitmap| !bitmap[word]);
            let rows = items.clone().fold(allowed, |rows, item| rows & self.bitmaps[item as usize][word]);
            digits(rows).map(|bit| (64 * word + bit) as u32).find(lacks)
        })
    }
}
