//! Expanding families into itemsets, in canonical order, in parallel.
//!
//! Itemsets are written into the buckets of a [`Plan`]; then each bucket, small and in cache, is sorted
//! alone. With at most 128 items an itemset travels as a bit mask until the last step, which can
//! write anything in place of an id: most of the cost of a large result is in touching its memory.

use rayon::prelude::*;

use super::families::Families;
use super::keys::{BLOCK, Key, sort_rows};
use super::plan::{Bucket, Destinations, Plan};
use crate::bitmap::digits;
use crate::lists::{offsets_of, split_into};
use crate::search::Family;
use crate::sort::sort_by;
use crate::{Claim, Control, Itemsets, Lists, Result};

/// Up to this many items are sorted by counting, for each, the smaller ones, which spares branches.
const FEW: usize = 7;

/// Sorts each of `itemsets`, none of them empty, and puts them in canonical order.
pub fn put_in_order(itemsets: &Itemsets, control: &Control) -> Result<Itemsets<'static>> {
    let mut families = Families::new(control);
    let mut occurs = vec![false; itemsets.lists.items.iter().max().map_or(0, |&item| item as usize + 1)];
    for (base, &count) in itemsets.lists.iter().zip(&*itemsets.counts) {
        control.check()?;
        families.push(Family { count, base, optional: &[] })?;
        base.iter().for_each(|&item| occurs[item as usize] = true);
    }
    let items = (0..).zip(occurs).filter_map(|(item, occurs)| occurs.then_some(item)).collect();
    Found::new(vec![families], items, control)?.into_itemsets()
}

/// A result whose items are yet to be written out.
pub struct Found<'c> {
    buckets: Vec<Bucket>,
    rows: Rows,
    items: Vec<u32>,
    claim: Claim<'c>,
    control: &'c Control,
}

/// In a mask the first item is the highest bit, so among masks of one size the greater comes first.
enum Rows {
    Masks(Vec<u64>),
    WideMasks(Vec<u128>),
    /// These are sorted already.
    Ids(Vec<u32>),
}

impl<'c> Found<'c> {
    /// `items` lists, ascending, every item that the families hold.
    pub(super) fn new(families: Vec<Families>, items: Vec<u32>, control: &'c Control) -> Result<Self> {
        let (mut plan, mut claim) = (Plan::new(&families, control)?, control.empty_claim());
        let rows = match items.len() {
            0..=64 => Rows::Masks(place_masks(families, &mut plan, &items, &mut claim, control)?),
            65..=128 => Rows::WideMasks(place_masks(families, &mut plan, &items, &mut claim, control)?),
            _ => Rows::Ids(place_ids(families, &mut plan, &items, &mut claim, control)?),
        };
        Ok(Self { buckets: plan.buckets, rows, items, claim, control })
    }

    pub fn into_itemsets(mut self) -> Result<Itemsets<'static>> {
        let ids = match &mut self.rows {
            Rows::Ids(ids) => std::mem::take(ids),
            _ => self.take_items(|id| id)?,
        };
        let (offsets, counts) = self.offsets_and_counts()?;
        Ok(Itemsets { lists: Lists::new(offsets, ids), counts: counts.into() })
    }

    /// The items of all the itemsets, end to end, each as `name` gives it. They can be taken once.
    pub fn take_items<T: Copy + Default + Send + Sync>(&mut self, name: impl Fn(u32) -> T + Sync) -> Result<Vec<T>> {
        let mut claim = self.control.empty_claim();
        let mut cells = claim.zeroed(self.buckets.iter().map(Bucket::ids).sum())?;
        match std::mem::replace(&mut self.rows, Rows::Ids(Vec::new())) {
            Rows::Masks(masks) => self.unmask(masks, name, &mut cells),
            Rows::WideMasks(masks) => self.unmask(masks, name, &mut cells),
            Rows::Ids(ids) => cells.par_chunks_mut(BLOCK).zip(ids.par_chunks(BLOCK)).try_for_each(|(cells, ids)| {
                cells.iter_mut().zip(ids).for_each(|(cell, &id)| *cell = name(id));
                self.control.check()
            }),
        }?;
        self.claim = claim;
        Ok(cells)
    }

    /// Where each itemset starts and ends among the items, and its count.
    pub fn offsets_and_counts(mut self) -> Result<(Vec<usize>, Vec<u64>)> {
        let lengths = || self.buckets.iter().map(|bucket| bucket.rows);
        let rows: usize = lengths().sum();
        let (mut offsets, mut counts) = (self.claim.zeroed(rows + 1)?, self.claim.zeroed(rows)?);
        let starts = offsets_of(self.buckets.iter().map(Bucket::ids));
        (split_into(&mut offsets[1..], lengths()), split_into(&mut counts, lengths()), &self.buckets, starts)
            .into_par_iter()
            .try_for_each(|(ends, counts, bucket, start)| {
                ends.iter_mut().zip(1..).for_each(|(end, row)| *end = start + row * bucket.size);
                counts.fill(bucket.count);
                self.control.check()
            })?;
        Ok((offsets, counts))
    }

    fn unmask<K: Key, T>(&self, mut masks: Vec<K>, name: impl Fn(u32) -> T, cells: &mut [T]) -> Result<()>
    where
        T: Copy + Default + Send + Sync,
    {
        let (control, mut name_of) = (self.control, [T::default(); 256]);
        name_of.iter_mut().zip(self.items.iter().rev()).for_each(|(cell, &item)| *cell = name(item));
        let masks = split_into(&mut masks, self.buckets.iter().map(|bucket| bucket.rows));
        let rows = split_into(cells, self.buckets.iter().map(Bucket::ids));
        (masks, rows, &self.buckets).into_par_iter().with_max_len(16).try_for_each(|(masks, rows, bucket)| {
            sort_masks(masks, control)?;
            masks.par_chunks(BLOCK).zip(rows.par_chunks_mut(BLOCK * bucket.size)).try_for_each(|(masks, rows)| {
                control.kernel.run(
                    #[inline(always)]
                    || {
                        for (mut mask, row) in masks.iter().copied().zip(rows.chunks_exact_mut(bucket.size)) {
                            for item in row.iter_mut().rev() {
                                *item = name_of[mask.trailing_zeros() as usize];
                                mask = mask.without_lowest_bit();
                            }
                        }
                    },
                );
                control.check()
            })
        })
    }
}

/// Apart from `unmask`, so that it is not compiled again for each type of name.
fn sort_masks<K: Key>(masks: &mut [K], control: &Control) -> Result<()> {
    sort_by(masks, &|a, b| b.cmp(a), control)
}

fn place_masks<K: Key>(
    families: Vec<Families>,
    plan: &mut Plan,
    items: &[u32],
    claim: &mut Claim,
    control: &Control,
) -> Result<Vec<K>> {
    let mut bit_of = vec![K::default(); items.last().map_or(0, |&item| item as usize + 1)];
    (0..).zip(items.iter().rev()).for_each(|(position, &item)| bit_of[item as usize] = K::from(1) << position);
    let mut masks: Vec<K> = claim.zeroed(plan.buckets.iter().map(|bucket| bucket.rows).sum())?;
    let write = |family: Family, destinations: &mut Destinations<K>| {
        let mut mask = family.base.iter().fold(K::default(), |mask, &item| mask | bit_of[item as usize]);
        destinations.next(0, 1)[0] = mask;
        // In Gray-code order each member differs from the last by one item.
        let (mut chosen, mut extra) = (0_u32, 0);
        for step in 1_u32..1 << family.optional.len() {
            let changed = step.trailing_zeros();
            chosen ^= 1 << changed;
            extra = extra + 2 * (chosen >> changed & 1) as usize - 1;
            mask = mask ^ bit_of[family.optional[changed as usize] as usize];
            destinations.next(extra, 1)[0] = mask;
        }
    };
    plan.scatter(families, &mut masks, |_| 1, write, control)?;
    Ok(masks)
}

fn place_ids(
    families: Vec<Families>,
    plan: &mut Plan,
    items: &[u32],
    claim: &mut Claim,
    control: &Control,
) -> Result<Vec<u32>> {
    let mut ids = claim.zeroed(plan.buckets.iter().map(Bucket::ids).sum())?;
    plan.scatter(families, &mut ids, |size| size, write_rows, control)?;
    let bits = items.last().map_or(1, |&item| item.ilog2() + 1);
    let rows = split_into(&mut ids, plan.buckets.iter().map(Bucket::ids));
    (rows, &plan.buckets)
        .into_par_iter()
        .with_max_len(4)
        .try_for_each(|(rows, bucket)| sort_rows(rows, bucket.size, bits, control))?;
    Ok(ids)
}

/// Writes each member of `family`, sorted, into the bucket of its size.
fn write_rows(Family { base, optional, .. }: Family, destinations: &mut Destinations<u32>) {
    let largest = base.len() + optional.len();
    let mut next_row = |extra: usize| destinations.next(extra, base.len() + extra);
    if optional.is_empty() && largest <= FEW {
        let row = next_row(0);
        return base.iter().for_each(|&item| row[base.iter().filter(|&&other| other < item).count()] = item);
    }
    if optional.is_empty() || largest > 64 {
        for chosen in 0_u64..1 << optional.len() {
            let row = next_row(chosen.count_ones() as usize);
            row.iter_mut()
                .zip(base.iter().copied().chain(digits(chosen).map(|index| optional[index])))
                .for_each(|(cell, item)| *cell = item);
            row.sort_unstable();
        }
        return;
    }
    // The items are sorted once, and a member is then a mask over them.
    let mut sorted = [0; 64];
    let mut place = |mask: u64, &item: &u32| {
        let position = base.iter().chain(optional).filter(|&&other| other < item).count();
        sorted[position] = item;
        mask | 1 << position
    };
    let (always, sometimes) = (base.iter().fold(0, &mut place), optional.iter().fold(0, &mut place));
    let mut chosen = sometimes;
    loop {
        let mut member = always | chosen;
        for cell in next_row(chosen.count_ones() as usize) {
            *cell = sorted[member.trailing_zeros() as usize % 64];
            member &= member - 1;
        }
        if chosen == 0 {
            return;
        }
        chosen = (chosen - 1) & sometimes;
    }
}
