//! Expanding families into itemsets, in canonical order, in parallel.
//!
//! The itemsets of one count and size form a *bucket*. The buckets' lengths are counted first, so
//! that each itemset can be written straight into its own; then each bucket, small and in cache,
//! is sorted alone. With at most 128 items an itemset travels as a bit mask until the last step.

use foldhash::HashMap;
use rayon::prelude::*;

use super::families::{Families, Run};
use super::keys::{BLOCK, Key, sort_rows};
use crate::bitmap::digits;
use crate::lists::carve;
use crate::search::Family;
use crate::sort::sort_by;
use crate::{Claim, Control, Itemsets, Lists, Result};

/// Sorts each of `itemsets`, none of them empty, and puts them in canonical order.
pub fn put_in_order(itemsets: &Itemsets, control: &Control) -> Result<Itemsets<'static>> {
    let mut families = Families::new(control);
    let mut occurs = vec![false; itemsets.lists.items.iter().max().map_or(0, |&item| item as usize + 1)];
    for (base, &count) in itemsets.lists.iter().zip(&*itemsets.counts) {
        control.check()?;
        families.push(Family { count, base, optional: &[] })?;
        base.iter().for_each(|&item| occurs[item as usize] = true);
    }
    let items: Vec<u32> = (0..).zip(occurs).filter_map(|(item, occurs)| occurs.then_some(item)).collect();
    expand_in_order(vec![families], &items, control)
}

/// `items` lists, ascending, every item that the families hold.
pub(super) fn expand_in_order(families: Vec<Families>, items: &[u32], control: &Control) -> Result<Itemsets<'static>> {
    let mut plan = Plan::new(&families, control)?;
    let ids = match items.len() {
        0..=64 => expand_as_masks::<u64>(families, &mut plan, items, control),
        65..=128 => expand_as_masks::<u128>(families, &mut plan, items, control),
        _ => expand_as_rows(families, &mut plan, items, control),
    }?;

    let mut claim = control.claim::<u32>(ids.len())?;
    let (mut offsets, mut counts) = (claim.zeroed(plan.rows() + 1)?, claim.zeroed(plan.rows())?);
    let lengths = || plan.buckets.iter().map(|bucket| bucket.rows);
    let starts: Vec<usize> =
        plan.buckets.iter().scan(0, |end, bucket| Some(std::mem::replace(end, *end + bucket.ids()))).collect();
    (carve(&mut offsets[1..], lengths()), carve(&mut counts, lengths()), &plan.buckets, starts)
        .into_par_iter()
        .try_for_each(|(ends, counts, bucket, start)| {
            ends.iter_mut().zip(1..).for_each(|(end, row)| *end = start + row * bucket.size);
            counts.fill(bucket.count);
            control.check()
        })?;
    Ok(Itemsets { lists: Lists::new(offsets, ids), counts: counts.into() })
}

#[derive(Clone, Copy)]
struct Bucket {
    count: u64,
    size: usize,
    rows: usize,
}

impl Bucket {
    fn ids(&self) -> usize {
        self.rows * self.size
    }
}

/// The part of a bucket that one share fills.
#[derive(Clone, Copy)]
struct Part {
    bucket: Bucket,
    share: u32,
    /// Its number within the share.
    number: u32,
}

/// Where everything goes. The families are dealt into one *share* for each thread.
struct Plan<'c> {
    buckets: Vec<Bucket>,
    /// In the order of the buckets.
    parts: Vec<Part>,
    /// For each share, the part of each size of each of its families in turn.
    routes: Vec<(Vec<u32>, Claim<'c>)>,
}

fn share_of<'a>(families: &'a [Families], share: usize, shares: usize) -> impl Iterator<Item = Run<'a>> {
    families.iter().flat_map(Families::runs).skip(share).step_by(shares)
}

impl<'c> Plan<'c> {
    fn new(families: &[Families], control: &'c Control) -> Result<Self> {
        let shares = rayon::current_num_threads().min(families.iter().flat_map(Families::runs).count()).max(1);
        let plan_share = |share: usize| {
            let (mut parts, mut route, mut claim) = (Vec::new(), Vec::new(), control.empty_claim());
            let mut numbers: HashMap<(u64, u32), u32> = HashMap::default();
            for run in share_of(families, share, shares) {
                control.check()?;
                for Family { count, base, optional } in run {
                    claim.reserve(&mut route, optional.len() + 1)?;
                    for (size, ways) in (base.len()..).zip(&BINOMIALS[optional.len()][..=optional.len()]) {
                        let number = *numbers.entry((count, size as u32)).or_insert_with(|| {
                            let number = parts.len() as u32;
                            parts.push(Part { bucket: Bucket { count, size, rows: 0 }, share: share as u32, number });
                            number
                        });
                        parts[number as usize].bucket.rows += ways;
                        route.push(number);
                    }
                }
            }
            Ok((parts, (route, claim)))
        };
        let (parts, routes): (Vec<_>, Vec<_>) = (0..shares).into_par_iter().map(plan_share).collect::<Result<_>>()?;
        let mut parts = parts.concat();
        let place = |part: &Part| u128::from(!part.bucket.count) << 64 | part.bucket.size as u128;
        sort_by(&mut parts, &|a, b| place(a).cmp(&place(b)), control)?;
        let whole =
            |parts: &[Part]| Bucket { rows: parts.iter().map(|part| part.bucket.rows).sum(), ..parts[0].bucket };
        Ok(Self { buckets: parts.chunk_by(|a, b| place(a) == place(b)).map(whole).collect(), parts, routes })
    }

    fn rows(&self) -> usize {
        self.buckets.iter().map(|bucket| bucket.rows).sum()
    }

    /// Has `write` put each family into its buckets, where an itemset takes `width(size)` cells.
    fn scatter<T, W>(
        &mut self,
        families: Vec<Families>,
        cells: &mut [T],
        width: fn(usize) -> usize,
        write: W,
        control: &Control,
    ) -> Result<()>
    where
        T: Send,
        W: Fn(Family, &mut Outlets<T>) + Sync,
    {
        let (routes, parts) = (std::mem::take(&mut self.routes), std::mem::take(&mut self.parts));
        let mut pieces: Vec<Vec<&mut [T]>> = routes.iter().map(|_| Vec::new()).collect();
        parts.iter().for_each(|part| pieces[part.share as usize].push(&mut []));
        for (part, piece) in
            parts.iter().zip(carve(cells, parts.iter().map(|part| part.bucket.rows * width(part.bucket.size))))
        {
            pieces[part.share as usize][part.number as usize] = piece;
        }
        (pieces, &routes).into_par_iter().enumerate().try_for_each(|(share, (unfilled, (route, _)))| {
            let mut outlets = Outlets { unfilled, route };
            for run in share_of(&families, share, routes.len()) {
                control.check()?;
                for family in run {
                    write(family, &mut outlets);
                    outlets.route = &outlets.route[family.optional.len() + 1..];
                }
            }
            Ok(())
        })
    }
}

/// Where the members of the current family go.
struct Outlets<'a, T> {
    /// By the number of the part.
    unfilled: Vec<&'a mut [T]>,
    route: &'a [u32],
}

impl<'a, T> Outlets<'a, T> {
    /// The cells for one member with `extra` optional items.
    #[inline(always)]
    fn next(&mut self, extra: usize, width: usize) -> &'a mut [T] {
        self.unfilled[self.route[extra] as usize].split_off_mut(..width).expect("the plan made room")
    }
}

/// Pascal's triangle, as far as a stored family can need it.
const BINOMIALS: [[usize; 16]; 16] = {
    let mut ways = [[0; 16]; 16];
    let mut cell = 0;
    while cell < 256 {
        let (n, k) = (cell / 16, cell % 16);
        ways[n][k] = if k == 0 {
            1
        } else if n == 0 {
            0
        } else {
            ways[n - 1][k - 1] + ways[n - 1][k]
        };
        cell += 1;
    }
    ways
};

/// The first item is the highest bit, so among masks of one size the greater comes first.
fn expand_as_masks<K: Key>(
    families: Vec<Families>,
    plan: &mut Plan,
    items: &[u32],
    control: &Control,
) -> Result<Vec<u32>> {
    let mut bit_of = vec![K::default(); items.last().map_or(0, |&item| item as usize + 1)];
    let mut item_of = [0; 256];
    for (position, &item) in (0..).zip(items.iter().rev()) {
        (bit_of[item as usize], item_of[position as usize]) = (K::from(1) << position, item);
    }
    let mut claim = control.empty_claim();
    let mut masks: Vec<K> = claim.zeroed(plan.rows())?;
    let write = |family: Family, outlets: &mut Outlets<K>| {
        let mut mask = family.base.iter().fold(K::default(), |mask, &item| mask | bit_of[item as usize]);
        outlets.next(0, 1)[0] = mask;
        // In Gray-code order each member differs from the last by one item.
        let (mut chosen, mut extra) = (0_u32, 0);
        for step in 1_u32..1 << family.optional.len() {
            let changed = step.trailing_zeros();
            chosen ^= 1 << changed;
            extra = extra + 2 * (chosen >> changed & 1) as usize - 1;
            mask = mask ^ bit_of[family.optional[changed as usize] as usize];
            outlets.next(extra, 1)[0] = mask;
        }
    };
    plan.scatter(families, &mut masks, |_| 1, write, control)?;

    let mut ids = claim.zeroed(plan.buckets.iter().map(Bucket::ids).sum())?;
    let masks = carve(&mut masks, plan.buckets.iter().map(|bucket| bucket.rows));
    let rows = carve(&mut ids, plan.buckets.iter().map(Bucket::ids));
    (masks, rows, &plan.buckets).into_par_iter().with_max_len(16).try_for_each(|(masks, rows, bucket)| {
        sort_by(masks, &|a, b| b.cmp(a), control)?;
        masks.par_chunks(BLOCK).zip(rows.par_chunks_mut(BLOCK * bucket.size)).try_for_each(|(masks, rows)| {
            control.kernel.run(
                #[inline(always)]
                || {
                    for (mut mask, row) in masks.iter().copied().zip(rows.chunks_exact_mut(bucket.size)) {
                        for item in row.iter_mut().rev() {
                            *item = item_of[mask.trailing_zeros() as usize];
                            mask = mask.without_lowest_bit();
                        }
                    }
                },
            );
            control.check()
        })
    })?;
    Ok(ids)
}

fn expand_as_rows(families: Vec<Families>, plan: &mut Plan, items: &[u32], control: &Control) -> Result<Vec<u32>> {
    let mut claim = control.empty_claim();
    let mut ids = claim.zeroed(plan.buckets.iter().map(Bucket::ids).sum())?;
    plan.scatter(families, &mut ids, |size| size, write_rows, control)?;
    let bits = items.last().map_or(1, |&item| item.ilog2() + 1);
    let rows = carve(&mut ids, plan.buckets.iter().map(Bucket::ids));
    (rows, &plan.buckets)
        .into_par_iter()
        .with_max_len(4)
        .try_for_each(|(rows, bucket)| sort_rows(rows, bucket.size, bits, control))?;
    Ok(ids)
}

/// Writes each member of `family`, sorted, into the bucket of its size.
fn write_rows(Family { base, optional, .. }: Family, outlets: &mut Outlets<u32>) {
    let largest = base.len() + optional.len();
    let mut next_row = |extra: usize| outlets.next(extra, base.len() + extra);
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
