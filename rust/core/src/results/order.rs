//! Expanding families into itemsets, in canonical order, in parallel.
//!
//! The itemsets of one count and size form a *bucket*. The buckets' lengths are counted first, so
//! that each itemset can be written straight into its own; then each bucket, small and in cache,
//! is sorted alone. With at most 128 items an itemset travels as a bit mask until the last step.

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;

use super::families::{Families, Run};
use super::keys::{BLOCK, Key, sort_rows};
use crate::bitmap::digits;
use crate::lists::carve;
use crate::search::Family;
use crate::sort::sort_by;
use crate::{Control, Itemsets, Lists, Result};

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
    let plan = Plan::new(&families, control)?;
    let ids = match items.len() {
        0..=64 => expand_as_masks::<u64>(families, &plan, items, control),
        65..=128 => expand_as_masks::<u128>(families, &plan, items, control),
        _ => expand_as_rows(families, &plan, items, control),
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

/// Something for each count and size.
struct Grid<T>(HashMap<u64, Vec<T>>);

impl<T: Default> Grid<T> {
    /// The entries of one count, for `smallest` and the `more` sizes above it.
    #[inline(always)]
    fn sizes(&mut self, count: u64, smallest: usize, more: usize) -> &mut [T] {
        let by_size = self.0.entry(count).or_default();
        if by_size.len() <= smallest + more {
            by_size.resize_with(smallest + more + 1, T::default);
        }
        &mut by_size[smallest..=smallest + more]
    }
}

/// Where everything goes. The families are dealt into one *share* for each thread.
struct Plan {
    buckets: Vec<Bucket>,
    /// The parts of the buckets in order, each with the share that fills it.
    parts: Vec<(Bucket, usize)>,
    shares: usize,
}

fn share_of<'a>(families: &'a [Families], share: usize, shares: usize) -> impl Iterator<Item = Run<'a>> {
    families.iter().flat_map(Families::runs).skip(share).step_by(shares)
}

impl Plan {
    fn new(families: &[Families], control: &Control) -> Result<Self> {
        let shares = rayon::current_num_threads().min(families.iter().flat_map(Families::runs).count()).max(1);
        let count_share = |share: usize| {
            let mut grid = Grid::<usize>(HashMap::default());
            for run in share_of(families, share, shares) {
                control.check()?;
                for Family { count, base, optional } in run {
                    let ways = &BINOMIALS[optional.len()];
                    grid.sizes(count, base.len(), optional.len())
                        .iter_mut()
                        .zip(ways)
                        .for_each(|(rows, ways)| *rows += ways);
                }
            }
            let buckets = grid.0.into_iter().flat_map(|(count, rows)| {
                rows.into_iter().enumerate().map(move |(size, rows)| Bucket { count, size, rows })
            });
            Ok(buckets.filter(|bucket| bucket.rows > 0).map(|bucket| (bucket, share)).collect::<Vec<_>>())
        };
        let mut parts = (0..shares).into_par_iter().map(count_share).collect::<Result<Vec<_>>>()?.concat();
        let place = |(bucket, _): &(Bucket, usize)| (Reverse(bucket.count), bucket.size);
        sort_by(&mut parts, &|a, b| place(a).cmp(&place(b)), control)?;
        let whole =
            |parts: &[(Bucket, usize)]| Bucket { rows: parts.iter().map(|part| part.0.rows).sum(), ..parts[0].0 };
        Ok(Self { buckets: parts.chunk_by(|a, b| place(a) == place(b)).map(whole).collect(), parts, shares })
    }

    fn rows(&self) -> usize {
        self.buckets.iter().map(|bucket| bucket.rows).sum()
    }

    /// Has `write` put each family into the unfilled ends of its buckets, one for each of its sizes.
    /// An itemset takes `width(size)` cells.
    fn scatter<T, W>(
        &self,
        families: Vec<Families>,
        cells: &mut [T],
        width: fn(usize) -> usize,
        write: W,
        control: &Control,
    ) -> Result<()>
    where
        T: Send,
        W: Fn(Family, &mut [&mut [T]]) + Sync,
    {
        let mut parts: Vec<Vec<(Bucket, &mut [T])>> = (0..self.shares).map(|_| Vec::new()).collect();
        let pieces = carve(cells, self.parts.iter().map(|(part, _)| part.rows * width(part.size)));
        self.parts.iter().zip(pieces).for_each(|(&(part, share), piece)| parts[share].push((part, piece)));
        parts.into_par_iter().enumerate().try_for_each(|(share, parts)| {
            let mut grid = Grid(HashMap::default());
            parts.into_iter().rev().for_each(|(part, piece)| grid.sizes(part.count, part.size, 0)[0] = piece);
            for run in share_of(&families, share, self.shares) {
                control.check()?;
                run.for_each(|family| {
                    write(family, grid.sizes(family.count, family.base.len(), family.optional.len()))
                });
            }
            Ok(())
        })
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
fn expand_as_masks<K: Key>(families: Vec<Families>, plan: &Plan, items: &[u32], control: &Control) -> Result<Vec<u32>> {
    let mut bit_of = vec![K::default(); items.last().map_or(0, |&item| item as usize + 1)];
    let mut item_of = [0; 256];
    for (position, &item) in (0..).zip(items.iter().rev()) {
        (bit_of[item as usize], item_of[position as usize]) = (K::from(1) << position, item);
    }
    let mut claim = control.empty_claim();
    let mut masks: Vec<K> = claim.zeroed(plan.rows())?;
    let write = |family: Family, buckets: &mut [&mut [K]]| {
        let mut mask = family.base.iter().fold(K::default(), |mask, &item| mask | bit_of[item as usize]);
        let mut put = |extra: usize, mask: K| *buckets[extra].split_off_first_mut().expect("the plan made room") = mask;
        put(0, mask);
        // In Gray-code order each member differs from the last by one item.
        let (mut chosen, mut extra) = (0_u32, 0);
        for step in 1_u32..1 << family.optional.len() {
            let changed = step.trailing_zeros();
            chosen ^= 1 << changed;
            extra = extra + 2 * (chosen >> changed & 1) as usize - 1;
            mask = mask ^ bit_of[family.optional[changed as usize] as usize];
            put(extra, mask);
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

fn expand_as_rows(families: Vec<Families>, plan: &Plan, items: &[u32], control: &Control) -> Result<Vec<u32>> {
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
fn write_rows(Family { base, optional, .. }: Family, buckets: &mut [&mut [u32]]) {
    let largest = base.len() + optional.len();
    let mut next_row = |extra: usize| buckets[extra].split_off_mut(..base.len() + extra).expect("the plan made room");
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
