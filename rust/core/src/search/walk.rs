//! The recursion, and all that differs between the four kinds of itemset.

use super::bitmaps::Bitmaps;
use super::free::Witnesses;
use super::rows::{RowTable, Shard};
use super::worker::Worker;
use super::{Column, Columns, Kind, Query, Sink, Storage, costs};
use crate::workers::Workers;
use crate::{Control, Result};

pub(super) struct Walk<'c, S> {
    /// Only the search for free itemsets looks outside a node's own rows.
    pub witnesses: Option<Witnesses<'c>>,
    pub query: &'c Query,
    pub control: &'c Control,
    pub workers: Workers<'c, Worker<'c, S>>,
}

/// How much of a node to expand.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    Whole,
    /// The root: only this many branches, each a step of progress.
    Root(usize),
}

impl<'c, S: Sink> Walk<'c, S> {
    /// Reports the node if it is of the kind wanted, and returns whether there is anything to search below.
    ///
    /// A caller may leave guards out of `columns` if it knows that none of them is in every row. It is
    /// then asked, only where that decides the matter, whether one of them `is_frequent`.
    #[inline(always)]
    pub fn enter(
        &self,
        worker: &mut Worker<'c, S>,
        count: u64,
        columns: &mut Columns,
        is_frequent: impl FnOnce() -> bool,
    ) -> Result<bool> {
        // A guard in every row extends the node, and all below it, at no loss of count.
        if columns.guards.iter().any(|guard| guard.count == count) {
            return Ok(false);
        }
        let has_branches = self.sift(worker, count, &mut columns.candidates)?;
        let is_maximal = self.query.kind == Kind::Maximal && columns.len() == 0 && !is_frequent();
        if is_maximal {
            worker.emit(count)?;
        }
        Ok(has_branches)
    }

    /// Sets the perfect extensions aside, reports the node unless that depends on its guards, and
    /// puts the other candidates in order. Returns whether any is to be branched on.
    #[inline]
    fn sift(&self, worker: &mut Worker<'c, S>, count: u64, candidates: &mut Vec<Column>) -> Result<bool> {
        let (kind, taxonomy) = (self.query.kind, self.query.taxonomy.as_ref());
        candidates.retain(|candidate| {
            // Perfect extensions may clash with each other, so with a taxonomy they are searched like the rest.
            if let Some(taxonomy) = taxonomy {
                return worker.path.base.iter().all(|&item| taxonomy.may_join(item, candidate.item));
            }
            match kind {
                _ if candidate.count < count => return true,
                Kind::Frequent => worker.path.optional.push(candidate.item),
                Kind::Closed | Kind::Maximal => worker.path.base.push(candidate.item),
                Kind::Free => {}
            }
            false
        });
        if kind != Kind::Maximal {
            worker.emit(count)?;
        }
        if worker.path.base.len() >= *self.query.sizes.end() {
            return Ok(false);
        }
        if let Some(witnesses) = self.witnesses {
            // Every subset of a free itemset is free, so a candidate that fails is gone for good.
            // The caller has tested the item that it branched on, from counts that it had.
            let base = &mut worker.path.base;
            let untested = (base.len().max(1) - 1).max(self.query.contains.len());
            witnesses.keep_free(base, untested, candidates, self.control)?;
        }
        if !kind.has_guards() {
            // Children that are leaves have known counts, and need no table. A free itemset at the
            // threshold is one, and is of no use to its siblings: a superset would need a lower count.
            let all_are_leaves = candidates.len() == 1 || worker.path.base.len() + 1 == *self.query.sizes.end();
            if all_are_leaves || kind == Kind::Free {
                for leaf in candidates.extract_if(.., |child| all_are_leaves || child.count == self.query.min_count) {
                    worker.with_item(leaf.item, |worker| worker.emit(leaf.count))?;
                }
            }
        }
        candidates.sort_unstable_by_key(|candidate| candidate.count);
        Ok(!candidates.is_empty())
    }

    #[inline]
    fn min_count(&self, worker: &Worker<S>) -> u64 {
        self.query.min_count.max(worker.sink.min_count())
    }

    #[inline]
    fn branches<V>(&self, worker: &mut Worker<'c, S>, len: usize, heavy: usize, extent: Extent, visit: V) -> Result<()>
    where
        V: Fn(&mut Worker<'c, S>, usize) -> Result<()> + Sync,
    {
        let Extent::Root(limit) = extent else { return self.workers.branches(worker, len, heavy, &visit) };
        self.control.begin_steps(len.min(limit));
        let step =
            |worker: &mut Worker<'c, S>, branch| visit(worker, branch).inspect(|()| self.control.finish_steps(1));
        self.workers.branches(worker, len.min(limit), heavy, &step)
    }

    pub fn expand_rows(&self, worker: &mut Worker<'c, S>, table: &RowTable, extent: Extent) -> Result<()> {
        let len = table.columns.candidates.len();
        self.branches(worker, len, len, extent, |worker, branch| {
            self.control.check()?;
            let pivot = table.columns.candidates[branch];
            if pivot.count < self.min_count(worker) {
                return Ok(());
            }
            worker.with_item(pivot.item, |worker| {
                worker.with_storage(|worker, child| self.visit_rows(worker, table, pivot, child))
            })
        })
    }

    fn visit_rows(
        &self,
        worker: &mut Worker<'c, S>,
        table: &RowTable,
        pivot: Column,
        child: &mut Storage,
    ) -> Result<()> {
        let (kind, columns) = (self.query.kind, &mut child.columns);
        let min_count = self.min_count(worker);
        worker.projector.project(table, pivot, min_count, columns, &mut worker.claim, self.control)?;
        if kind == Kind::Free {
            columns.candidates.retain(|child| child.count < table.columns.candidates[child.slot as usize].count);
        }
        if !self.enter(worker, pivot.count, columns, || false)? {
            return Ok(());
        }
        let flat = worker.projector.recode(table, columns, kind, self.control)?;
        if costs::prefers_bitmaps(flat.shape, columns, kind) {
            let words = flat.write_bitmaps(&mut child.bits, &mut child.shifts, &mut worker.claim, self.control)?;
            let table = Bitmaps { columns, words, bits: &child.bits, shifts: &child.shifts };
            self.expand_bitmaps(worker, table, pivot.count, Extent::Whole)
        } else {
            let shards = [Shard::new(flat, kind, self.control)?];
            self.expand_rows(
                worker,
                &RowTable { columns, shards: &shards, has_whole_rows: kind.has_guards() },
                Extent::Whole,
            )
        }
    }

    pub fn expand_bitmaps(&self, worker: &mut Worker<'c, S>, table: Bitmaps, count: u64, extent: Extent) -> Result<()> {
        let kind = self.query.kind;
        let Some(work) = costs::repacking_prospect(table, count, self.min_count(worker), kind) else {
            return self.expand_packed(worker, table, extent);
        };
        worker.with_storage(|worker, storage| {
            let packed = worker.repacker.repack(table, work, kind, storage, &mut worker.claim, self.control)?;
            self.expand_packed(worker, packed.unwrap_or(table), extent)
        })
    }

    fn expand_packed(&self, worker: &mut Worker<'c, S>, table: Bitmaps, extent: Extent) -> Result<()> {
        let len = match self.query.kind {
            Kind::Maximal => self.look_ahead(worker, table)?,
            _ => table.columns.candidates.len(),
        };
        self.branches(worker, len, costs::heavy_branches(table), extent, |worker, branch| {
            self.control.check()?;
            let pivot = table.columns.candidates[branch];
            let is_covered = || self.query.kind.has_guards() && table.is_covered(branch, self.control.kernel);
            if pivot.count < self.min_count(worker) || is_covered() {
                return Ok(());
            }
            worker.with_item(pivot.item, |worker| {
                worker.with_storage(|worker, child| self.visit_bitmaps(worker, table, branch, child))
            })
        })
    }

    #[inline]
    fn visit_bitmaps(
        &self,
        worker: &mut Worker<'c, S>,
        table: Bitmaps,
        branch: usize,
        child: &mut Storage,
    ) -> Result<()> {
        let (kind, kernel, min_count) = (self.query.kind, self.control.kernel, self.min_count(worker));
        let Columns { candidates, guards } = table.columns;
        let (earlier, pivot, later) = (&candidates[..branch], candidates[branch], &candidates[branch + 1..]);
        let cover = table.column(pivot);
        let width = if kind.has_guards() { table.columns.len() } else { later.len() };
        worker.claim.fit(&mut child.bits, width * table.words)?;

        child.columns.candidates.clear();
        child.columns.guards.clear();
        let slots = table.intersect(cover, later, min_count, 0, &mut child.bits, &mut child.columns.candidates, kernel);
        if kind == Kind::Free {
            let mut parents = later.iter();
            let mut without_pivot = |item| parents.find(|parent| parent.item == item).map(|parent| parent.count);
            child.columns.candidates.retain(|child| Some(child.count) < without_pivot(child.item));
        }
        // Most nodes are leaves, so the guards are intersected only once this one is known to have branches.
        let has_frequent_guard = || table.any_reaches(cover, [earlier, guards], min_count, kernel);
        if !self.enter(worker, pivot.count, &mut child.columns, has_frequent_guard)? {
            return Ok(());
        }
        if kind.has_guards() {
            let slots =
                table.intersect(cover, guards, min_count, slots, &mut child.bits, &mut child.columns.guards, kernel);
            table.intersect(cover, earlier, min_count, slots, &mut child.bits, &mut child.columns.guards, kernel);
        }
        let child = Bitmaps { columns: &child.columns, bits: &child.bits, ..table };
        self.expand_bitmaps(worker, child, pivot.count, Extent::Whole)
    }

    /// Takes the longest run of last candidates that is frequent as a whole. Nothing else in their
    /// branches can be maximal (Bayardo 1998), so only the branches before them, whose number is
    /// returned, remain to be searched.
    fn look_ahead(&self, worker: &mut Worker<'c, S>, table: Bitmaps) -> Result<usize> {
        let (kernel, min_count) = (self.control.kernel, self.query.min_count);
        let Columns { candidates, guards } = table.columns;
        let mut first = candidates.len();
        worker.with_storage(|worker, scratch| {
            worker.claim.fit(&mut scratch.bits, table.words)?;
            let cover = &mut scratch.bits[..table.words];
            let count;
            (first, count) = table.frequent_tail(min_count, cover, kernel);
            if !table.any_reaches(cover, [&candidates[..first.saturating_sub(1)], guards], min_count, kernel) {
                let len = worker.path.base.len();
                worker.path.base.extend(candidates[first..].iter().map(|candidate| candidate.item));
                worker.emit(count)?;
                worker.path.base.truncate(len);
            }
            Ok(())
        })?;
        Ok(first)
    }
}
