//! The best rules so far, shared by all threads.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashSet;

use super::{Discovery, DiscoveryQuery, Target};
use crate::sort::sort_by;
use crate::{Control, Price, Result};

/// The score and the count of the last rule that is still wanted.
#[derive(Clone, Copy)]
pub(super) struct Bar {
    score: f64,
    count: u64,
    /// How often the bar had been raised when this copy was taken.
    version: u64,
}

impl Bar {
    pub const LOWEST: Self = Self { score: f64::NEG_INFINITY, count: 0, version: 0 };

    /// A rule that ties may still win on its items.
    #[inline]
    pub fn admits(&self, score: f64, count: u64) -> bool {
        score > self.score || (score == self.score && count >= self.count)
    }
}

/// Ordered so that the better rule is the lesser.
struct Ranked(f64, Discovery);

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> Ordering {
        fn ties(rule: &Discovery) -> impl Ord {
            (Reverse(rule.count), rule.antecedent.len(), &rule.antecedent, rule.target)
        }
        other.0.total_cmp(&self.0).then_with(|| ties(&self.1).cmp(&ties(&other.1)))
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ranked {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ranked {}

/// The lock is taken only when a rule is accepted or the bar has moved, which soon becomes rare.
pub(super) struct Best<'c> {
    rules: Mutex<BinaryHeap<Ranked>>,
    version: AtomicU64,
    top_k: usize,
    known: HashSet<(&'c [u32], Target)>,
    /// What a rule costs in the result and, meanwhile, here.
    bytes_per_rule: f64,
    control: &'c Control,
}

impl<'c> Best<'c> {
    pub fn new(query: &'c DiscoveryQuery, price: Price, control: &'c Control) -> Self {
        Self {
            rules: Mutex::default(),
            version: AtomicU64::new(0),
            top_k: query.top_k.unwrap_or(usize::MAX),
            known: query.known.iter().map(|(antecedent, target)| (&antecedent[..], *target)).collect(),
            bytes_per_rule: price.of(1.0, query.log_critical.len().min(8) as f64) + 2.0 * size_of::<Ranked>() as f64,
            control,
        }
    }

    /// Brings a thread's copy of the bar up to date.
    #[inline]
    pub fn refresh(&self, bar: &mut Bar) {
        let version = self.version.load(Relaxed);
        if version != bar.version
            && let Some(Ranked(score, last)) = self.rules.lock().expect("no thread panics here").peek()
        {
            *bar = Bar { score: *score, count: last.count, version };
        }
    }

    pub fn offer(&self, score: f64, rule: Discovery) -> Result<()> {
        if self.known.contains(&(&rule.antecedent[..], rule.target)) {
            return Ok(());
        }
        let mut rules = self.rules.lock().expect("no thread panics here");
        // Adding zero turns −0 into +0, which `total_cmp` would tell apart.
        rules.push(Ranked(score + 0.0, rule));
        if rules.len() > self.top_k {
            rules.pop();
        }
        if rules.len() == self.top_k {
            self.version.fetch_add(1, Relaxed);
        }
        self.control.afford(rules.len() as f64, rules.len() as f64 * self.bytes_per_rule)
    }

    pub fn into_sorted(self) -> Result<Vec<Discovery>> {
        let rules = self.rules.into_inner().expect("no thread panics here").into_vec();
        let mut order: Vec<&Ranked> = rules.iter().collect();
        sort_by(&mut order, &Ord::cmp, self.control)?;
        order.into_iter().map(|ranked| self.control.check().map(|()| ranked.1.clone())).collect()
    }
}
