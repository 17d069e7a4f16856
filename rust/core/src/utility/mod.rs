//! High-utility itemsets: those whose items are worth most, over the transactions that hold them all.
//!
//! The search is depth first, after EFIM (Zida et al. 2017). An itemset can be worth more than its subsets, so
//! branches are cut by a bound: in each row, what the itemset is worth there and the most that could still join it.
//! A [`table`] holds the rows of one node, and says which branches can still reach the threshold. The
//! [`root`] does the same for all the data.
//!
//! Values are integers, so sums are exact in any order. They may be negative. A bound then leaves out the
//! negative values that are yet to come, and the rows that would lower it.

mod root;
mod rows;
mod sales;
mod table;

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use rayon::prelude::*;
use root::Root;
use rows::{Branch, Column, Rows};
pub use sales::{Sales, sales};
use table::{Projector, Table};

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
        let total = (0..data.rows().len())
            .into_par_iter()
            .with_min_len(1 << 12)
            .map(magnitude)
            .reduce(|| 0, u128::saturating_add);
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
    let root = Root::new(valued, query, control)?;
    let selection =
        Selection { min_score: query.min_value, max_score: root.highest_value(), top_k: query.top_k, price };
    let token_bits = valued.data.item_counts().len().max(1).ilog2() + 1;
    selection.run(|collector| search(&root, query, token_bits, collector, control), control)
}

fn search<'c>(
    root: &Root,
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
        root_rows: Rows::default(),
        claim: control.empty_claim(),
    };
    let walk = Walk { query, collector, workers: Workers::new(new_worker), control };
    walk.workers.with_worker(&query.contains, |worker| walk.visit_root(worker, root))?;
    walk.workers.into_all().map(|worker| worker.local.close()).collect()
}

struct Worker<'l, 'c> {
    /// That of the current node, ascending.
    itemset: Vec<u32>,
    local: LocalCollector<'l, 'c>,
    projector: Projector,
    #[expect(clippy::vec_box, reason = "one is taken and put back at every node, and a pointer moves faster")]
    spare: Vec<Box<Table>>,
    /// Room for the rows of a branch of the root.
    root_rows: Rows,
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
    fn with_item<T>(&mut self, item: u32, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let place = self.itemset.iter().filter(|&&other| other < item).count();
        self.itemset.insert(place, item);
        let outcome = body(self);
        self.itemset.remove(place);
        outcome
    }
}

struct Walk<'w, 'l, 'c> {
    query: &'w Query,
    collector: &'l Collector<'l, 'c>,
    workers: Workers<'w, Worker<'l, 'c>>,
    control: &'c Control,
}

impl<'l, 'c> Walk<'_, 'l, 'c> {
    fn visit_root(&self, worker: &mut Worker<'l, 'c>, root: &Root) -> Result<()> {
        let (query, size) = (self.query, worker.itemset.len());
        if query.sizes.contains(&size) && root.count >= query.min_count {
            worker.local.take(root.value, root.count, &query.contains)?;
        }
        self.take_children(worker, &root.columns)?;
        let is_wanted = |&column: &usize| worker.local.wants(root.bound(column), size + 2);
        let mut branches: Vec<usize> = (0..root.columns.len()).filter(is_wanted).collect();
        branches.sort_unstable_by_key(|&column| (root.bound(column), Reverse(root.columns[column].item)));
        self.control.begin_steps(branches.len());
        self.workers.branches(worker, branches.len(), branches.len(), &|worker, branch| {
            let (column, bound) = (branches[branch], root.bound(branches[branch]));
            if worker.local.wants(bound, size + 2) {
                let mut rows = std::mem::take(&mut worker.root_rows);
                let branch = self.control.kernel.run(
                    #[inline(always)]
                    || root.branch(column, &mut rows, &mut worker.claim),
                )?;
                root.lower_bound_to(column, self.visit(worker, root.columns[column].item, bound, branch)?);
                worker.root_rows = rows;
            }
            self.control.finish_steps(1);
            Ok(())
        })
    }

    /// Searches the supersets of the worker's itemset and `item`, which have this `bound`. Returns another bound.
    #[inline(always)]
    fn visit(&self, worker: &mut Worker<'l, 'c>, item: u32, bound: i64, branch: Branch) -> Result<i64> {
        worker.with_item(item, |worker| match worker.local.tied_at(bound) {
            Some(last) if !self.may_win_tie(&worker.itemset, last, bound, branch) => Ok(bound),
            _ => self.control.kernel.run(
                #[inline(always)]
                || self.visit_here(worker, branch),
            ),
        })
    }

    #[inline(always)]
    fn visit_here(&self, worker: &mut Worker<'l, 'c>, branch: Branch) -> Result<i64> {
        self.control.check()?;
        let (query, size) = (self.query, worker.itemset.len() + 1);
        if size > LONGEST {
            return Err(self.control.fail(Error::Length { limit: LONGEST }));
        }
        let (mut table, least) = (worker.spare.pop().unwrap_or_default(), (self.collector.floor(), query.min_count));
        let bound = worker.projector.choose_columns(branch, least, &mut table, &mut worker.claim)?;
        self.take_children(worker, &table.columns)?;
        let longest = size + table.columns.len() - 1;
        if table.columns.len() > 1 && size < *query.sizes.end() && longest >= *query.sizes.start() {
            let Worker { projector, claim, local, .. } = worker;
            projector.copy_rows(branch, &mut table, claim)?;
            table.find_branches(query.sizes.end() - size, |bound| local.wants(bound, size + 1), claim)?;
            self.expand(worker, &table)?;
        }
        worker.spare.push(table);
        Ok(bound)
    }

    /// Reports the worker's itemset with the item of each of `columns`.
    #[inline(always)]
    fn take_children(&self, worker: &mut Worker<'l, 'c>, columns: &[Column]) -> Result<()> {
        let size = worker.itemset.len() + 1;
        for &Column { item, value, count, .. } in columns.iter().filter(|_| self.query.sizes.contains(&size)) {
            if worker.local.wants(value, size) {
                worker.with_item(item, |worker| worker.local.take(value, count, &worker.itemset))?;
            }
        }
        Ok(())
    }

    fn expand(&self, worker: &mut Worker<'l, 'c>, table: &Table) -> Result<()> {
        let len = table.branches.len();
        self.workers.branches(worker, len, if table.is_large() { len } else { 0 }, &|worker, branch| {
            let column = &table.columns[table.branches[branch] as usize];
            // The threshold may have risen since the table was made.
            if worker.local.wants(column.bound, worker.itemset.len() + 2) {
                self.visit(worker, column.item, column.bound, table.branch(column))?;
            }
            Ok(())
        })
    }

    /// Could a superset of `itemset` come before `last`, which is worth the `bound` of its `branch`? It can at best
    /// have the same value, as countless itemsets may.
    #[cold]
    fn may_win_tie(&self, itemset: &[u32], last: &[u32], bound: i64, branch: Branch) -> bool {
        let room = last.len() - itemset.len();
        let may_be_shorter = room > 1 && last.len() > *self.query.sizes.start();
        if may_be_shorter && branch.bound_within(room - 1) >= bound {
            return true;
        }
        let mut lowest: Vec<u32> = branch.later_items().into_iter().take(room).chain(itemset.to_vec()).collect();
        lowest.sort_unstable();
        lowest.len() == last.len() && lowest[..] < *last
    }
}
