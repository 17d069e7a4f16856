//! The best rules so far, shared by all threads.
//!
//! A thread never waits to add a rule. If the list is in use, the rule stays in the thread's own buffer until later.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};

use super::{Counts, DiscoveryQuery, Rule};
use crate::sort::sort_by;
use crate::{Control, Price, Result, ResultSize, TopK};

/// The score and the count of the last rule that is still wanted.
#[derive(Clone, Copy)]
pub(super) struct Threshold {
    pub score: f64,
    pub count: u64,
    /// How often the threshold had been raised when this copy was taken.
    version: u64,
}

impl Threshold {
    pub const LOWEST: Self = Self { score: f64::NEG_INFINITY, count: 0, version: 0 };

    /// A rule that ties may still win on its items.
    #[inline]
    pub fn admits(&self, score: f64, count: u64) -> bool {
        score > self.score || (score == self.score && count >= self.count)
    }
}

struct Scored {
    score: f64,
    rule: Rule,
    counts: Counts,
    /// If only one rule is wanted of each set of items and sign, those.
    finding: Option<Finding>,
}

/// The ascending items of a rule, and whether it is negated.
type Finding = (Arc<[u32]>, bool);

impl Scored {
    /// As far as the [`Threshold`] tells rules apart.
    fn by_score(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then(other.counts.count.cmp(&self.counts.count))
    }

    /// The better rule is the lesser.
    fn by_rank(&self, other: &Self) -> Ordering {
        fn ties(found: &Scored) -> impl Ord {
            let Rule { antecedent, target } = &found.rule;
            (antecedent.len(), antecedent, *target)
        }
        self.by_score(other).then_with(|| ties(self).cmp(&ties(other)))
    }

    /// Of two rules with the same items and sign, is this the one to show?
    ///
    /// The more confident of two never has the lower count, so replacing one cannot lower the threshold.
    fn is_preferred_to(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.counts, &other.counts);
        let times = |a: u64, b: u64| u128::from(a) * u128::from(b);
        let confidence = times(theirs.count, ours.antecedent_count).cmp(&times(ours.count, theirs.antecedent_count));
        other.score.total_cmp(&self.score).then(confidence).then_with(|| self.by_rank(other)).is_lt()
    }
}

struct Shared {
    rules: TopK<Scored>,
    /// Where the rule of each finding is among those.
    places: HashMap<Finding, usize>,
    threshold: Threshold,
}

pub(super) struct Best<'c> {
    shared: Mutex<Shared>,
    /// One for each thread, so their locks are not contended.
    buffers: Vec<Mutex<Vec<Scored>>>,
    version: AtomicU64,
    top_k: usize,
    distinct: bool,
    known: HashSet<&'c Rule>,
    size: ResultSize<'c>,
    control: &'c Control,
}

impl<'c> Best<'c> {
    pub fn new(query: &'c DiscoveryQuery, price: Price, control: &'c Control) -> Self {
        let top_k = query.top_k.unwrap_or(usize::MAX);
        // What a rule takes in the result and, meanwhile, here.
        let bytes = price.of(1.0, query.log_critical.len().min(8) as f64) + 3.0 * size_of::<Scored>() as f64;
        Self {
            shared: Mutex::new(Shared {
                rules: TopK::new(top_k, top_k / 32),
                places: HashMap::default(),
                threshold: Threshold::LOWEST,
            }),
            buffers: (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect(),
            version: AtomicU64::new(0),
            top_k,
            distinct: query.distinct,
            known: query.known.iter().collect(),
            size: ResultSize::new(Price::per_row(bytes), control),
            control,
        }
    }

    pub fn is_known(&self, rule: &Rule) -> bool {
        self.known.contains(rule)
    }

    /// Brings a thread's copy of the threshold up to date, and says whether it had moved. Only then is the lock taken.
    #[inline]
    pub fn refresh(&self, threshold: &mut Threshold) -> bool {
        let has_moved = self.version.load(Relaxed) != threshold.version;
        if has_moved {
            *threshold = self.shared.lock().expect("no thread panics here").threshold;
        }
        has_moved
    }

    pub fn threshold(&self) -> Threshold {
        let mut threshold = Threshold::LOWEST;
        self.refresh(&mut threshold);
        threshold
    }

    /// The rule is certain to count only after [`flush`](Self::flush).
    pub fn offer(&self, score: f64, rule: Rule, counts: Counts) -> Result<()> {
        let finding = self.distinct.then(|| {
            let mut items = [&rule.antecedent[..], &[rule.target.item]].concat();
            items.sort_unstable();
            (items.into(), rule.target.negated)
        });
        let buffer =
            &mut self.buffers[rayon::current_thread_index().unwrap_or(0)].lock().expect("no thread panics here");
        buffer.push(Scored { score, rule, counts, finding });
        self.shared.try_lock().map_or(Ok(()), |mut shared| self.take_in(buffer, &mut shared))
    }

    /// Empties every thread's buffer.
    pub fn flush(&self) -> Result<()> {
        self.buffers.iter().try_for_each(|buffer| {
            let buffer = &mut buffer.lock().expect("no thread panics here");
            self.take_in(buffer, &mut self.shared.lock().expect("no thread panics here"))
        })
    }

    fn take_in(&self, buffer: &mut Vec<Scored>, shared: &mut Shared) -> Result<()> {
        let Shared { rules, places, .. } = shared;
        for scored in buffer.drain(..) {
            let end = rules.values().len();
            match scored.finding.clone().map_or(end, |finding| *places.entry(finding).or_insert(end)) {
                place if place == end => rules.push(scored),
                place if scored.is_preferred_to(&rules.values()[place]) => rules.values_mut()[place] = scored,
                _ => {}
            }
        }
        if rules.is_due() {
            self.raise_threshold(shared);
        }
        self.require_room(shared.rules.values().len())
    }

    /// Fails unless a result of so many rules would fit.
    pub fn require_room(&self, rules: usize) -> Result<()> {
        self.size.require(rules as f64, 0.0)
    }

    /// Rules that tie with the last are all kept: which of them wins depends on rules yet to come.
    fn raise_threshold(&self, Shared { rules, places, threshold }: &mut Shared) {
        rules.trim(Scored::by_score);
        places.clear();
        places.extend(
            rules.values().iter().zip(0..).filter_map(|(scored, place)| Some((scored.finding.clone()?, place))),
        );
        if let Some(last) = rules.last() {
            *threshold = Threshold { score: last.score, count: last.counts.count, version: threshold.version + 1 };
            self.version.store(threshold.version, Relaxed);
        }
    }

    pub fn into_sorted(self) -> Result<Vec<Rule>> {
        let shared = self.shared.into_inner().expect("no thread panics here");
        let mut ranked: Vec<&Scored> = shared.rules.values().iter().collect();
        sort_by(&mut ranked, &|a, b| a.by_rank(b), self.control)?;
        ranked.truncate(self.top_k);
        ranked.into_iter().map(|scored| self.control.check().map(|()| scored.rule.clone())).collect()
    }
}
