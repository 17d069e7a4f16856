//! The best rules so far, shared by all threads.
//!
//! A thread never waits to add a rule. If the list is in use, the rule stays in the thread's own tray until later.

use std::cmp::{Ordering, Reverse};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::{HashMap, HashSet};

use super::{Counts, DiscoveryQuery, Rule};
use crate::sort::sort_by;
use crate::{Control, Price, Result};

/// The score and the count of the last rule that is still wanted.
#[derive(Clone, Copy)]
pub(super) struct Bar {
    pub score: f64,
    pub count: u64,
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

struct Scored {
    score: f64,
    rule: Rule,
    counts: Counts,
}

impl Scored {
    /// The better rule is the lesser.
    fn by_rank(&self, other: &Self) -> Ordering {
        fn ties(found: &Scored) -> impl Ord {
            let Rule { antecedent, target } = &found.rule;
            (Reverse(found.counts.count), antecedent.len(), antecedent, *target)
        }
        other.score.total_cmp(&self.score).then_with(|| ties(self).cmp(&ties(other)))
    }

    /// Of two rules with the same items and sign, is this the one to show?
    ///
    /// The more confident of two never has the lower count, so replacing one cannot lower the bar.
    fn is_preferred_to(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.counts, &other.counts);
        let times = |a: u64, b: u64| u128::from(a) * u128::from(b);
        let confidence = times(theirs.count, ours.antecedent_count).cmp(&times(ours.count, theirs.antecedent_count));
        other.score.total_cmp(&self.score).then(confidence).then_with(|| self.by_rank(other)).is_lt()
    }
}

/// What counts as one row of the result.
#[derive(PartialEq, Eq, Hash)]
enum Finding {
    Rule(Rule),
    Items { items: Vec<u32>, negated: bool },
}

struct Shortlist {
    rules: HashMap<Finding, Scored>,
    bar: Bar,
    /// The rules that were added since the bar was set.
    fresh: usize,
}

pub(super) struct Best<'c> {
    shortlist: Mutex<Shortlist>,
    /// One for each thread, so their locks are not contended.
    trays: Vec<Mutex<Vec<(Finding, Scored)>>>,
    version: AtomicU64,
    top_k: usize,
    distinct: bool,
    known: HashSet<&'c Rule>,
    /// What a rule costs in the result and, meanwhile, here.
    bytes_per_rule: f64,
    control: &'c Control,
}

impl<'c> Best<'c> {
    pub fn new(query: &'c DiscoveryQuery, price: Price, control: &'c Control) -> Self {
        let held = 3 * size_of::<(Finding, Scored)>();
        Self {
            shortlist: Mutex::new(Shortlist { rules: HashMap::default(), bar: Bar::LOWEST, fresh: 0 }),
            trays: (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect(),
            version: AtomicU64::new(0),
            top_k: query.top_k.unwrap_or(usize::MAX),
            distinct: query.distinct,
            known: query.known.iter().collect(),
            bytes_per_rule: price.of(1.0, query.log_critical.len().min(8) as f64) + held as f64,
            control,
        }
    }

    pub fn is_known(&self, rule: &Rule) -> bool {
        self.known.contains(rule)
    }

    /// Brings a thread's copy of the bar up to date, and says whether it had moved. Only then is the lock taken.
    #[inline]
    pub fn refresh(&self, bar: &mut Bar) -> bool {
        let has_moved = self.version.load(Relaxed) != bar.version;
        if has_moved {
            *bar = self.shortlist.lock().expect("no thread panics here").bar;
        }
        has_moved
    }

    pub fn bar(&self) -> Bar {
        let mut bar = Bar::LOWEST;
        self.refresh(&mut bar);
        bar
    }

    /// The rule is certain to count only after [`settle`](Self::settle).
    pub fn offer(&self, score: f64, rule: Rule, counts: Counts) -> Result<()> {
        let tray = &mut self.trays[rayon::current_thread_index().unwrap_or(0)].lock().expect("no thread panics here");
        tray.push((self.finding(&rule), Scored { score, rule, counts }));
        self.shortlist.try_lock().map_or(Ok(()), |mut shortlist| self.take_in(tray, &mut shortlist))
    }

    /// Empties every tray.
    pub fn settle(&self) -> Result<()> {
        self.trays.iter().try_for_each(|tray| {
            let tray = &mut tray.lock().expect("no thread panics here");
            self.take_in(tray, &mut self.shortlist.lock().expect("no thread panics here"))
        })
    }

    fn take_in(&self, tray: &mut Vec<(Finding, Scored)>, shortlist: &mut Shortlist) -> Result<()> {
        for (finding, scored) in tray.drain(..) {
            if shortlist.rules.get(&finding).is_none_or(|held| scored.is_preferred_to(held)) {
                shortlist.rules.insert(finding, scored);
                shortlist.fresh += 1;
            }
        }
        // Raising the bar takes a pass over the list, so a long list waits for several new rules.
        let rows = shortlist.rules.len();
        if rows >= self.top_k && shortlist.fresh > rows / 32 {
            self.raise_bar(shortlist);
        }
        self.control.afford(rows as f64, rows as f64 * self.bytes_per_rule)
    }

    fn finding(&self, rule: &Rule) -> Finding {
        if !self.distinct {
            return Finding::Rule(rule.clone());
        }
        let mut items = [&rule.antecedent[..], &[rule.target.item]].concat();
        items.sort_unstable();
        Finding::Items { items, negated: rule.target.negated }
    }

    /// Rules that tie with the last are all kept: which of them wins depends on rules yet to come.
    fn raise_bar(&self, shortlist: &mut Shortlist) {
        let mut ranked: Vec<&Scored> = shortlist.rules.values().collect();
        let last = ranked.select_nth_unstable_by(self.top_k - 1, |a, b| a.by_rank(b)).1;
        let bar = Bar { score: last.score, count: last.counts.count, version: shortlist.bar.version + 1 };
        shortlist.rules.retain(|_, scored| bar.admits(scored.score, scored.counts.count));
        (shortlist.bar, shortlist.fresh) = (bar, 0);
        self.version.store(bar.version, Relaxed);
    }

    pub fn into_sorted(self) -> Result<Vec<Rule>> {
        let shortlist = self.shortlist.into_inner().expect("no thread panics here");
        let mut ranked: Vec<&Scored> = shortlist.rules.values().collect();
        sort_by(&mut ranked, &|a, b| a.by_rank(b), self.control)?;
        ranked.truncate(self.top_k);
        ranked.into_iter().map(|scored| self.control.check().map(|()| scored.rule.clone())).collect()
    }
}
