//! Counting every pattern, and ruling out those that a floor under their p-value shows to fail.
//!
//! A thread takes one first item at a time, and reads the sequences that have it: those with the outcome to see which
//! second items have hits enough, and then all of them to count the rows of those pairs.

use rayon::prelude::*;

use super::rows::{Count, Marks, Row, tables};
use super::{Corrections, Pattern, Study};
use crate::data::NONE;
use crate::lists::concat_slices;
use crate::statistics::{Moments, expected_and_excess};
use crate::strata::log_margin;
use crate::{Claim, Result};

/// The strata of all the pairs that one thread counts at a time. With more, the sequences are read again.
const MOST_STRATA: usize = 1 << 18;

#[derive(Clone, Copy)]
pub(super) struct Critical {
    pub alpha: f64,
    pub corrections: Corrections,
}

impl Critical {
    /// The logarithm of the highest p-value that passes.
    pub fn of(self, pattern: Pattern) -> f64 {
        (self.alpha / self.corrections.of(pattern)).ln()
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Candidate {
    pub pattern: Pattern,
    /// Its hits less those expected, among all rows.
    pub excess: f64,
}

/// The patterns that may pass, in no order.
pub(super) fn candidates<'s>(study: &Study<'s>, critical: Critical) -> Result<(Vec<Candidate>, Claim<'s>)> {
    let control = study.control;
    // Any k of n rows are the hits with a chance of at least n^−k.
    let rows: f64 = study.counts(Pattern::Anything).iter().map(|count| count.rows as f64).sum();
    let least_hits = ((-critical.of(Pattern::Both(0, 0)) / (rows + 2.0).ln()).ceil() as u64).max(1);
    let firsts: Vec<u32> = (0..).zip(&study.hits).filter_map(|(item, &hits)| (hits > 0).then_some(item)).collect();
    control.begin_steps(firsts.len());
    let _buffers = control.claim::<[u64; 3]>(study.hits.len() * rayon::current_num_threads())?;
    let screen_first = |screen: &mut Screen, &first: &u32| {
        let found = screen.starting_with(first)?;
        control.finish_steps(1);
        Ok((control.claim::<Candidate>(found.len())?, found))
    };
    let parts: Vec<_> =
        firsts.par_iter().map_init(|| Screen::new(study, critical, least_hits), screen_first).collect::<Result<_>>()?;
    let mut claim = control.empty_claim();
    Ok((concat_slices(parts.iter().map(|part| &part.1[..]), &mut claim)?, claim))
}

/// One thread's buffers.
struct Screen<'s> {
    study: &'s Study<'s>,
    critical: Critical,
    /// No pair with fewer passes.
    least_hits: u64,
    reader: Reader,
    /// By item; zeros between calls.
    hits: Vec<u64>,
    /// By item: its place among the second items that are being counted, or [`NONE`].
    slots: Vec<u32>,
}

impl<'s> Screen<'s> {
    fn new(study: &'s Study, critical: Critical, least_hits: u64) -> Self {
        let items = study.hits.len();
        let reader = Reader { stamps: vec![0; items], stamp: 0 };
        Self { study, critical, least_hits, reader, hits: vec![0; items], slots: vec![NONE; items] }
    }

    fn starting_with(&mut self, a: u32) -> Result<Vec<Candidate>> {
        let Study { rows, control, .. } = self.study;
        let (one, strata) = (Pattern::One(a), rows.strata());
        let mut found = Vec::from_iter(self.screened(one, &self.study.counts(one), &[]));
        for seconds in self.seconds(a)?.chunks((MOST_STRATA / strata).max(1)) {
            let mut claim = control.empty_claim();
            // For each second item: the marks of both items, and then those of the two in order.
            let mut marks: Vec<Marks> = claim.zeroed(2 * strata * seconds.len())?;
            seconds.iter().zip(0..).for_each(|(&b, slot)| self.slots[b as usize] = slot);
            for own in self.study.holders(a) {
                control.check()?;
                self.reader.read(self.study, own[0], |b, is_in_order, onset| {
                    let slot = self.slots[b as usize];
                    if slot != NONE {
                        rows.mark(&mut marks[(2 * slot as usize + usize::from(is_in_order)) * strata..], onset);
                    }
                });
            }
            for (&b, marks) in seconds.iter().zip(marks.chunks(2 * strata)) {
                control.check()?;
                self.slots[b as usize] = NONE;
                let (both, in_order) = (rows.counts(&marks[..strata]), rows.counts(&marks[strata..]));
                found.extend(self.screened(Pattern::Then(a, b), &in_order, &both));
                if a < b {
                    found.extend(self.screened(Pattern::Both(a, b), &both, &[]));
                }
            }
        }
        Ok(found)
    }

    /// The other items that have enough hits together with `a`.
    fn seconds(&mut self, a: u32) -> Result<Vec<u32>> {
        let (Study { rows, control, .. }, mut seen) = (self.study, Vec::new());
        for own in self.study.holders(a).filter(|own| rows.has_outcome[own[0].sequence as usize]) {
            control.check()?;
            let weight = rows.data.weight(own[0].sequence as usize);
            self.reader.read(self.study, own[0], |b, is_in_order, _| {
                if !is_in_order {
                    seen.extend((self.hits[b as usize] == 0).then_some(b));
                    self.hits[b as usize] += weight;
                }
            });
        }
        seen.retain(|&b| std::mem::take(&mut self.hits[b as usize]) >= self.least_hits && b != a);
        Ok(seen)
    }

    /// A pattern with these counts, unless it is sure to fail. `both` has those of its items in any order.
    fn screened(&self, pattern: Pattern, own: &[Count], both: &[Count]) -> Option<Candidate> {
        let (hits, mut candidate) = (own.iter().map(|count| count.hits).sum(), None);
        for general in pattern.generalisations() {
            let among = if matches!(general, Pattern::Both(..)) { both.into() } else { self.study.counts(general) };
            let tables = tables(own, &among);
            let (_, excess) = expected_and_excess(tables.iter().copied());
            if excess <= 0.0 || Moments::of(&tables).least_log_tail(hits, log_margin(true)) > self.critical.of(pattern)
            {
                return None;
            }
            candidate.get_or_insert(Candidate { pattern, excess });
        }
        candidate
    }
}

struct Reader {
    /// By item: the stamp that it was last seen with. The rows after the first item have one more than those up to it.
    stamps: Vec<u64>,
    stamp: u64,
}

impl Reader {
    /// For the sequence whose first item is in the row `first`: calls `visit` with each second item, whether the
    /// pattern is that of the two in order, and its onset.
    #[inline]
    fn read(&mut self, study: &Study, first: Row, mut visit: impl FnMut(u32, bool, Row)) {
        self.stamp += 2;
        for (place, items) in study.rows.of(first.sequence as usize) {
            let (is_later, onset) = (place > first.place, Row { place: place.max(first.place), ..first });
            for &item in items {
                let seen = std::mem::replace(&mut self.stamps[item as usize], self.stamp + u64::from(is_later));
                if seen < self.stamp {
                    visit(item, false, onset);
                }
                if is_later && seen <= self.stamp {
                    visit(item, true, onset);
                }
            }
        }
    }
}
