//! The best descriptions, by branch and bound. Shorter ones come first, which raises the threshold for the rest.
//!
//! Items are added one at a time, while some part of the cover could still reach the threshold. For each choice of
//! columns to add ranges of, a *box* holds the possible values of both ends of each range. It is halved until its
//! widest and its narrowest cover show that nothing in it can reach the threshold, or until it is one description.
//!
//! Many ranges give the same cover, and only the plainest counts. Each bound must rule out a row that the rest of the
//! description allows, and must lie next to a row of the cover. A range that rules out only the rows with no value
//! has one bound: the lower, if the cover leaves room for one.

use std::cmp::Reverse;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::Query;
use super::bitmaps::Bitmaps;
use super::sample::{Sample, Scale, Span};
use crate::{Control, Price, Result, ResultSize, TopK};

/// Bounds are summed in another order than qualities, and so may be lower by rounding alone.
const ROUNDING: f64 = 1.0 - 1e-9;
/// What a description takes here and in the result, roughly.
const BYTES: f64 = 400.0;

/// The better is the lesser. Positive floats are in the order of their bits.
type Entry = (Reverse<u64>, usize, Vec<Span>);

/// The lowest and the highest bin that each end of one range may be.
#[derive(Clone, Copy)]
struct Ends<'s> {
    scale: &'s Scale,
    low: Span,
    high: Span,
}

struct Search<'s> {
    sample: &'s Sample<'s>,
    bitmaps: Bitmaps<'s>,
    /// By id, the weight of the rows with that id or a lower one.
    running: Vec<f64>,
    /// The fewest of these rows that a cover may have.
    min_count: f64,
    best: Mutex<TopK<Entry>>,
    /// The bits of the least quality that is still wanted.
    threshold: AtomicU64,
    size: ResultSize<'s>,
    control: &'s Control,
}

pub(super) fn search(sample: &Sample, query: &Query, control: &Control) -> Result<Vec<Vec<Span>>> {
    // By id: the weight, the excess, and a sum from which Hölder's inequality bounds the quality of any of its rows.
    let (mut tallies, exponent) = (vec![[0.0; 3]; sample.width()], sample.target.exponent);
    // Scaled by the highest, so that no power overflows.
    let highest = sample.values.iter().map(|value| value - sample.mean).fold(f64::MIN_POSITIVE, f64::max);
    for (row, ids) in sample.rows.iter().enumerate() {
        control.check()?;
        let (weight, excess) = (sample.weight(row), sample.values[row] - sample.mean);
        let best = if excess > 0.0 { libm::pow(excess / highest, 1.0 / exponent).max(f64::MIN_POSITIVE) } else { 0.0 };
        for tally in ids.iter().map(|&id| id as usize) {
            let [a, b, c] = tallies[tally];
            tallies[tally] = [a + weight, b + weight * excess, c + weight * best];
        }
    }
    // Only the searched rows have bitmaps, so a size among the held-out ones is scaled to them.
    let scale = query.held_out.map_or(1.0, |table| sample.total / table.data.total() as f64);
    let min_count = if query.min_count > 1 { query.min_count as f64 * scale } else { 0.0 };
    // Single items set a first threshold, so that most items of a large shop need no bitmap.
    let of_items = &tallies[..sample.items as usize];
    let large = of_items.iter().filter(|tally| tally[0] >= min_count);
    let mut qualities: Vec<f64> = large.map(|tally| sample.quality(tally[1], tally[0])).collect();
    qualities.sort_unstable_by(|a, b| b.total_cmp(a));
    let threshold = (ROUNDING * qualities.get(query.top_k - 1).copied().unwrap_or(0.0)).max(f64::MIN_POSITIVE);
    let reach = |item: u32| sample.quality(highest * libm::pow(of_items[item as usize][2], exponent), 1.0);
    let items: Vec<u32> = (0..sample.items).filter(|&item| reach(item) >= ROUNDING * threshold).collect();

    let running = tallies.iter().scan(0.0, |sum, tally| Some(*sum + tally[0]).inspect(|&next| *sum = next)).collect();
    let (bitmaps, threshold) = (Bitmaps::new(sample, &items, control)?, threshold.to_bits().into());
    let (best, size) =
        (TopK::new(query.top_k, query.top_k / 32).into(), ResultSize::new(Price::per_row(BYTES), control));
    let search = Search { sample, bitmaps, running, min_count, best, threshold, size, control };
    let longest = sample.rows.iter().map(<[u32]>::len).max().unwrap_or(0).min(query.max_conditions);
    control.begin_steps(longest);
    for size in 1..=longest {
        search.add_items(&[], &search.bitmaps.all, &items, size)?;
        search.rule_out_ties();
        control.finish_steps(1);
    }
    let best = search.best.into_inner().expect("no thread panics here");
    Ok(best.into_sorted().into_iter().map(|entry| entry.2).collect())
}

#[inline(always)]
fn intersect(both: &mut [u64], a: &[u64], b: &[u64]) {
    both.iter_mut().zip(a.iter().zip(b)).for_each(|(both, (a, b))| *both = a & b);
}

impl<'s> Search<'s> {
    #[inline(always)]
    fn is_promising(&self, bound: f64) -> bool {
        bound >= ROUNDING * f64::from_bits(self.threshold.load(Relaxed))
    }

    #[inline(always)]
    fn is_large(&self, cover: &[u64]) -> bool {
        self.min_count == 0.0 || self.bitmaps.count(cover) >= self.min_count
    }

    /// The descriptions that are yet to come are longer, so they lose a tie with the last. There may be countless ties.
    fn rule_out_ties(&self) {
        let mut best = self.best.lock().expect("no thread panics here");
        best.trim(Entry::cmp);
        if let Some(&(Reverse(last), ..)) = best.last() {
            self.threshold.fetch_max((f64::from_bits(last) / ROUNDING / ROUNDING).to_bits(), Relaxed);
        }
    }

    fn offer(&self, cover: &[u64], spans: Vec<Span>) -> Result<()> {
        let quality = self.bitmaps.quality(cover);
        if quality < f64::from_bits(self.threshold.load(Relaxed)) {
            return Ok(());
        }
        let mut best = self.best.lock().expect("no thread panics here");
        best.offer((Reverse(quality.to_bits()), spans.len(), spans));
        if let Some(&(Reverse(last), ..)) = best.last() {
            self.threshold.fetch_max(last, Relaxed);
        }
        self.size.require(best.certain() as f64, 0.0)
    }

    /// Tries each way to add `more` conditions to the items of `path`: some of `items`, and then ranges.
    fn add_items(&self, path: &[Span], cover: &[u64], items: &[u32], more: usize) -> Result<()> {
        let (bitmaps, mut both, mut promising) = (&self.bitmaps, cover.to_vec(), Vec::new());
        let with = |item: u32| [path, &[[item; 2]]].concat();
        self.control.kernel.run(
            #[inline(always)]
            || {
                for &item in items {
                    self.control.check()?;
                    intersect(&mut both, cover, bitmaps.of(item));
                    if !self.is_large(&both) {
                        continue;
                    }
                    if more == 1 && self.is_promising(bitmaps.ceiling(&both)) {
                        self.offer(&both, with(item))?;
                    } else if more > 1 && self.is_promising(bitmaps.bound(&both, &bitmaps.none)) {
                        promising.push(item);
                    }
                }
                Ok(())
            },
        )?;
        promising.par_iter().enumerate().try_for_each(|(place, &item)| {
            let mut both = cover.to_vec();
            intersect(&mut both, cover, bitmaps.of(item));
            self.add_items(&with(item), &both, &promising[place + 1..], more - 1)
        })?;
        self.add_ranges(path, cover, &[], &self.sample.scales, more)
    }

    /// Tries each way to add ranges of `more` of these `scales` to those `chosen`.
    fn add_ranges(
        &self,
        path: &[Span],
        cover: &[u64],
        chosen: &[Ends],
        scales: &'s [Scale],
        more: usize,
    ) -> Result<()> {
        if more == 0 {
            return self.control.kernel.run(
                #[inline(always)]
                || self.search_box(path, cover, chosen),
            );
        }
        scales.par_iter().enumerate().try_for_each(|(place, scale)| {
            let any = [scale.first, scale.last()];
            let chosen = [chosen, &[Ends { scale, low: any, high: any }]].concat();
            self.add_ranges(path, cover, &chosen, &scales[place + 1..], more - 1)
        })
    }

    #[inline(always)]
    fn search_box(&self, path: &[Span], cover: &[u64], whole: &[Ends]) -> Result<()> {
        let (mut outer, mut inner) = (cover.to_vec(), cover.to_vec());
        // The boxes that wait, end to end.
        let (mut waiting, mut ranges) = (whole.to_vec(), Vec::new());
        while let Some(start) = waiting.len().checked_sub(whole.len()) {
            self.control.check()?;
            ranges.clear();
            ranges.extend(waiting.drain(start..));
            outer.copy_from_slice(cover);
            inner.copy_from_slice(cover);
            for ends in &ranges {
                self.narrow(&mut outer, ends.scale, [ends.low[0], ends.high[1]]);
                self.narrow(&mut inner, ends.scale, [ends.low[1], ends.high[0]]);
            }
            let is_promising = self.is_large(&outer) && self.is_promising(self.bitmaps.bound(&outer, &inner));
            if !is_promising || !self.may_be_tight(&outer, &ranges) {
                continue;
            }
            if let Some((range, halves)) = self.halves(&ranges) {
                for half in halves {
                    ranges[range] = half;
                    waiting.extend_from_slice(&ranges);
                }
            } else if self.all_bounds_matter(cover, &ranges, &mut inner) {
                let spans = ranges.iter().map(|ends| [ends.low[0], ends.high[0]]);
                self.offer(&outer, path.iter().copied().chain(spans).collect())?;
            }
        }
        Ok(())
    }

    /// For each word, the rows in these bins of `scale`.
    #[inline(always)]
    fn within(&self, scale: &Scale, [low, high]: Span) -> impl Iterator<Item = u64> {
        let below = if low == scale.first { &self.bitmaps.none } else { self.bitmaps.of(low - 1) };
        self.bitmaps.of(high).iter().zip(below).map(|(up_to, below)| up_to & !below)
    }

    #[inline(always)]
    fn narrow(&self, cover: &mut [u64], scale: &Scale, bins: Span) {
        cover.iter_mut().zip(self.within(scale, bins)).for_each(|(cover, rows)| *cover &= rows);
    }

    #[inline(always)]
    fn has_any(&self, cover: &[u64], scale: &Scale, bins: Span) -> bool {
        cover.iter().zip(self.within(scale, bins)).any(|(cover, rows)| cover & rows != 0)
    }

    /// Could each range of the box have a bound, and each bound lie next to a row of the cover?
    #[inline(always)]
    fn may_be_tight(&self, outer: &[u64], ranges: &[Ends]) -> bool {
        ranges.iter().all(|&Ends { scale, low, high }| {
            let is_bounded = low[1] > scale.first || high[0] < scale.last();
            is_bounded
                && (low[0] == scale.first || self.has_any(outer, scale, low))
                && (high[1] == scale.last() || self.has_any(outer, scale, high))
        })
    }

    /// Does each bound of a single description rule out a row that the others allow? `others` is any bitmap.
    fn all_bounds_matter(&self, cover: &[u64], ranges: &[Ends], others: &mut [u64]) -> bool {
        ranges.iter().all(|&Ends { scale, low: [low, _], high: [high, _] }| {
            others.copy_from_slice(cover);
            for other in ranges.iter().filter(|other| other.scale.first != scale.first) {
                self.narrow(others, other.scale, [other.low[0], other.high[0]]);
            }
            let [has_low, has_high] = [low > scale.first, high < scale.last()];
            let low_matters = has_low && self.has_any(others, scale, [scale.first, low - 1]);
            let high_matters = has_high && self.has_any(others, scale, [high + 1, scale.last()]);
            if low_matters || high_matters {
                return [low_matters, high_matters] == [has_low, has_high];
            }
            let has_nulls = others.iter().zip(self.bitmaps.of(scale.last())).any(|(rows, known)| rows & !known != 0);
            has_nulls && has_low != has_high && (has_low || self.has_any(others, scale, [scale.first; 2]))
        })
    }

    /// The range whose end leaves most rows undecided, and its two halves, the wider last. None if all ends are fixed.
    #[inline(always)]
    fn halves<'e>(&self, ranges: &[Ends<'e>]) -> Option<(usize, [Ends<'e>; 2])> {
        let before = |id: u32| id.checked_sub(1).map_or(0.0, |id| self.running[id as usize]);
        // A low end is undecided about its bins but the last, and a high end about its bins but the first.
        let ends = ranges.iter().enumerate().flat_map(|(range, one)| [(range, 0, one.low), (range, 1, one.high)]);
        let weight = |&(_, side, [first, last]): &(usize, u32, Span)| before(last + side) - before(first + side);
        let open = ends.filter(|(.., [first, last])| first < last);
        let widest @ (range, side, [first, last]) = open.max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
        let middle = before(first + side) + weight(&widest) / 2.0;
        let split = (first..last).rfind(|&id| before(id + side) <= middle).unwrap_or(first);
        let (lower, upper, ends) = ([first, split], [split + 1, last], ranges[range]);
        let halves = [[upper, lower].map(|low| Ends { low, ..ends }), [lower, upper].map(|high| Ends { high, ..ends })];
        Some((range, halves[side as usize]))
    }
}
