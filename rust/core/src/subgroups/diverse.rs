//! Subgroups that each add something, found one after another by beam search.
//!
//! Each search is for the best subgroup of the [`Residuals`]: what is left of the target once the earlier subgroups'
//! differences are taken out. So a restatement of an earlier one scores nothing, and a part of one scores only if it
//! differs from the rest. A condition, and each end of a range, must rule out rows that clearly differ from those kept.

use std::cell::OnceCell;

use rayon::prelude::*;

use super::residuals::Residuals;
use super::sample::{Sample, Scale, Span};
use super::{Query, Target, slices};
use crate::{Control, Result};

/// The descriptions of each length that are extended.
const WIDTH: usize = 8;
/// Smaller subgroups are not worth a test, unless they are a tenth of the rows.
const FEWEST: f64 = 10.0;
/// Rows are not high if their lead is less than this share of a clear one.
const LOW: f64 = 2.0 / 3.0;
/// A trim must make a subgroup this much more telling, or it would only cost quality.
const WORTH_TRIMMING: f64 = 1.03;
/// The last bits of a quality, which rounding errors may change.
const NOISY_BITS: u32 = 22;

/// Sums over some rows.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub count: f64,
    residual: f64,
    /// Of the target itself, over its mean.
    excess: f64,
    /// The count among the sample's held-out rows, if it has any.
    held_out: f64,
}

impl Tally {
    #[inline(always)]
    pub fn plus(self, sign: f64, other: Self) -> Self {
        Self {
            count: self.count + sign * other.count,
            residual: self.residual + sign * other.residual,
            excess: self.excess + sign * other.excess,
            held_out: self.held_out + sign * other.held_out,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Candidate {
    pub quality: f64,
    /// Ascending.
    pub spans: Vec<Span>,
}

#[derive(Clone, Copy)]
pub(super) struct Beam<'b> {
    pub sample: &'b Sample<'b>,
    pub residuals: &'b [f64],
    /// Gives the quality, in which each unit of the residuals' sum also counts as `skew` rows.
    pub target: Target<'b>,
    pub skew: f64,
    pub min_count: f64,
    /// The standard deviations of the residuals and of the target, each times the z that counts as a clear difference.
    pub margins: [f64; 2],
    pub control: &'b Control,
}

pub(super) fn search(sample: &Sample, query: &Query, control: &Control) -> Result<Vec<Vec<Span>>> {
    let per_thread = 6 * (sample.width() + sample.rows.len());
    let mut claim = control.claim::<f64>(per_thread * rayon::current_num_threads())?;
    let (mut residuals, mut found) = (Residuals::new(sample.table.data, sample.target), Vec::new());
    // The price of one parameter in the Bayesian information criterion.
    let (z, deviation) = (libm::log(sample.total).sqrt(), residuals.deviation());
    let (target, min_count) = (sample.target, query.min_count as f64);
    control.begin_steps(query.top_k);
    // What is left when all has been explained is rounding.
    while found.len() < query.top_k && residuals.deviation() > 1e-9 * deviation {
        let margins = [z * residuals.deviation(), z * deviation];
        let beam = Beam { sample, residuals: &residuals.values, target, skew: 0.0, min_count, margins, control };
        let best = match beam.best(query.max_conditions, &found)? {
            None => slices::find(&beam, query, &found)?,
            best => best,
        };
        let Some(spans) = best else { break };
        residuals.take_out(beam.cover(&spans)?, &mut claim)?;
        found.push(spans);
        control.finish_steps(1);
    }
    Ok(found)
}

/// The sums of the first 0, 1, 2 and more bins of `scale`.
pub(super) fn running_sums(scale: &Scale, tallies: &[Tally]) -> Vec<Tally> {
    let bins = &tallies[scale.first as usize..=scale.last() as usize];
    let mut running = vec![Tally::default(); bins.len() + 1];
    for (place, &bin) in bins.iter().enumerate() {
        running[place + 1] = running[place].plus(1.0, bin);
    }
    running
}

pub(super) fn keep_best(candidates: &mut Vec<Candidate>, width: usize) {
    candidates.sort_by(|a, b| b.quality.total_cmp(&a.quality).then_with(|| a.spans.cmp(&b.spans)));
    candidates.dedup_by(|a, b| a.spans == b.spans);
    candidates.truncate(width);
}

/// The last of the ranges with the highest score.
#[inline(always)]
fn best_of(ranges: impl Iterator<Item = [usize; 2]>, score: impl Fn([usize; 2]) -> f64) -> Option<[usize; 2]> {
    let mut best = (f64::NEG_INFINITY, None);
    for range in ranges {
        let own = score(range);
        if own >= best.0 {
            best = (own, Some(range));
        }
    }
    best.1
}

impl Beam<'_> {
    /// The best description that is not `taken`.
    fn best(&self, max_conditions: usize, taken: &[Vec<Span>]) -> Result<Option<Vec<Span>>> {
        let (mut level, mut seen) = (vec![Candidate::default()], Vec::new());
        while level.first().is_some_and(|first| first.spans.len() < max_conditions) {
            let extended: Vec<_> =
                level.par_iter().map(|parent| self.extensions(&parent.spans)).collect::<Result<_>>()?;
            level = extended.concat();
            keep_best(&mut level, WIDTH);
            seen.extend(level.iter().filter(|candidate| !taken.contains(&candidate.spans)).cloned());
        }
        keep_best(&mut seen, 1);
        let Some(Candidate { spans, .. }) = seen.into_iter().next() else { return Ok(None) };
        let refined = self.refined(spans.clone())?;
        let whole = self.tally(&refined)?;
        let spans =
            if !refined.is_empty() && self.is_high(whole) && !taken.contains(&refined) { refined } else { spans };
        // Beside an earlier subgroup, whatever lies outside that one would seem to be low.
        if taken.is_empty() { self.trimmed(spans, max_conditions).map(Some) } else { Ok(Some(spans)) }
    }

    /// Without the parts that are not high. Where size counts in full they cost nothing, so chance would keep them.
    fn trimmed(&self, mut spans: Vec<Span>, max_conditions: usize) -> Result<Vec<Span>> {
        let sharp = Beam { target: Target { exponent: self.target.exponent.min(0.5), ..self.target }, ..*self };
        loop {
            let (whole, tallies) = self.tallies(&spans)?;
            let place_of = |span: Span| spans.iter().position(|own| self.are_of_one_scale(*own, span));
            let sheds_only_low_rows = |&(span, kept): &(Span, Tally)| {
                let shed = whole.plus(-1.0, kept);
                (spans.len() < max_conditions || place_of(span).is_some())
                    && self.is_high(kept)
                    && sharp.quality(kept) > WORTH_TRIMMING * sharp.quality(whole)
                    && self.differ(kept, shed)
                    && shed.excess <= LOW * self.margins[1] * shed.count.sqrt()
            };
            let items = (0..self.sample.items).zip(&tallies).map(|(item, &kept)| ([item; 2], kept));
            let ranges = self.sample.scales.iter().filter_map(|scale| sharp.best_range(scale, &tallies));
            let by_quality = |a: &(Span, Tally), b: &(Span, Tally)| sharp.quality(a.1).total_cmp(&sharp.quality(b.1));
            let Some((span, _)) = items.chain(ranges).filter(sheds_only_low_rows).max_by(by_quality) else {
                return Ok(spans);
            };
            match place_of(span) {
                Some(place) => spans[place] = [spans[place][0].max(span[0]), spans[place][1].min(span[1])],
                None => spans.push(span),
            }
            spans.sort_unstable();
        }
    }

    fn are_of_one_scale(&self, one: Span, other: Span) -> bool {
        self.sample
            .scales
            .iter()
            .any(|scale| [one, other].iter().all(|span| (scale.first..=scale.last()).contains(&span[0])))
    }

    /// With each condition in turn replaced by the best one given the others, or dropped if none makes a clear difference.
    pub fn refined(&self, mut spans: Vec<Span>) -> Result<Vec<Span>> {
        for turn in 0..if spans.len() > 1 { 2 * spans.len() } else { 0 } {
            spans.remove(turn % spans.len());
            let Some(best) = self.extensions(&spans)?.into_iter().next().map(|best| best.spans) else {
                return self.refined(spans);
            };
            spans = best;
        }
        Ok(spans)
    }

    #[inline]
    fn own(&self, row: u32) -> Tally {
        let (sample, row) = (self.sample, row as usize);
        let count = sample.weight(row);
        let (residual, excess) = (count * self.residuals[row], count * (sample.values[row] - sample.mean));
        Tally { count, residual, excess, held_out: 0.0 }
    }

    fn cover(&self, spans: &[Span]) -> Result<Vec<u32>> {
        self.sample.table.cover(&self.sample.description(spans), &mut Vec::new(), self.control)
    }

    /// Calls `visit` with the tally and the ids of each row that meets `spans`, and returns their sum.
    #[inline(always)]
    fn sum_rows(&self, spans: &[Span], mut visit: impl FnMut(Tally, &[u32])) -> Result<Tally> {
        let mut whole = Tally::default();
        for row in self.cover(spans)? {
            whole = whole.plus(1.0, self.own(row));
            visit(self.own(row), self.sample.rows.get(row as usize));
        }
        if let Some((table, ids)) = &self.sample.held_out {
            for row in table.cover(&self.sample.description(spans), &mut Vec::new(), self.control)? {
                let own = Tally { held_out: table.data.frequency(row as usize) as f64, ..Tally::default() };
                whole = whole.plus(1.0, own);
                visit(own, ids.get(row as usize));
            }
        }
        Ok(whole)
    }

    pub fn tally(&self, spans: &[Span]) -> Result<Tally> {
        self.sum_rows(spans, |_, _| ())
    }

    /// The tally of the rows that meet `spans`, and by id of those that also have it.
    pub fn tallies(&self, spans: &[Span]) -> Result<(Tally, Vec<Tally>)> {
        let mut tallies = vec![Tally::default(); self.sample.width()];
        let whole = self.sum_rows(spans, |own, ids| {
            ids.iter().for_each(|&id| tallies[id as usize] = tallies[id as usize].plus(1.0, own));
        })?;
        Ok((whole, tallies))
    }

    fn extensions(&self, spans: &[Span]) -> Result<Vec<Candidate>> {
        let (whole, tallies) = self.tallies(spans)?;
        Ok(self.clear_extensions(spans, whole, &tallies))
    }

    /// The best descriptions that have one condition more than `spans`, and a higher quality.
    pub fn clear_extensions(&self, spans: &[Span], whole: Tally, tallies: &[Tally]) -> Vec<Candidate> {
        let items = (0..self.sample.items).zip(tallies).map(|(item, &kept)| ([item; 2], kept));
        let ranges = self.unused_scales(spans).filter_map(|scale| self.best_range(scale, tallies));
        let is_better = |&(_, kept): &(Span, Tally)| {
            self.is_high(kept) && self.quality(kept) > self.quality(whole) && self.differ(kept, whole.plus(-1.0, kept))
        };
        let better = items.chain(ranges).filter(is_better);
        let mut candidates = better.map(|(span, kept)| self.extended(spans, span, kept)).collect();
        keep_best(&mut candidates, WIDTH);
        candidates
    }

    pub fn unused_scales(&self, spans: &[Span]) -> impl Iterator<Item = &Scale> {
        let is_unused = |scale: &&Scale| !spans.iter().any(|span| (scale.first..=scale.last()).contains(&span[0]));
        self.sample.scales.iter().filter(is_unused)
    }

    /// `spans` and `span`, which together leave the rows that are `kept`.
    pub fn extended(&self, spans: &[Span], span: Span, kept: Tally) -> Candidate {
        let mut spans = [spans, &[span]].concat();
        spans.sort_unstable();
        Candidate { quality: self.quality(kept), spans }
    }

    /// The best range of `scale` whose ends each make a clear difference, found by moving one end at a time.
    fn best_range(&self, scale: &Scale, tallies: &[Tally]) -> Option<(Span, Tally)> {
        let running = running_sums(scale, tallies);
        // Here a range is its first bin, and the one after its last.
        let (bins, within) = (running.len() - 1, |[low, high]: [usize; 2]| running[high].plus(-1.0, running[low]));
        let score =
            |range: [usize; 2]| if self.is_high(within(range)) { self.quality(within(range)) } else { f64::MIN };
        // Most moves start from an end that has been tried already.
        let (lows, highs) = (vec![OnceCell::new(); bins + 1], vec![OnceCell::new(); bins + 1]);
        let move_low =
            |[_, high]: [usize; 2]| *lows[high].get_or_init(|| best_of((0..high).rev().map(|low| [low, high]), score));
        let move_high = |[low, _]: [usize; 2]| {
            *highs[low].get_or_init(|| best_of((low + 1..bins + 1).map(|high| [low, high]), score))
        };
        let (above, below) = (move_low([0, bins])?, move_high([0, bins])?);
        let has_clear_ends = |&range @ [low, high]: &[usize; 2]| {
            (low > 0 || high < bins)
                && (low == 0 || self.differ(within(range), within([0, low])))
                && (high == bins || self.differ(within(range), within([high, bins])))
        };
        let both = [move_low(move_high(above)?)?, move_high(move_low(below)?)?];
        let range @ [low, high] = best_of(both.into_iter().chain([above, below]).filter(has_clear_ends), score)?;
        Some(([scale.first + low as u32, scale.first + high as u32 - 1], within(range)))
    }

    /// Rounded, so that equal covers tie whatever the order in which their rows were added up.
    #[inline]
    pub fn quality(&self, tally: Tally) -> f64 {
        let count = tally.count + self.skew * tally.residual.abs();
        let bits = self.target.quality(tally.residual, count, self.sample.total).to_bits();
        f64::from_bits((bits + (1 << (NOISY_BITS - 1))) >> NOISY_BITS << NOISY_BITS)
    }

    #[inline]
    pub fn is_large(&self, tally: Tally) -> bool {
        let size = if self.sample.held_out.is_some() { tally.held_out } else { tally.count };
        tally.count >= FEWEST.min(self.sample.total / 10.0) && size >= self.min_count
    }

    /// Are these enough rows, and is the target itself clearly above its mean in them?
    #[inline(always)]
    pub fn is_high(&self, tally: Tally) -> bool {
        let total = self.sample.total;
        // The mean of nearly all the rows is near the overall mean, however clear the difference.
        let least_square = self.margins[1].powi(2) * tally.count * (total - tally.count).max(0.5 * total);
        // The test that fails most often comes first.
        tally.excess * tally.excess.abs() * total >= least_square && tally.excess > 0.0 && self.is_large(tally)
    }

    /// Are the rows that are `kept` clearly higher than those `ruled_out`, both in the residuals and in the target?
    fn differ(&self, kept: Tally, ruled_out: Tally) -> bool {
        let error = (1.0 / kept.count + 1.0 / ruled_out.count).sqrt();
        let lead = |sum: fn(Tally) -> f64| (sum(kept) / kept.count - sum(ruled_out) / ruled_out.count) / error;
        ruled_out.count > 0.0
            && lead(|one| one.residual) >= self.margins[0]
            && lead(|one| one.excess) >= self.margins[1]
    }
}
