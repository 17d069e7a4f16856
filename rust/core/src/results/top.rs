//! The first `k` itemsets in canonical order, found by raising the threshold during the search.
//!
//! A first search only learns the `k`-th highest count. That is cheap, because it never has to tell
//! ties apart. A second collects what lies above that count, and as many of the ties as are needed.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::families::{Families, measure};
use super::order::Found;
use crate::data::Transactions;
use crate::search::{Family, Query, Sink, search};
use crate::{Claim, Control, Price, Result, ResultSize, TopK};

pub fn mine_top<'c>(
    data: &Transactions,
    query: &Query,
    k: usize,
    price: Price,
    control: &'c Control,
) -> Result<Found<'c>> {
    let (floor, wanted, size) = (AtomicU64::new(0), k as f64, &ResultSize::new(price, control));
    let mut all = Histogram { rows_by_count: BTreeMap::new(), rows: 0.0, wanted, floor: &floor, query, size };
    let blank = all.clone();
    for part in search(data, query, &|| blank.clone(), control)? {
        part.rows_by_count.into_iter().try_for_each(|(Reverse(count), rows)| all.add(count, rows))?;
    }
    let Some((&Reverse(last_count), &tied)) = all.rows_by_count.last_key_value() else {
        return Found::new(Vec::new(), Vec::new(), control);
    };
    let above: f64 = all.rows_by_count.values().rev().skip(1).sum();
    let ties = tied.min(wanted - above) as usize;

    let query = Query { min_count: last_count, ..query.clone() };
    let new_sink = || Best {
        above: Families::new(control),
        tied: TopK::new(ties, ties / 8),
        query: &query,
        claim: control.empty_claim(),
        control,
    };
    let (mut families, mut tied) = (Vec::new(), TopK::new(ties, usize::MAX));
    for sink in search(data, &query, &new_sink, control)? {
        families.push(sink.above);
        sink.tied.into_best().into_iter().for_each(|itemset| tied.push(itemset));
    }
    let mut last = Families::new(control);
    tied.into_best().iter().try_for_each(|(_, base)| last.push(Family { count: last_count, base, optional: &[] }))?;
    families.push(last);
    Found::new(families, data.frequent_items(last_count), control)
}

/// The highest counts seen, down to the one at which there are `wanted` itemsets.
#[derive(Clone)]
struct Histogram<'c> {
    rows_by_count: BTreeMap<Reverse<u64>, f64>,
    rows: f64,
    wanted: f64,
    /// The lowest count that could still be the `k`-th, shared by the workers.
    floor: &'c AtomicU64,
    query: &'c Query,
    size: &'c ResultSize<'c>,
}

impl Histogram<'_> {
    fn add(&mut self, count: u64, rows: f64) -> Result<()> {
        let rows = rows.min(self.wanted);
        *self.rows_by_count.entry(Reverse(count)).or_default() += rows;
        self.rows += rows;
        while let Some(last) = self.rows_by_count.last_entry().filter(|_| self.rows >= self.wanted) {
            if self.rows - last.get() < self.wanted {
                self.floor.fetch_max(last.key().0 + 1, Relaxed);
                break;
            }
            self.rows -= last.remove();
        }
        let certain = self.rows.min(self.wanted);
        self.size.require(certain, certain * *self.query.sizes.start() as f64)
    }
}

impl Sink for Histogram<'_> {
    fn take(&mut self, family: Family) -> Result<()> {
        let (rows, _) = measure(family, &self.query.sizes);
        if rows > 0.0 && family.count >= self.min_count() { self.add(family.count, rows) } else { Ok(()) }
    }

    fn min_count(&self) -> u64 {
        self.floor.load(Relaxed)
    }
}

/// Everything above the last count, and the first few itemsets at it.
struct Best<'c> {
    above: Families<'c>,
    /// Sizes and sorted itemsets.
    tied: TopK<(usize, Vec<u32>)>,
    query: &'c Query,
    claim: Claim<'c>,
    control: &'c Control,
}

impl Best<'_> {
    /// Keeps `itemset` if it is among the first so far, and says whether it was.
    fn offer(&mut self, mut itemset: Vec<u32>) -> Result<bool> {
        self.control.check()?;
        itemset.sort_unstable();
        if self.tied.last().is_none() {
            self.claim.add::<u32>(itemset.len() + 12)?;
        }
        Ok(self.tied.offer((itemset.len(), itemset)))
    }
}

impl Sink for Best<'_> {
    fn take(&mut self, family: Family) -> Result<()> {
        let sizes = &self.query.sizes;
        if family.count > self.query.min_count {
            return self.above.push_within(family, sizes, self.control);
        }
        // The members are offered in canonical order, so the first that is refused is the last.
        let (base, mut optional) = (family.base, family.optional.to_vec());
        optional.sort_unstable();
        for size in base.len().max(*sizes.start())..=(base.len() + optional.len()).min(*sizes.end()) {
            let mut chosen: Vec<usize> = (0..size - base.len()).collect();
            loop {
                if !self.offer(base.iter().copied().chain(chosen.iter().map(|&index| optional[index])).collect())? {
                    return Ok(());
                }
                if !crate::lists::next_combination(&mut chosen, optional.len()) {
                    break;
                }
            }
        }
        Ok(())
    }
}
