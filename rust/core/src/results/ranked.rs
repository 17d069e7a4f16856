//! Patterns that are found one at a time, each with a score: all that reach a threshold, or the best `k`.
//!
//! A pattern is a list of *tokens*. The order is by higher score, then fewer tokens, then ascending tokens.
//!
//! A depth-first search with no threshold would lose itself among poor patterns before it had seen `k` good ones.
//! So for the best `k` it is run at falling thresholds until one gives enough, and during a run each worker
//! raises the threshold to its own `k`-th best.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use rayon::prelude::*;

use super::keys::BLOCK;
use super::storage::{LocalStorage, Storage};
use crate::lists::{concat_slices, split_into};
use crate::sort::sort_by;
use crate::{Claim, Control, Error, Lists, Price, Result, ResultSize, TopK};

/// The most tokens in a pattern. It also bounds the depth of a search.
pub const LONGEST: usize = (1 << SIZE_BITS) - 1;
const SIZE_BITS: u32 = 12;
/// The bits of a place that number the tokens of one worker.
const START_BITS: u32 = 40;
/// Each threshold that is tried for the best `k` is between so many times lower than the last.
const FALLS: (f64, f64) = (1.1, 3.0);

#[derive(Clone, Copy, Default)]
struct Entry {
    score: i64,
    /// The size, and then as many tokens as fit, which settle most ties.
    head: u64,
    count: u64,
    /// The number of the worker, above where the tokens start among that worker's.
    place: u64,
}

impl Entry {
    #[inline]
    fn size(&self) -> usize {
        (self.head >> (u64::BITS - SIZE_BITS)) as usize
    }

    #[inline]
    fn tokens<'t>(&self, parts: &'t [Vec<u32>]) -> &'t [u32] {
        &parts[(self.place >> START_BITS) as usize][(self.place % (1 << START_BITS)) as usize..][..self.size()]
    }

    /// The better is the lesser.
    #[inline]
    fn by_rank(&self, other: &Self, parts: &[Vec<u32>]) -> Ordering {
        let key = |entry: &Self| i128::from(!entry.score) << 64 | i128::from(entry.head);
        key(self).cmp(&key(other)).then_with(|| self.tokens(parts).cmp(other.tokens(parts)))
    }
}

/// Which patterns are wanted.
#[derive(Clone, Copy)]
pub(crate) struct Selection {
    pub min_score: i64,
    /// No pattern scores more.
    pub max_score: i64,
    pub top_k: Option<usize>,
    pub price: Price,
}

impl Selection {
    /// Those patterns. `search` is called for each run, and returns what its workers collected.
    pub fn run<'c>(
        self,
        search: impl Fn(&Collector<'_, 'c>) -> Result<Vec<Collected<'c>>>,
        control: &'c Control,
    ) -> Result<Ranked<'c>> {
        let run = |floor: i64, storage: &Storage| {
            search(&Collector { top_k: self.top_k, floor: floor.into(), storage, control })
        };
        let storage = Storage::new(self.price, Storage::usual_limit(control), control);
        let Some(k) = self.top_k else {
            return Ranked::new(storage.complete(|storage| run(self.min_score, storage))?, self, control);
        };
        let (mut floor, mut fall, mut found) = (self.max_score, FALLS.1, 0.0);
        loop {
            let lower = ((floor as f64 / fall) as i64).min(floor - 1);
            floor = if lower > self.min_score.max(0) { lower } else { self.min_score };
            let parts = run(floor, &storage)?;
            let before =
                std::mem::replace(&mut found, parts.iter().map(|part| part.entries.values().len() as f64).sum());
            // A threshold that is far too low is costly, so the next aims at 1.5 k, as if rows grew by a power law.
            let power = (found / before).ln() / fall.ln();
            let aim = (1.5 * k as f64 / found).powf(1.0 / power);
            fall = if power > 0.0 && power.is_finite() { aim.clamp(FALLS.0, FALLS.1) } else { FALLS.1 };
            if floor == self.min_score || found >= k as f64 {
                return Ranked::new(parts, self, control);
            }
        }
    }
}

/// What the workers of one run share.
pub(crate) struct Collector<'s, 'c> {
    top_k: Option<usize>,
    /// The least score that is still wanted.
    floor: AtomicI64,
    storage: &'s Storage<'s>,
    control: &'c Control,
}

impl<'c> Collector<'_, 'c> {
    #[inline]
    pub fn floor(&self) -> i64 {
        self.floor.load(Relaxed)
    }

    /// The size of what has been found so far, if all of it is to be kept; otherwise 0.
    #[inline]
    pub fn size(&self) -> &ResultSize<'_> {
        &self.storage.size
    }

    /// For one worker, whose tokens have at most so many bits.
    pub fn local(&self, token_bits: u32) -> LocalCollector<'_, 'c> {
        let (k, claims) = (self.top_k.unwrap_or(usize::MAX), [(); 2].map(|()| self.control.empty_claim()));
        let collected = Collected { entries: TopK::new(k, k / 2), tokens: [Vec::new()], claims };
        LocalCollector {
            shared: self,
            storage: self.storage.local(),
            token_bits,
            last: (i64::MIN, usize::MAX),
            collected,
        }
    }
}

/// The patterns that one worker found.
pub(crate) struct Collected<'c> {
    entries: TopK<Entry>,
    tokens: [Vec<u32>; 1],
    /// For the entries, and for the tokens.
    claims: [Claim<'c>; 2],
}

impl Collected<'_> {
    fn bytes(&self) -> usize {
        size_of_val(self.entries.values()) + size_of_val(&*self.tokens[0])
    }
}

/// Where one worker puts its patterns.
pub(crate) struct LocalCollector<'s, 'c> {
    shared: &'s Collector<'s, 'c>,
    storage: LocalStorage<'s>,
    token_bits: u32,
    /// The score and the size of its own `k`-th best.
    last: (i64, usize),
    collected: Collected<'c>,
}

impl<'c> LocalCollector<'_, 'c> {
    /// Could a pattern of at most this score, and at least this size, be in the result?
    #[inline]
    pub fn wants(&self, score: i64, size: usize) -> bool {
        score >= self.shared.floor() && (score > self.last.0 || size <= self.last.1)
    }

    /// The worker's `k`-th best, if it has this score. Only a shorter pattern, or one with lower tokens, is then wanted.
    #[inline]
    pub fn tied_at(&self, score: i64) -> Option<&[u32]> {
        let Collected { entries, tokens, .. } = &self.collected;
        if score == self.last.0 { entries.last().map(|last| last.tokens(tokens)) } else { None }
    }

    #[inline]
    pub fn take(&mut self, score: i64, count: u64, tokens: &[u32]) -> Result<()> {
        if tokens.len() > LONGEST {
            return Err(self.shared.control.fail(Error::Length { limit: LONGEST }));
        }
        let keeps_all = self.shared.top_k.is_none();
        if !self.wants(score, tokens.len())
            || (keeps_all && !self.storage.add(1.0, tokens.len() as f64, self.collected.bytes())?)
        {
            return Ok(());
        }
        let (mut head, mut room) = (tokens.len() as u64, u64::BITS - SIZE_BITS);
        for &token in tokens.iter().take((room / self.token_bits) as usize) {
            (head, room) = (head << self.token_bits | u64::from(token), room - self.token_bits);
        }
        let Collected { entries, tokens: [all], claims } = &mut self.collected;
        entries.reserve(&mut claims[0])?;
        claims[1].reserve(all, tokens.len())?;
        entries.push(Entry { score, head: head << room, count, place: all.len() as u64 });
        all.extend_from_slice(tokens);
        if keeps_all { Ok(()) } else { self.keep_best() }
    }

    /// When it is due, drops all but the best and raises the threshold.
    fn keep_best(&mut self) -> Result<()> {
        let Collected { entries, tokens, .. } = &mut self.collected;
        if entries.values().len() % BLOCK == 0 {
            self.shared.size().require(entries.certain() as f64, entries.certain() as f64)?;
        }
        if !entries.is_due() {
            return Ok(());
        }
        entries.trim(|a, b| a.by_rank(b, tokens));
        let (mut claim, mut kept) = (self.shared.control.empty_claim(), Vec::new());
        claim.reserve(&mut kept, entries.values().iter().map(Entry::size).sum())?;
        for entry in entries.values_mut() {
            let start = kept.len() as u64;
            kept.extend_from_slice(entry.tokens(tokens));
            entry.place = start;
        }
        tokens[0].clear();
        tokens[0].extend_from_slice(&kept);
        if let Some(last) = entries.last() {
            self.last = (last.score, last.size());
            self.shared.floor.fetch_max(last.score, Relaxed);
        }
        Ok(())
    }

    pub fn close(mut self) -> Result<Collected<'c>> {
        self.storage.report(if self.shared.top_k.is_none() { self.collected.bytes() } else { 0 })?;
        Ok(self.collected)
    }
}

/// A result in its final order, whose columns are yet to be written out.
pub struct Ranked<'c> {
    entries: Vec<Entry>,
    parts: Vec<Vec<u32>>,
    _claims: Vec<Claim<'c>>,
    control: &'c Control,
}

impl<'c> Ranked<'c> {
    fn new(mut collected: Vec<Collected<'c>>, selection: Selection, control: &'c Control) -> Result<Self> {
        collected.par_iter_mut().zip(0..u16::MAX).for_each(|(part, worker)| {
            part.entries.values_mut().iter_mut().for_each(|entry| entry.place |= u64::from(worker) << START_BITS);
        });
        let mut entries =
            concat_slices(collected.iter().map(|part| part.entries.values()), &mut control.empty_claim())?;
        let (parts, mut claims): (Vec<_>, Vec<_>) =
            collected.into_iter().map(|Collected { tokens: [all], claims: [_, claim], .. }| (all, claim)).unzip();
        sort_by(&mut entries, &|a, b| a.by_rank(b, &parts), control)?;
        entries.truncate(selection.top_k.unwrap_or(usize::MAX));
        entries.shrink_to_fit();
        // The price of a row includes its entry.
        let tokens: usize = entries.par_iter().with_min_len(BLOCK).map(Entry::size).sum();
        claims.push(ResultSize::new(selection.price, control).claim(entries.len() as f64, tokens as f64)?);
        Ok(Self { entries, parts, _claims: claims, control })
    }

    pub fn scores(&self) -> Vec<i64> {
        self.entries.par_iter().with_min_len(BLOCK).map(|entry| entry.score).collect()
    }

    pub fn counts(&self) -> Vec<u64> {
        self.entries.par_iter().with_min_len(BLOCK).map(|entry| entry.count).collect()
    }

    /// Where each pattern starts and ends among the tokens.
    pub fn offsets(&self) -> Vec<usize> {
        crate::lists::offsets_of(self.entries.iter().map(Entry::size))
    }

    /// The tokens of all the patterns, end to end, each as `name` gives it.
    pub fn tokens<T: Copy + Default + Send>(&self, name: impl Fn(u32) -> T + Sync) -> Result<Vec<T>> {
        let blocks = || self.entries.par_chunks(BLOCK);
        let lengths: Vec<usize> = blocks().map(|block| block.iter().map(Entry::size).sum()).collect();
        // Room for the result was claimed along with the entries.
        let mut cells = vec![T::default(); lengths.iter().sum()];
        blocks().zip(split_into(&mut cells, lengths)).try_for_each(|(block, mut cells)| {
            for tokens in block.iter().map(|entry| entry.tokens(&self.parts)) {
                let row = cells.split_off_mut(..tokens.len()).expect("the sizes were added up");
                row.iter_mut().zip(tokens).for_each(|(cell, &token)| *cell = name(token));
            }
            self.control.check()
        })?;
        Ok(cells)
    }

    pub fn lists(&self, name: impl Fn(u32) -> u32 + Sync) -> Result<Lists<'static>> {
        Ok(Lists::new(self.offsets(), self.tokens(name)?))
    }
}
