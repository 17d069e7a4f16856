//! Rules that have passed the cheap tests, and wait to be scored together and verified, best first.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::best::Threshold;
use super::ranking::{BATCH, LeastHits, NEVER};
use super::verify::Verifier;
use super::{Counts, Outcomes, Rule, Search, Target, in_order};
use crate::Result;

/// A call of the ranking takes about a millisecond, and a late one leaves the threshold too low. So the queue is
/// processed when it has this many rules, or else after a wait that starts short and grows by a quarter each time.
const FULL: usize = BATCH / 8;
const FIRST_WAIT: Duration = Duration::from_millis(5);
/// A thread submits this many rules at a time.
const SUBMITTED: usize = 256;

type Candidate = (Rule, Counts);

struct Pending {
    candidates: Vec<Candidate>,
    since: Instant,
    patience: Duration,
}

pub(super) struct Queue<'s> {
    waiting: Mutex<Pending>,
    /// Verifiers that are not in use. They are kept for the counts that they remember.
    idle: Mutex<Vec<Verifier<'s>>>,
}

impl Default for Queue<'_> {
    fn default() -> Self {
        let waiting = Pending { candidates: Vec::new(), since: Instant::now(), patience: FIRST_WAIT };
        Self { waiting: Mutex::new(waiting), idle: Mutex::default() }
    }
}

impl Queue<'_> {
    /// Adds `more`, and says whether the queue is due to be processed.
    fn add(&self, more: &mut Vec<Candidate>) -> bool {
        let mut waiting = self.waiting.lock().expect("no thread panics here");
        waiting.candidates.append(more);
        let is_stale = waiting.since.elapsed() >= waiting.patience;
        if is_stale {
            waiting.patience = waiting.patience * 5 / 4;
        }
        is_stale || waiting.candidates.len() >= FULL
    }

    fn take(&self) -> Vec<Candidate> {
        let mut waiting = self.waiting.lock().expect("no thread panics here");
        waiting.since = Instant::now();
        std::mem::take(&mut waiting.candidates)
    }
}

/// One thread's way into the queue.
pub(super) struct Proposer<'p, 's> {
    search: &'p Search<'s>,
    verifier: Verifier<'s>,
    pending: Vec<Candidate>,
    threshold: Threshold,
    /// As of the last [`refresh`](Self::refresh).
    pub least_hits: LeastHits<'s>,
}

impl<'p, 's> Proposer<'p, 's> {
    pub fn new(search: &'p Search<'s>) -> Self {
        let (verifier, threshold) = (Verifier::new(search.population), search.best.threshold());
        Self { search, verifier, pending: Vec::new(), threshold, least_hits: search.least_hits(&threshold) }
    }

    #[inline]
    pub fn refresh(&mut self) {
        if self.search.best.refresh(&mut self.threshold) {
            self.least_hits = self.search.least_hits(&self.threshold);
        }
    }

    /// Puts a rule in the queue, unless the constraints or the threshold rule it out. `antecedent` is in any order.
    pub fn propose(&mut self, antecedent: &[u32], target: Target, outcomes: Outcomes) -> Result<()> {
        let Search { bounds, ceilings, best, .. } = self.search;
        if !self.search.meets_constraints(antecedent, target, outcomes) {
            return Ok(());
        }
        let mut rule = Rule { antecedent: antecedent.to_vec(), target };
        rule.antecedent.sort_unstable();
        if ceilings.needs_expected()
            && ceilings.is_hopeless(target, outcomes, Some(self.verifier.least_expected(&rule, outcomes.hits)))
        {
            return Ok(());
        }
        let critical = bounds.log_critical(antecedent.len());
        let Some(counts) = self.verifier.counts(&rule, outcomes, critical) else { return Ok(()) };
        if !best.is_known(&rule) && !ceilings.is_hopeless(target, outcomes, Some(counts.expected)) {
            self.pending.push((rule, counts));
        }
        if self.pending.len() < SUBMITTED { Ok(()) } else { self.submit() }
    }

    /// Adds this thread's rules to the queue, and processes that if it is due.
    pub fn submit(&mut self) -> Result<()> {
        let is_due = !self.pending.is_empty() && self.search.queue.add(&mut self.pending);
        if is_due { self.search.process_queue() } else { Ok(()) }
    }
}

impl<'s> Search<'s> {
    /// Is the rule confident enough, and does it have the required items?
    pub(super) fn meets_constraints(&self, antecedent: &[u32], target: Target, outcomes: Outcomes) -> bool {
        outcomes.hits as f64 / (outcomes.hits + outcomes.misses) as f64 >= self.query.min_confidence
            && self.query.contains.iter().all(|item| *item == target.item || antecedent.contains(item))
    }

    /// The hits that a rule of this pass needs to reach the threshold, and to be significant over the whole population.
    pub(super) fn least_hits(&self, threshold: &Threshold) -> LeastHits<'s> {
        let total = self.population.data().total();
        self.ceilings.least_hits(threshold, |least, hits| {
            let fewest = self.bounds.fewest_hits(*self.sizes.start(), least, Outcomes { hits, misses: total - hits });
            if fewest <= hits { fewest } else { NEVER }
        })
    }

    /// Scores the waiting rules, and offers those that pass the threshold and are accepted.
    pub(super) fn process_queue(&self) -> Result<()> {
        let candidates = self.queue.take();
        if candidates.is_empty() {
            return Ok(());
        }
        let scores = self.ranking.scores(&candidates.iter().map(|candidate| candidate.1).collect::<Vec<_>>(), true)?;
        // Adding zero turns −0 into +0, which `total_cmp` would tell apart.
        let scored = || scores.iter().map(|score| score + 0.0).zip(&candidates);

        let threshold = self.best.threshold();
        let mut hopeful: Vec<_> =
            scored().filter(|(score, (_, counts))| threshold.admits(*score, counts.count)).collect();
        hopeful
            .sort_unstable_by(|(a, (_, first)), (b, (_, second))| b.total_cmp(a).then(second.count.cmp(&first.count)));
        in_order(
            hopeful.len(),
            || threshold,
            |threshold, place| {
                let (score, (rule, counts)) = hopeful[place];
                self.best.refresh(threshold);
                let is_admitted = threshold.admits(score, counts.count);
                if is_admitted && self.is_accepted(rule)? {
                    self.best.offer(score, rule.clone(), *counts)?;
                }
                Ok(is_admitted)
            },
        )?;
        self.best.flush()?;

        let threshold = self.best.threshold();
        scored().for_each(|(score, (rule, counts))| self.ceilings.learn(rule.target, counts, score, &threshold));
        Ok(())
    }

    fn is_accepted(&self, rule: &Rule) -> Result<bool> {
        let idle = || self.queue.idle.lock().expect("no thread panics here");
        let mut verifier = idle().pop().unwrap_or_else(|| Verifier::new(self.population));
        let is_accepted = verifier.is_accepted(rule, self.bounds);
        idle().push(verifier);
        is_accepted
    }
}
