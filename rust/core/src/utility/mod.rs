//! High-utility itemsets: those whose items are worth most, over the transactions that hold them all.
//!
//! The search is depth first, after EFIM (Zida et al. 2017). An itemset can be worth more than its subsets, so
//! branches are cut by a bound: in each row, what the itemset is worth there and the most that could still join it.
//! A [`table`] holds the rows of one node, and says which branches can still reach the threshold.
//!
//! Values are integers, so sums are exact in any order. They may be negative. A bound then leaves out the
//! negative values that are yet to come, and the rows that would lower it.

mod means;
mod table;

use std::ops::RangeInclusive;

pub use means::mean_values;
use rayon::prelude::*;
use table::{Column, Occurrence, Projector, Table};

use crate::data::{Transactions, check_capacity};
use crate::results::{Collected, Collector, LONGEST, LocalCollector, Ranked, Selection};
use crate::workers::{self, Workers};
use crate::{Claim, Control, Error, Lists, Price, Result};

/// The most that the values of all the lines may add up to, signs aside.
const MAX_VALUE: u64 = (1 << 63) - 1;

#[derive(Clone, Debug)]
pub struct Query {
    /// At least 1.
    pub min_value: i64,
    pub top_k: Option<usize>,
    pub min_count: u64,
    /// Starts at 1 or more.
    pub sizes: RangeInclusive<usize>,
    /// Items that every itemset holds, ascending.
    pub contains: Vec<u32>,
}

/// Transactions, and what each of their items is worth in one occurrence of its row.
#[derive(Clone, Copy)]
pub struct ValuedRows<'d> {
    data: &'d Transactions,
    values: &'d [i64],
}

impl<'d> ValuedRows<'d> {
    /// `values` has one for each item of each row, end to end.
    pub fn new(data: &'d Transactions, values: &'d [i64]) -> Result<Self> {
        let valued = Self { data, values };
        let magnitude = |row: usize| {
            let once: u128 = valued.lines(row).map(|(_, value)| u128::from(value.unsigned_abs())).sum();
            once.saturating_mul(data.frequency(row).into())
        };
        let total = (0..data.rows().len()).map(magnitude).fold(0, u128::saturating_add);
        check_capacity("as the sum of all values", total, MAX_VALUE).map(|()| valued)
    }

    #[inline]
    fn lines(self, row: usize) -> impl Iterator<Item = (u32, i64)> + Clone {
        let rows = self.data.rows();
        rows.get(row).iter().copied().zip(self.values[rows.offsets[row]..].iter().copied())
    }

    /// What `items` are worth in all the occurrences of a row, if it holds them.
    #[inline]
    fn value_in(self, row: usize, items: &[u32]) -> Option<i64> {
        let (held, values) = (self.data.rows().get(row), &self.values[self.data.rows().offsets[row]..]);
        let once: Option<i64> = items.iter().map(|item| held.binary_search(item).ok().map(|at| values[at])).sum();
        Some(once? * self.data.frequency(row) as i64)
    }

    /// The value of each itemset, which has no item twice.
    pub fn values_of(self, itemsets: &Lists, control: &Control) -> Result<Vec<i64>> {
        let index = self.data.index(control)?;
        // One pass in order costs less than looking up the rows of even a few common items.
        let mut of_items = vec![0; self.data.item_counts().len()];
        for row in 0..self.data.rows().len() {
            self.lines(row)
                .for_each(|(item, value)| of_items[item as usize] += value * self.data.frequency(row) as i64);
        }
        let value_of = |marks: &mut Vec<u64>, itemset: &[u32]| {
            if let &[item] = itemset {
                return Ok(of_items[item as usize]);
            }
            let rows = index.holders(itemset, marks);
            control.check().map(|()| rows.iter().filter_map(|&row| self.value_in(row as usize, itemset)).sum())
        };
        itemsets.par_iter().map_init(Vec::new, value_of).collect()
    }
}

/// The itemsets that `query` asks for: higher value first, then fewer items, then ascending ids.
pub fn mine<'c>(valued: ValuedRows, query: &Query, price: Price, control: &'c Control) -> Result<Ranked<'c>> {
    let mut claim = control.empty_claim();
    let (whole, rows) = Table::of_data(valued, query, &mut claim, control)?;
    let max_score = rows.iter().map(|row| row.bound).sum();
    let selection = Selection { min_score: query.min_value, max_score, top_k: query.top_k, price };
    let token_bits = valued.data.item_counts().len().max(1).ilog2() + 1;
    selection.run(|collector| search(&whole, &rows, query, token_bits, collector, control), control)
}

fn search<'c>(
    whole: &Table,
    rows: &[Occurrence],
    query: &Query,
    token_bits: u32,
    collector: &Collector<'_, 'c>,
    control: &'c Control,
) -> Result<Vec<Collected<'c>>> {
    let new_worker = || Worker {
        itemset: Vec::new(),
        local: collector.local(token_bits),
        projector: Projector::default(),
        spare: Vec::new(),
        claim: control.empty_claim(),
    };
    let walk = Walk { query, collector, workers: Workers::new(new_worker), control };
    walk.workers.with_worker(&query.contains, |worker| {
        let (value, count) = rows.iter().fold((0, 0), |sum, row| (sum.0 + row.value, sum.1 + row.count));
        if query.sizes.contains(&query.contains.len()) && count >= query.min_count {
            worker.local.take(value, count, &query.contains)?;
        }
        if query.contains.len() < *query.sizes.end() { walk.visit(worker, whole, rows) } else { Ok(()) }
    })?;
    walk.workers.into_all().map(|worker| worker.local.close()).collect()
}

struct Worker<'l, 'c> {
    /// That of the current node, ascending.
    itemset: Vec<u32>,
    local: LocalCollector<'l, 'c>,
    projector: Projector,
    #[expect(clippy::vec_box, reason = "one is taken and put back at every node, and a pointer moves faster")]
    spare: Vec<Box<Table>>,
    claim: Claim<'c>,
}

impl workers::Worker for Worker<'_, '_> {
    type Path = Vec<u32>;

    fn path(&mut self) -> &mut Vec<u32> {
        &mut self.itemset
    }
}

impl Worker<'_, '_> {
    #[inline(always)]
    fn with_item(&mut self, item: u32, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let place = self.itemset.iter().filter(|&&other| other < item).count();
        self.itemset.insert(place, item);
        body(self)?;
        self.itemset.remove(place);
        Ok(())
    }
}

struct Walk<'w, 'l, 'c> {
    query: &'w Query,
    collector: &'l Collector<'l, 'c>,
    workers: Workers<'w, Worker<'l, 'c>>,
    control: &'c Control,
}

impl<'l, 'c> Walk<'_, 'l, 'c> {
    /// Searches below the worker's itemset, which occurs at these `rows` of `parent`.
    fn visit(&self, worker: &mut Worker<'l, 'c>, parent: &Table, rows: &[Occurrence]) -> Result<()> {
        self.control.kernel.run(
            #[inline(always)]
            || self.visit_here(worker, parent, rows),
        )
    }

    #[inline(always)]
    fn visit_here(&self, worker: &mut Worker<'l, 'c>, parent: &Table, rows: &[Occurrence]) -> Result<()> {
        self.control.check()?;
        let (query, size) = (self.query, worker.itemset.len() + 1);
        if size > LONGEST {
            return Err(self.control.fail(Error::Length { limit: LONGEST }));
        }
        let mut table = worker.spare.pop().unwrap_or_default();
        let Worker { projector, claim, .. } = worker;
        projector.choose_columns(parent, rows, (self.collector.floor(), query.min_count), &mut table, claim)?;
        for column in table.columns.iter().filter(|_| size >= *query.sizes.start()) {
            if worker.local.wants(column.value, size) {
                worker
                    .with_item(column.item, |worker| worker.local.take(column.value, column.count, &worker.itemset))?;
            }
        }
        let longest = size + table.columns.len() - 1;
        if table.columns.len() > 1 && size < *query.sizes.end() && longest >= *query.sizes.start() {
            let Worker { projector, claim, local, .. } = worker;
            projector.copy_rows(parent, rows, &mut table, claim)?;
            table.find_branches(query.sizes.end() - size, |bound| local.wants(bound, size + 1), claim)?;
            self.expand(worker, &table, size == query.contains.len() + 1)?;
        }
        worker.spare.push(table);
        Ok(())
    }

    fn expand(&self, worker: &mut Worker<'l, 'c>, table: &Table, is_root: bool) -> Result<()> {
        let len = table.branches.len();
        if is_root {
            self.control.begin_steps(len);
        }
        self.workers.branches(worker, len, if table.is_large() { len } else { 0 }, &|worker, branch| {
            let column: &Column = &table.columns[table.branches[branch] as usize];
            // The threshold may have risen since the table was made.
            if worker.local.wants(column.bound, worker.itemset.len() + 2) {
                worker.with_item(column.item, |worker| match worker.local.tied_at(column.bound) {
                    Some(last) if !self.may_win_tie(&worker.itemset, last, table, column) => Ok(()),
                    _ => self.visit(worker, table, table.occurrences(column)),
                })?;
            }
            if is_root {
                self.control.finish_steps(1);
            }
            Ok(())
        })
    }

    /// Could a superset of `itemset`, in the branch of `column`, come before `last`? It can at best have the same
    /// value, as countless itemsets may.
    #[cold]
    fn may_win_tie(&self, itemset: &[u32], last: &[u32], table: &Table, column: &Column) -> bool {
        let room = last.len() - itemset.len();
        let may_be_shorter = room > 1 && last.len() > *self.query.sizes.start();
        if may_be_shorter && table.bound_within(column, room - 1) >= column.bound {
            return true;
        }
        let mut lowest: Vec<u32> = table.later_items(column).into_iter().take(room).chain(itemset.to_vec()).collect();
        lowest.sort_unstable();
        lowest.len() == last.len() && lowest[..] < *last
    }
}
