//! The state that one thread searches with, and how branches move between threads.

use std::ops::Range;
use std::sync::Mutex;

use super::repack::Repacker;
use super::rows::Projector;
use super::{Family, Sink, Storage};
use crate::{Claim, Control, Result};

/// The itemset of the current node.
#[derive(Clone, Default)]
pub(super) struct Path {
    pub base: Vec<u32>,
    pub optional: Vec<u32>,
}

pub(super) struct Worker<'c, S> {
    pub path: Path,
    pub sink: S,
    pub projector: Projector,
    pub repacker: Repacker,
    pub claim: Claim<'c>,
    #[expect(clippy::vec_box, reason = "one is taken and put back at every node, and a pointer moves faster")]
    spare: Vec<Box<Storage>>,
}

impl<S: Sink> Worker<'_, S> {
    #[inline]
    pub fn emit(&mut self, count: u64) -> Result<()> {
        self.sink.take(Family { count, base: &self.path.base, optional: &self.path.optional })
    }

    /// Runs `body` with `item` added to the path, and then restores the path.
    #[inline(always)]
    pub fn with_item(&mut self, item: u32, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (base, optional) = (self.path.base.len(), self.path.optional.len());
        self.path.base.push(item);
        body(self)?;
        self.path.base.truncate(base);
        self.path.optional.truncate(optional);
        Ok(())
    }

    #[inline(always)]
    pub fn with_storage(&mut self, body: impl FnOnce(&mut Self, &mut Storage) -> Result<()>) -> Result<()> {
        let mut storage = self.spare.pop().unwrap_or_default();
        body(self, &mut storage)?;
        self.spare.push(storage);
        Ok(())
    }
}

/// The workers that are not in use, on one shelf for each thread so that no lock is contended.
pub(super) struct Workers<'c, S> {
    shelves: Vec<Mutex<Vec<Box<Worker<'c, S>>>>>,
    new_sink: &'c (dyn Fn() -> S + Sync),
    control: &'c Control,
}

impl<'c, S: Sink> Workers<'c, S> {
    pub fn new(new_sink: &'c (dyn Fn() -> S + Sync), control: &'c Control) -> Self {
        Self { shelves: (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect(), new_sink, control }
    }

    /// Runs `body` with an idle worker, starting at `path`.
    pub fn employ(&self, path: &Path, body: impl FnOnce(&mut Worker<'c, S>) -> Result<()>) -> Result<()> {
        let shelf = &self.shelves[rayon::current_thread_index().unwrap_or(0)];
        let idle = shelf.lock().expect("no thread panics at a shelf").pop();
        let mut worker = idle.unwrap_or_else(|| {
            Box::new(Worker {
                path: Path::default(),
                sink: (self.new_sink)(),
                projector: Projector::default(),
                repacker: Repacker::default(),
                claim: self.control.empty_claim(),
                spare: Vec::new(),
            })
        });
        worker.path.clone_from(path);
        body(&mut worker)?;
        shelf.lock().expect("no thread panics at a shelf").push(worker);
        Ok(())
    }

    /// Visits branches `0..len` of a node, last first, and lets idle threads steal among the first
    /// `heavy`. The last branches have the highest counts, which is what a top-k search needs early.
    #[inline]
    pub fn branches<V>(&self, worker: &mut Worker<'c, S>, len: usize, heavy: usize, visit: &V) -> Result<()>
    where
        V: Fn(&mut Worker<'c, S>, usize) -> Result<()> + Sync,
    {
        if heavy == 0 || self.shelves.len() == 1 {
            return (0..len).rev().try_for_each(|branch| visit(worker, branch));
        }
        let path = worker.path.clone();
        self.offer(worker, &path, 0..len, heavy, visit)
    }

    /// Works on the upper half of `range` while the lower half is on offer to other threads.
    fn offer<V>(
        &self,
        worker: &mut Worker<'c, S>,
        path: &Path,
        range: Range<usize>,
        heavy: usize,
        visit: &V,
    ) -> Result<()>
    where
        V: Fn(&mut Worker<'c, S>, usize) -> Result<()> + Sync,
    {
        if range.len() <= 1 || range.start >= heavy {
            return range.rev().try_for_each(|branch| visit(worker, branch));
        }
        let middle = range.start.midpoint(range.end).min(heavy);
        let lower = |worker: &mut Worker<'c, S>| self.offer(worker, path, range.start..middle, heavy, visit);
        let (upper, stolen) = rayon::join_context(
            |_| self.offer(worker, path, middle..range.end, heavy, visit),
            |context| context.migrated().then(|| self.employ(path, lower)),
        );
        upper?;
        stolen.unwrap_or_else(|| lower(worker))
    }

    pub fn into_sinks(self) -> Vec<S> {
        let shelves = self.shelves.into_iter().map(|shelf| shelf.into_inner().expect("no thread panics at a shelf"));
        shelves.flatten().map(|worker| worker.sink).collect()
    }
}
