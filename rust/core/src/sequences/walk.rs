//! The recursion, over both forms of a node.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::bitmaps::{Bitmaps, Branch, Scratch};
use super::cells::{Cell, End, Projection, Tally, Timeline};
use super::closed::Closure;
use super::paths::Path;
use super::sample::Sample;
use super::{Extension, Query, Sequences, Tokens};
use crate::results::{Collected, Collector, LONGEST, LocalCollector};
use crate::workers::{self, Workers};
use crate::{Claim, Control, Error, Result};

/// A result that passes this many bytes has its whole size estimated.
const ESTIMATED_FROM: f64 = (100 << 20) as f64;
/// It is refused if so many estimates are all so many times the budget.
const ESTIMATES: u128 = 2;
const MARGIN: f64 = 3.0;
/// A node with this many cells is worth sharing with other threads.
const HEAVY_CELLS: usize = 1 << 10;
/// A pattern that lacks more items than this is held as cells, where ends that cannot gain them are dropped.
const FEW_MORE: usize = 3;

/// By ascending count. Of equals the lowest token is last, and so is visited first.
pub(super) fn put_in_order(extensions: &mut [Extension]) {
    extensions.sort_unstable_by_key(|extension| (extension.count, Reverse(extension.token)));
}

/// One run of the search, on sequences that have only frequent items.
pub(super) struct Job<'j> {
    pub data: &'j Sequences<'j>,
    /// The id that each item has in the query and in the result, whose tokens are `output`.
    pub ids: &'j [u32],
    pub output: Tokens,
    pub query: &'j Query,
    pub show_progress: bool,
    pub control: &'j Control,
}

impl Job<'_> {
    pub fn run<'c>(&self, collector: &Collector<'_, 'c>) -> Result<Vec<Collected<'c>>> {
        let (query, control) = (self.query, self.control);
        let required = query.contains.iter().map(|item| self.ids.binary_search(item).ok().map(|id| id as u32));
        let Some(required) = required.collect::<Option<Vec<u32>>>() else { return Ok(Vec::new()) };
        let timeline = Timeline::new(self.data, query, &required, control)?;
        let mut claim = control.empty_claim();
        let root = Projection::root(&timeline, &mut claim, control)?;
        let walk = Walk {
            job: self,
            timeline: &timeline,
            root: &root,
            collector,
            workers: Workers::new(|| Worker::new(collector.local(self.output.bits()), timeline.tokens, control)),
            may_use_bitmaps: !query.limits_gaps() && query.within.is_none() && !self.data.is_weighted(),
            has_baskets: self.data.elements.items.len() > self.data.elements.len(),
            is_estimated: false.into(),
        };
        walk.workers.with_worker(&Vec::new(), |worker| walk.visit_root(worker))?;
        walk.workers.into_all().map(|worker| worker.local.close()).collect()
    }
}

/// Room for one node, kept for reuse so that the search allocates next to nothing.
#[derive(Default)]
struct Node {
    extensions: Vec<Extension>,
    reduced: Projection,
    delivered: Projection,
    bitmaps: Bitmaps,
}

struct Worker<'w, 'c> {
    pattern: Vec<u32>,
    /// The pattern in the tokens of the result.
    output: Vec<u32>,
    local: LocalCollector<'w, 'c>,
    /// If this is set, the worker estimates the size of the result and adds nothing to it.
    sample: Option<Sample>,
    tally: Tally,
    scratch: Scratch,
    closure: Closure,
    supporters: Vec<u32>,
    #[expect(clippy::vec_box, reason = "one is taken and put back at every node, and a pointer moves faster")]
    spare: Vec<Box<Node>>,
    claim: Claim<'w>,
}

impl workers::Worker for Worker<'_, '_> {
    type Path = Vec<u32>;

    fn path(&mut self) -> &mut Vec<u32> {
        &mut self.pattern
    }
}

impl<'w, 'c> Worker<'w, 'c> {
    fn new(local: LocalCollector<'w, 'c>, tokens: Tokens, control: &'w Control) -> Self {
        let (pattern, output, sample, scratch, closure, supporters, spare) = Default::default();
        let (tally, claim) = (Tally::new(tokens), control.empty_claim());
        Self { pattern, output, local, sample, tally, scratch, closure, supporters, spare, claim }
    }

    #[inline(always)]
    fn with_node(&mut self, body: impl FnOnce(&mut Self, &mut Node) -> Result<()>) -> Result<()> {
        let mut node = self.spare.pop().unwrap_or_default();
        body(self, &mut node)?;
        self.spare.push(node);
        Ok(())
    }
}

struct Walk<'w, 'c> {
    job: &'w Job<'w>,
    timeline: &'w Timeline<'w>,
    root: &'w (Projection, Vec<Extension>),
    collector: &'w Collector<'w, 'c>,
    workers: Workers<'w, Worker<'w, 'c>>,
    may_use_bitmaps: bool,
    has_baskets: bool,
    is_estimated: AtomicBool,
}

impl<'w, 'c> Walk<'w, 'c> {
    #[inline]
    fn min_count(&self) -> u64 {
        self.collector.floor() as u64
    }

    fn visit_root(&self, worker: &mut Worker<'w, 'c>) -> Result<()> {
        let ((root, extensions), control) = (self.root, self.job.control);
        let shows_progress = self.job.show_progress && worker.sample.is_none();
        if shows_progress {
            control.begin_steps(extensions.len());
        }
        if !self.report_extensions(worker, extensions)? {
            return Ok(());
        }
        self.branch(worker, extensions, root.cells.len() >= HEAVY_CELLS, |worker, extension| {
            self.visit_cells(worker, &root.cells, root.ends_of(extension), extension.count)?;
            control.finish_steps(usize::from(shows_progress));
            Ok(())
        })
    }

    /// Searches below the current pattern, which has these `ends` and this `count`.
    fn visit_cells(&self, worker: &mut Worker<'w, 'c>, cells: &[Cell], ends: &[End], count: u64) -> Result<()> {
        let (timeline, query) = (self.timeline, self.job.query);
        let list_supporters = |found: &mut Vec<u32>| {
            found.extend(ends.iter().map(|end| timeline.sequence_of(end.element)));
            found.dedup();
        };
        let goes_on = match (query.closed, query.consecutive) {
            (false, _) => true,
            (true, false) => self.report_if_closed(worker, count, list_supporters)?,
            (true, true) => self.report_if_closed_path(worker, count, ends)?,
        };
        if !goes_on {
            return Ok(());
        }
        let more = query.sizes.start().saturating_sub(worker.pattern.len());
        let is_lacking = more > FEW_MORE || timeline.lacking(&worker.pattern).next().is_some();
        let promising = is_lacking.then(|| timeline.promising(ends, &worker.pattern, more));
        let ends = promising.as_deref().unwrap_or(ends);
        worker.with_node(|worker, Node { extensions, reduced, delivered, bitmaps }| {
            worker.tally.count(timeline, cells, ends);
            worker.tally.extensions(self.min_count(), extensions);
            if !self.report_extensions(worker, extensions)? {
                return Ok(());
            }
            let Worker { tally, scratch, claim, .. } = worker;
            let mut below = (cells, ends);
            if !query.limits_gaps() {
                reduced.reduce(timeline, cells, ends, tally, claim)?;
                if self.may_use_bitmaps
                    && !is_lacking
                    && bitmaps.fill(timeline, (reduced, tally), extensions, scratch, claim)?
                {
                    return self.expand_bitmaps(worker, bitmaps, extensions);
                }
                below = (&reduced.cells, &reduced.ends);
            }
            delivered.deliver(timeline, below, extensions, tally, claim)?;
            self.branch(worker, extensions, ends.len() * extensions.len() >= HEAVY_CELLS, |worker, extension| {
                self.visit_cells(worker, below.0, delivered.ends_of(extension), extension.count)
            })
        })
    }

    fn expand_bitmaps(&self, worker: &mut Worker<'w, 'c>, node: &Bitmaps, siblings: &[Extension]) -> Result<()> {
        self.branch(worker, siblings, node.is_heavy(siblings.len()), |worker, pivot| {
            if self.job.query.closed
                && !self.report_if_closed(worker, pivot.count, |found| node.supporters(pivot, found))?
            {
                return Ok(());
            }
            let branch =
                Branch { node, siblings, pivot, tokens: self.timeline.tokens, kernel: self.job.control.kernel };
            worker.with_node(|worker, Node { extensions, bitmaps, .. }| {
                branch.extensions(self.min_count(), self.has_baskets, &mut worker.scratch, extensions);
                if !self.report_extensions(worker, extensions)? {
                    return Ok(());
                }
                put_in_order(extensions);
                branch.project(extensions, bitmaps, &mut worker.scratch, &mut worker.claim)?;
                self.expand_bitmaps(worker, bitmaps, extensions)
            })
        })
    }

    /// Calls `visit` with the pattern grown by each of the extensions that may lead to anything wanted.
    #[inline(always)]
    fn branch<V>(&self, worker: &mut Worker<'w, 'c>, extensions: &[Extension], is_heavy: bool, visit: V) -> Result<()>
    where
        V: Fn(&mut Worker<'w, 'c>, Extension) -> Result<()> + Sync,
    {
        let control = self.job.control;
        if worker.pattern.len() >= LONGEST {
            return Err(control.fail(Error::Length { limit: LONGEST }));
        }
        if !self.is_estimated.load(Relaxed)
            && self.collector.size().bytes() >= ESTIMATED_FROM
            && !self.is_estimated.swap(true, Relaxed)
        {
            self.refuse_if_hopeless()?;
        }
        let grow = |worker: &mut Worker<'w, 'c>, branch: usize| {
            control.check()?;
            let extension = extensions[branch];
            worker.pattern.push(extension.token);
            if self.may_lead_to_wanted(worker, extension.count as i64) {
                visit(worker, extension)?;
            }
            worker.pattern.pop();
            Ok(())
        };
        let Some(sample) = &mut worker.sample else {
            return self.workers.branches(worker, extensions.len(), if is_heavy { extensions.len() } else { 0 }, &grow);
        };
        sample.choose(extensions, self.min_count()).into_iter().try_for_each(|(branch, share)| {
            worker.sample.iter_mut().for_each(|sample| sample.share = share);
            grow(worker, branch)
        })
    }

    /// Could anything be wanted in the branch of the current pattern, which has this `count`?
    #[inline(always)]
    fn may_lead_to_wanted(&self, worker: &mut Worker<'w, 'c>, count: i64) -> bool {
        // A closed pattern is reported in its own branch, and any other already has been.
        let size = worker.pattern.len() + usize::from(!self.job.query.closed);
        worker.local.wants(count, size)
            && (worker.local.tied_at(count).is_none() || self.may_win_tie(worker, count, size))
    }

    /// The same where the branch can at best tie with the `k`-th pattern, as countless patterns may.
    #[cold]
    fn may_win_tie(&self, worker: &mut Worker<'w, 'c>, count: i64, size: usize) -> bool {
        let with_required = worker.pattern.len() + self.timeline.lacking(&worker.pattern).count();
        let least_size = size.max(with_required).max(*self.job.query.sizes.start());
        self.translate(worker);
        // All the patterns of the branch start with this one.
        worker.local.tied_at(count).is_none_or(|last| (least_size, &worker.output[..]) < (last.len(), last))
    }

    /// Reports the extensions of the current pattern, unless they must be closed. Returns whether to visit them.
    #[inline]
    fn report_extensions(&self, worker: &mut Worker<'w, 'c>, extensions: &[Extension]) -> Result<bool> {
        let query = self.job.query;
        for extension in extensions.iter().rev().take_while(|_| !query.closed) {
            worker.pattern.push(extension.token);
            if self.is_asked_for(&worker.pattern) {
                self.report(worker, extension.count)?;
            }
            worker.pattern.pop();
        }
        Ok(!extensions.is_empty() && (query.closed || worker.pattern.len() + 1 < *query.sizes.end()))
    }

    /// Reports the current pattern if it is closed. Returns whether to search below it.
    fn report_if_closed(
        &self,
        worker: &mut Worker<'w, 'c>,
        count: u64,
        list: impl FnOnce(&mut Vec<u32>),
    ) -> Result<bool> {
        let (Worker { closure, supporters, pattern, .. }, Job { control, query, .. }) = (&mut *worker, self.job);
        supporters.clear();
        list(supporters);
        closure.set_pattern(self.timeline, pattern);
        if !closure.may_lead_to_closed(self.timeline, supporters, control)? {
            return Ok(false);
        }
        if self.is_asked_for(pattern) && closure.is_closed(self.timeline, supporters, control)? {
            self.report(worker, count)?;
        }
        Ok(worker.pattern.len() < *query.sizes.end())
    }

    /// The same for a path, which has these `ends`.
    fn report_if_closed_path(&self, worker: &mut Worker<'w, 'c>, count: u64, ends: &[End]) -> Result<bool> {
        let path = Path::new(self.timeline, &worker.pattern, ends);
        if !path.may_lead_to_closed() {
            return Ok(false);
        }
        if self.is_asked_for(&worker.pattern) && path.is_closed() {
            self.report(worker, count)?;
        }
        Ok(worker.pattern.len() < *self.job.query.sizes.end())
    }

    #[inline]
    fn is_asked_for(&self, pattern: &[u32]) -> bool {
        self.job.query.sizes.contains(&pattern.len()) && self.timeline.lacking(pattern).next().is_none()
    }

    #[inline]
    fn report(&self, worker: &mut Worker<'w, 'c>, count: u64) -> Result<()> {
        if let Some(sample) = &mut worker.sample {
            sample.add(worker.pattern.len());
            return Ok(());
        }
        self.translate(worker);
        worker.local.take(count as i64, count, &worker.output)
    }

    /// Writes the current pattern in the tokens of the result.
    #[inline]
    fn translate(&self, worker: &mut Worker<'w, 'c>) {
        let (tokens, Job { ids, output, .. }) = (self.timeline.tokens, self.job);
        let translated =
            |&token: &u32| ids[tokens.item(token) as usize] | (u32::from(tokens.is_joining(token)) * output.joins);
        worker.output.clear();
        worker.output.extend(worker.pattern.iter().map(translated));
    }

    /// Fails if samples of the search say that the result is far past the budget. The other threads go on meanwhile.
    #[cold]
    fn refuse_if_hopeless(&self) -> Result<()> {
        let mut worker = Worker::new(self.collector.local(1), self.timeline.tokens, self.job.control);
        self.collector.size().refuse_if_hopeless(
            MARGIN,
            (0..ESTIMATES).map(|seed| {
                worker.sample = Some(Sample::new(seed));
                self.visit_root(&mut worker)?;
                let sample = worker.sample.take().expect("it was just set");
                Ok([sample.rows, sample.items])
            }),
        )
    }
}
