//! How the branches of a depth-first search move between threads.
//!
//! A *worker* is what one thread searches with: its buffers, its share of the result, and its path from the root.
//! A node offers some of its branches to idle threads. Only if one is taken is another worker needed.

use std::ops::Range;
use std::sync::Mutex;

use crate::Result;

pub(crate) trait Worker: Send {
    /// All that another worker needs in order to take over at the current node.
    type Path: Clone + Sync;

    fn path(&mut self) -> &mut Self::Path;
}

/// The workers that are not in use, in one list for each thread so that no lock is contended.
pub(crate) struct Workers<'c, W> {
    idle: Vec<Mutex<Vec<Box<W>>>>,
    new_worker: Box<dyn Fn() -> W + Sync + 'c>,
}

impl<'c, W: Worker> Workers<'c, W> {
    pub fn new(new_worker: impl Fn() -> W + Sync + 'c) -> Self {
        Self {
            idle: (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect(),
            new_worker: Box::new(new_worker),
        }
    }

    /// Runs `body` with an idle worker, starting at `path`.
    pub fn with_worker(&self, path: &W::Path, body: impl FnOnce(&mut W) -> Result<()>) -> Result<()> {
        let own = &self.idle[rayon::current_thread_index().unwrap_or(0)];
        let kept = own.lock().expect("no thread panics here").pop();
        let mut worker = kept.unwrap_or_else(|| Box::new((self.new_worker)()));
        worker.path().clone_from(path);
        body(&mut worker)?;
        own.lock().expect("no thread panics here").push(worker);
        Ok(())
    }

    /// Visits branches `0..len` of a node, last first, and lets idle threads steal among the first
    /// `heavy`. The last branches should be the best, which is what a top-k search needs early.
    #[inline]
    pub fn branches<V>(&self, worker: &mut W, len: usize, heavy: usize, visit: &V) -> Result<()>
    where
        V: Fn(&mut W, usize) -> Result<()> + Sync,
    {
        if heavy == 0 || self.idle.len() == 1 {
            return (0..len).rev().try_for_each(|branch| visit(worker, branch));
        }
        let path = worker.path().clone();
        self.offer(worker, &path, 0..len, heavy, visit)
    }

    /// Works on the upper half of `range` while the lower half is on offer to other threads.
    fn offer<V>(&self, worker: &mut W, path: &W::Path, range: Range<usize>, heavy: usize, visit: &V) -> Result<()>
    where
        V: Fn(&mut W, usize) -> Result<()> + Sync,
    {
        if range.len() <= 1 || range.start >= heavy {
            return range.rev().try_for_each(|branch| visit(worker, branch));
        }
        let middle = range.start.midpoint(range.end).min(heavy);
        let lower = |worker: &mut W| self.offer(worker, path, range.start..middle, heavy, visit);
        let (upper, stolen) = rayon::join_context(
            |_| self.offer(worker, path, middle..range.end, heavy, visit),
            |context| context.migrated().then(|| self.with_worker(path, lower)),
        );
        upper?;
        stolen.unwrap_or_else(|| lower(worker))
    }

    pub fn into_all(self) -> impl Iterator<Item = Box<W>> {
        self.idle.into_iter().flat_map(|own| own.into_inner().expect("no thread panics here"))
    }
}
