//! What follows what, in the transactions of each customer.
//!
//! A customer's transactions at one time are one *element* of their *sequence* ([`data`]). A *pattern* is a list of
//! itemsets, and a customer has it if those are in elements of theirs, in that order and within the limits on time.
//!
//! Patterns grow an item at a time, depth first ([`walk`]). The item either *joins* the last itemset or starts a new
//! one. A node knows the *ends* of its pattern, which are the elements at which some occurrence of it ends (the
//! id-lists of SPADE, Zaki 2001). They are held as places in a list of cells while the data is sparse ([`cells`]),
//! and as bits once that is cheaper ([`bitmaps`]). [`closed`] and [`paths`] tell whether a pattern is closed, and
//! [`sample`] whether a result is hopeless.
//!
//! [`rules`] finds sequential rules with the same search, unless their [`rule_estimate`] is hopeless. [`order`] tests
//! which of two items comes first, and [`matching`] finds the sequences that have given patterns or rules.
//!
//! [`next_steps`], [`funnel`] and [`precursors`] answer the questions that are asked of an event log.

mod bitmaps;
mod cells;
mod closed;
mod data;
pub mod funnel;
pub mod matching;
pub mod next_steps;
mod occurrences;
pub mod order;
mod paths;
pub mod precursors;
mod rule_estimate;
pub mod rules;
mod sample;
mod walk;
mod windows;

use std::ops::RangeInclusive;

pub use data::{Events, Sequences};

use crate::lists::offsets_of;
use crate::results::{Ranked, Selection};
use crate::{Control, Lists, Price, Result};

/// Which patterns to find. Sizes and `contains` do not change what is closed.
#[derive(Clone, Debug)]
pub struct Query {
    /// At least 1.
    pub min_count: u64,
    pub top_k: Option<usize>,
    /// Only those that are part of no pattern with the same count. It does not go with `max_gap`.
    pub closed: bool,
    /// Only *paths*, whose itemsets are in elements that directly follow each other.
    pub consecutive: bool,
    /// The most time between consecutive elements.
    pub max_gap: Option<u64>,
    /// The most time from the first element to the last.
    pub within: Option<u64>,
    /// In items. Starts at 1 or more.
    pub sizes: RangeInclusive<usize>,
    /// Items that every pattern holds somewhere.
    pub contains: Vec<u32>,
    /// Only the patterns of one itemset. It does not go with `closed`.
    pub is_one_itemset: bool,
}

impl Query {
    pub fn new(min_count: u64) -> Self {
        let (top_k, closed, consecutive, max_gap, within, contains, is_one_itemset) = Default::default();
        Self { min_count, top_k, closed, consecutive, max_gap, within, sizes: 1..=usize::MAX, contains, is_one_itemset }
    }

    /// Whether an element may be too far from the one before it in a pattern.
    fn limits_gaps(&self) -> bool {
        self.consecutive || self.max_gap.is_some()
    }
}

/// A pattern is a list of *tokens*: an item, below a bit that says whether it joins the itemset before it.
/// Among patterns of one size, the order of their tokens is that of their lists of itemsets.
#[derive(Clone, Copy)]
struct Tokens {
    joins: u32,
}

impl Tokens {
    fn for_items(items: usize) -> Self {
        Self { joins: items.next_power_of_two() as u32 }
    }

    fn bits(self) -> u32 {
        self.joins.ilog2() + 1
    }

    #[inline(always)]
    fn item(self, token: u32) -> u32 {
        token & (self.joins - 1)
    }

    #[inline(always)]
    fn is_joining(self, token: u32) -> bool {
        token >= self.joins
    }
}

/// A frequent way to grow a pattern.
#[derive(Clone, Copy, Default)]
struct Extension {
    count: u64,
    token: u32,
    /// Where its ends are kept.
    slot: u32,
}

/// Patterns in order: higher count first, then fewer items, then ascending itemsets.
pub struct Patterns<'c> {
    ranked: Ranked<'c>,
    tokens: Tokens,
}

impl Patterns<'_> {
    pub fn counts(&self) -> Vec<u64> {
        self.ranked.counts()
    }

    /// The items of each pattern, end to end.
    pub fn items(&self) -> Result<Lists<'static>> {
        self.ranked.lists(|token| self.tokens.item(token))
    }

    /// The same items alone, each as `name` gives it.
    pub fn named<T: Copy + Default + Send>(&self, name: impl Fn(u32) -> T + Sync) -> Result<Vec<T>> {
        self.ranked.tokens(|token| name(self.tokens.item(token)))
    }

    /// Where each pattern starts and ends among the itemsets, and where each itemset does among the items.
    pub fn nesting(&self) -> Result<(Vec<usize>, Vec<usize>)> {
        let is_start = self.ranked.tokens(|token| !self.tokens.is_joining(token))?;
        let itemsets = |ends: &[usize]| is_start[ends[0]..ends[1]].iter().filter(|&&is_start| is_start).count();
        let patterns = offsets_of(self.ranked.offsets().windows(2).map(itemsets));
        let (mut starts, mut len) = (vec![0; patterns[patterns.len() - 1] + 1], 0);
        for (place, &is_start) in is_start.iter().enumerate() {
            starts[len] = place;
            len += usize::from(is_start);
        }
        starts[len] = is_start.len();
        Ok((patterns, starts))
    }

    pub fn sizes(&self) -> Vec<u64> {
        self.ranked.offsets().windows(2).map(|ends| (ends[1] - ends[0]) as u64).collect()
    }
}

/// The patterns that `query` asks for.
pub fn mine<'c>(data: &Sequences, query: &Query, price: Price, control: &'c Control) -> Result<Patterns<'c>> {
    search(data, query, price, true, control)
}

/// As [`mine`]. A search that is a small part of a run does not `show_progress`.
fn search<'c>(
    data: &Sequences,
    query: &Query,
    price: Price,
    show_progress: bool,
    control: &'c Control,
) -> Result<Patterns<'c>> {
    let may_count = |&sequence: &usize| {
        let cells = data.cells(sequence);
        cells.len() >= *query.sizes.start() && query.contains.iter().all(|item| cells.contains(item))
    };
    let mut chosen: Vec<usize> = (0..data.len()).filter(may_count).collect();
    if query.closed {
        // A short sequence rules out most of the items that might be common to all.
        chosen.sort_by_key(|&sequence| data.cells(sequence).len());
    }
    let max_score = chosen.iter().map(|&sequence| data.weight(sequence)).sum::<u64>() as i64;
    let selection = Selection { min_score: query.min_count as i64, max_score, top_k: query.top_k, price };
    let tokens = Tokens::for_items(data.items);
    let ranked = selection.run(
        |collector| {
            let (frequent, ids) = data.reduced(&chosen, collector.floor() as u64, query.consecutive, control)?;
            let job = walk::Job { data: &frequent, ids: &ids, output: tokens, query, show_progress, control };
            job.run(collector)
        },
        control,
    )?;
    Ok(Patterns { ranked, tokens })
}

/// The median of some lengths of time, whose order it changes; NaN if there are none.
fn median(gaps: &mut [u64]) -> f64 {
    let len = gaps.len();
    if len == 0 {
        return f64::NAN;
    }
    let (lower, &mut upper, _) = gaps.select_nth_unstable(len / 2);
    let lower = if len % 2 == 1 { upper } else { lower.iter().copied().max().unwrap_or(upper) };
    (lower as f64).midpoint(upper as f64)
}
