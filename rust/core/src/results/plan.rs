//! Where each itemset of a result goes.
//!
//! The itemsets of one count and size form a *bucket*. The buckets' lengths are counted first, so
//! that threads can write each itemset straight into its own, without locks or copies.

use foldhash::HashMap;
use rayon::prelude::*;

use super::families::{Families, Run};
use crate::lists::split_into;
use crate::search::Family;
use crate::sort::sort_by;
use crate::{Claim, Control, Result};

#[derive(Clone, Copy)]
pub(super) struct Bucket {
    pub count: u64,
    pub size: usize,
    pub rows: usize,
}

impl Bucket {
    pub fn ids(&self) -> usize {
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

/// Where everything goes. The families are divided into one *share* for each thread.
pub(super) struct Plan<'c> {
    pub buckets: Vec<Bucket>,
    /// In the order of the buckets.
    parts: Vec<Part>,
    /// For each share, the part of each size of each of its families in turn.
    routes: Vec<(Vec<u32>, Claim<'c>)>,
}

fn share_of<'a>(families: &'a [Families], share: usize, shares: usize) -> impl Iterator<Item = Run<'a>> {
    families.iter().flat_map(Families::runs).skip(share).step_by(shares)
}

impl<'c> Plan<'c> {
    pub fn new(families: &[Families], control: &'c Control) -> Result<Self> {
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

    /// Has `write` put each family into its buckets, where an itemset takes `width(size)` cells.
    pub fn scatter<T, W>(
        &mut self,
        families: Vec<Families>,
        cells: &mut [T],
        width: fn(usize) -> usize,
        write: W,
        control: &Control,
    ) -> Result<()>
    where
        T: Send,
        W: Fn(Family, &mut Destinations<T>) + Sync,
    {
        let (routes, parts) = (std::mem::take(&mut self.routes), std::mem::take(&mut self.parts));
        let mut pieces: Vec<Vec<&mut [T]>> = routes.iter().map(|_| Vec::new()).collect();
        parts.iter().for_each(|part| pieces[part.share as usize].push(&mut []));
        for (part, piece) in
            parts.iter().zip(split_into(cells, parts.iter().map(|part| part.bucket.rows * width(part.bucket.size))))
        {
            pieces[part.share as usize][part.number as usize] = piece;
        }
        (pieces, &routes).into_par_iter().enumerate().try_for_each(|(share, (unfilled, (route, _)))| {
            let mut destinations = Destinations { unfilled, route };
            for run in share_of(&families, share, routes.len()) {
                control.check()?;
                for family in run {
                    write(family, &mut destinations);
                    destinations.route = &destinations.route[family.optional.len() + 1..];
                }
            }
            Ok(())
        })
    }
}

/// Where the members of the current family go.
pub(super) struct Destinations<'a, T> {
    /// By the number of the part.
    unfilled: Vec<&'a mut [T]>,
    route: &'a [u32],
}

impl<'a, T> Destinations<'a, T> {
    /// The cells for one member with `extra` optional items.
    #[inline(always)]
    pub fn next(&mut self, extra: usize, width: usize) -> &'a mut [T] {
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
