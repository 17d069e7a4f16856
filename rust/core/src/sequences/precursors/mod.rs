//! What raises the chance that an outcome comes next.
//!
//! Customers are compared at the same point of their sequences, up to their first outcome ([`rows`]), which makes the
//! stratified test a log-rank test. A pattern must pass it among all rows, and among those of each more general
//! pattern. [`screen`] counts all the patterns, and keeps those that a cheap bound cannot rule out. Those are then
//! tested, best first, until there are enough. If the times are dates, the [`clock`] must confirm each.

mod clock;
mod rows;
mod screen;

use std::borrow::Cow;
use std::sync::OnceLock;

use clock::Clock;
use rayon::prelude::*;
use rows::{Count, Marks, Row, Rows, tables};

use super::Sequences;
use crate::sort::{sort_by, sort_into_bins};
use crate::statistics::{common_odds_ratio, expected_and_excess, log_p_stratified};
use crate::strata::log_margin;
use crate::{Claim, Control, Lists, Price, Result, ResultSize};

/// The patterns that are tested at a time: enough to give every thread work, and few to waste past the last one wanted.
const BATCH: usize = 32;
/// The clock only confirms what has passed the corrected test, so its level is not corrected.
const CLOCK_LEVEL: f64 = 0.01;

/// What has happened by a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    #[default]
    Anything,
    One(u32),
    /// In any order, or at one time.
    Both(u32, u32),
    /// The second in a later element than the first.
    Then(u32, u32),
}

impl Pattern {
    pub fn items(self) -> Vec<u32> {
        match self {
            Self::Anything => vec![],
            Self::One(a) => vec![a],
            Self::Both(a, b) | Self::Then(a, b) => vec![a, b],
        }
    }

    /// The more general patterns, [`Anything`](Self::Anything) first.
    fn generalisations(self) -> Vec<Self> {
        match self {
            Self::Anything | Self::One(_) => vec![Self::Anything],
            Self::Both(a, b) => vec![Self::Anything, Self::One(a), Self::One(b)],
            Self::Then(a, b) => vec![Self::Anything, Self::One(a), Self::One(b), Self::Both(a, b)],
        }
    }
}

/// What a p-value is multiplied by: each form has a third of alpha, shared among its patterns.
#[derive(Clone, Copy)]
pub struct Corrections {
    /// Those that are in some row.
    items: f64,
}

impl Corrections {
    pub fn of(self, pattern: Pattern) -> f64 {
        let patterns = match pattern {
            Pattern::Anything | Pattern::One(_) => self.items,
            Pattern::Both(..) => self.items * (self.items - 1.0) / 2.0,
            Pattern::Then(..) => self.items * (self.items - 1.0),
        };
        3.0 * patterns.max(1.0)
    }
}

/// A pattern's figures. All but `log_p` are among all rows.
#[derive(Clone, Copy, Debug)]
pub struct Precursor {
    pub pattern: Pattern,
    /// The outcomes that followed it.
    pub count: u64,
    pub expected: f64,
    /// Those who had it before any outcome.
    pub customers: u64,
    /// With the bounds of its 95% interval.
    pub odds_ratio: [f64; 3],
    pub log_p: f64,
}

/// The data, prepared for one outcome.
pub struct Study<'s> {
    rows: Rows<'s>,
    groups: &'s [u32],
    /// If the sequences are sessions, the customer of each. Otherwise empty.
    owners: &'s [u32],
    /// The rows that have each item, ascending; and by item, where those start.
    occurrences: Vec<Row>,
    offsets: Vec<usize>,
    /// The counts of each item, and last those of all rows. Many patterns need them.
    known_counts: Vec<OnceLock<Vec<Count>>>,
    /// By item: the customers who have it, and later the outcome.
    hits: Vec<u64>,
    control: &'s Control,
    _claim: Claim<'s>,
}

impl<'s> Study<'s> {
    /// The outcome is any of the items `outcome`. `groups` has a number for each element, or is empty.
    pub fn new(
        data: &'s Sequences,
        outcome: &[u32],
        groups: &'s [u32],
        owners: &'s [u32],
        control: &'s Control,
    ) -> Result<Self> {
        let (rows, mut claim) = (Rows::new(data, outcome, groups, control)?, control.empty_claim());
        let cells = |sequence: usize| {
            let start = data.span(sequence).start;
            data.cells_in(start..start + rows.len_of(sequence) as usize).len()
        };
        let mut occurrences: Vec<Row> = claim.zeroed((0..data.len()).map(cells).sum())?;
        let entries = |sequence: usize| {
            rows.of(sequence).flat_map(move |(place, items)| {
                items.iter().map(move |&item| (item as usize, Row { sequence: sequence as u32, place }))
            })
        };
        let offsets = sort_into_bins(data.len(), entries, data.items, &mut occurrences, control)?;
        let hits_of = |ends: &[usize]| {
            let sequences = by_sequence(&occurrences[ends[0]..ends[1]]).map(|own| own[0].sequence as usize);
            sequences.filter(|&sequence| rows.has_outcome[sequence]).map(|sequence| data.weight(sequence)).sum()
        };
        let hits: Vec<u64> = offsets.par_windows(2).map(hits_of).collect();
        claim.add::<Count>(rows.strata() * hits.iter().filter(|&&hits| hits > 0).count())?;
        let known_counts = claim.zeroed(data.items + 1)?;
        Ok(Self { rows, groups, owners, occurrences, offsets, known_counts, hits, control, _claim: claim })
    }

    /// The customers whose first outcome comes after some other element.
    pub fn outcomes(&self) -> u64 {
        self.counts(Pattern::Anything).iter().map(|count| count.hits).sum()
    }

    pub fn corrections(&self) -> Corrections {
        Corrections { items: self.offsets.windows(2).filter(|ends| ends[0] < ends[1]).count() as f64 }
    }

    /// The patterns that pass, by descending `count − expected`.
    pub fn discover(&self, alpha: f64, top_k: Option<usize>, has_dates: bool, price: Price) -> Result<Vec<Precursor>> {
        let control = self.control;
        let critical = screen::Critical { alpha, corrections: self.corrections() };
        let (mut candidates, _claim) = screen::candidates(self, critical)?;
        sort_by(&mut candidates, &|a, b| b.excess.total_cmp(&a.excess).then(a.pattern.cmp(&b.pattern)), control)?;

        let clock = (has_dates && !candidates.is_empty()).then(|| Clock::new(&self.rows, self.groups, control));
        let clock = clock.transpose()?;
        let passes = |one: &Precursor| {
            let confirms = |clock: &Clock| clock.log_p(&self.onsets(one.pattern), one.count) <= CLOCK_LEVEL.ln();
            one.log_p <= critical.of(one.pattern) && clock.as_ref().is_none_or(confirms)
        };

        let (top_k, mut found) = (top_k.unwrap_or(usize::MAX), Vec::new());
        control.begin_steps(candidates.len());
        for batch in candidates.chunks(BATCH) {
            let tested = self.measure(&Vec::from_iter(batch.iter().map(|candidate| candidate.pattern)))?;
            found.par_extend(tested.into_par_iter().filter(passes));
            found.truncate(top_k);
            ResultSize::new(price, control).require(found.len() as f64, 2.0 * found.len() as f64)?;
            control.finish_steps(batch.len());
            if found.len() == top_k {
                break;
            }
        }
        Ok(found)
    }

    /// The figures of given patterns.
    pub fn measure(&self, patterns: &[Pattern]) -> Result<Vec<Precursor>> {
        patterns.par_iter().map(|&pattern| self.measure_one(pattern)).collect()
    }

    /// The sequences that have each pattern before any outcome, and those of them that then have one. An entry will
    /// take `bytes` in the result.
    pub fn covers(&self, patterns: &[Pattern], bytes: f64) -> Result<[Lists<'static>; 2]> {
        let those = |needs_outcome: bool| {
            let cover = |place: usize| {
                let sequences = self.onsets(patterns[place]).into_iter().map(|onset| onset.sequence);
                let sequences = sequences.filter(|&one| !needs_outcome || self.rows.has_outcome[one as usize]);
                self.control.check().map(|()| sequences.collect())
            };
            Lists::build_affordable(patterns.len(), cover, bytes, self.control)
        };
        Ok([those(false)?, those(true)?])
    }

    fn measure_one(&self, pattern: Pattern) -> Result<Precursor> {
        // The onsets of two patterns, and a sum for each customer.
        let _claim = self.control.claim::<[Row; 3]>(self.rows.data.len())?;
        let onsets = self.onsets(pattern);
        let own = self.counts_from(&onsets);
        let mut found = Precursor {
            pattern,
            count: own.iter().map(|count| count.hits).sum(),
            expected: 0.0,
            customers: onsets.iter().map(|onset| self.rows.data.weight(onset.sequence as usize)).sum(),
            odds_ratio: [f64::NAN; 3],
            log_p: f64::NEG_INFINITY,
        };
        for general in pattern.generalisations() {
            self.control.check()?;
            let tables = tables(&own, &self.counts(general));
            let design_effect = match self.owners {
                [] => 1.0,
                owners => self.rows.design_effect(&onsets, &self.onsets(general), &tables, owners),
            };
            let (expected, excess) = expected_and_excess(tables.iter().copied());
            if general == Pattern::Anything {
                (found.expected, found.odds_ratio) = (expected, common_odds_ratio(&tables, design_effect));
            }
            let log_p = if excess > 0.0 { log_p_stratified(&tables, log_margin(true)) } else { 0.0 };
            found.log_p = found.log_p.max(log_p / design_effect);
        }
        Ok(found)
    }

    /// For each sequence that has an item, the rows with it.
    fn holders(&self, item: u32) -> impl Iterator<Item = &[Row]> {
        by_sequence(&self.occurrences[self.offsets[item as usize]..self.offsets[item as usize + 1]])
    }

    /// For each sequence that has a pattern, the first row in which it holds.
    fn onsets(&self, pattern: Pattern) -> Vec<Row> {
        let (a, b) = match pattern {
            Pattern::Anything => {
                let sequences = (0..self.rows.data.len()).filter(|&sequence| self.rows.len_of(sequence) > 0);
                return sequences.map(|sequence| Row { sequence: sequence as u32, place: 0 }).collect();
            }
            Pattern::One(a) => return self.holders(a).map(|rows| rows[0]).collect(),
            Pattern::Both(a, b) | Pattern::Then(a, b) => (a, b),
        };
        let mut with_b = self.holders(b).peekable();
        let onset = |first: Row| {
            while with_b.next_if(|rows| rows[0].sequence < first.sequence).is_some() {}
            let seconds = with_b.next_if(|rows| rows[0].sequence == first.sequence)?;
            match pattern {
                Pattern::Then(..) => seconds.iter().copied().find(|second| second.place > first.place),
                _ => Some(Row { place: first.place.max(seconds[0].place), ..first }),
            }
        };
        self.holders(a).map(|rows| rows[0]).filter_map(onset).collect()
    }

    fn counts(&self, pattern: Pattern) -> Cow<'_, [Count]> {
        let count = || self.counts_from(&self.onsets(pattern));
        match pattern {
            Pattern::Anything => self.known_counts[self.hits.len()].get_or_init(count).into(),
            Pattern::One(a) if self.hits[a as usize] > 0 => self.known_counts[a as usize].get_or_init(count).into(),
            _ => count().into(),
        }
    }

    fn counts_from(&self, onsets: &[Row]) -> Vec<Count> {
        let mut marks = vec![Marks::default(); self.rows.strata()];
        onsets.iter().for_each(|&onset| self.rows.mark(&mut marks, onset));
        self.rows.counts(&marks)
    }
}

fn by_sequence(rows: &[Row]) -> impl Iterator<Item = &[Row]> {
    rows.chunk_by(|a, b| a.sequence == b.sequence)
}
