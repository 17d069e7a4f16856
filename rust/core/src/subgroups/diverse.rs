//! Subgroups that each add something, found one after another by beam search.
//!
//! Each search is for the best subgroup of the [`Residuals`]: what is left of the target once the earlier subgroups'
//! differences are taken out. So a restatement of an earlier one scores nothing, and a part of one scores only if it
//! differs from the rest. A condition, and each end of a range, must rule out rows that clearly differ from those kept.

use rayon::prelude::*;

use super::Query;
use super::residuals::Residuals;
use super::sample::{Sample, Scale, Span};
use crate::{Control, Result};

/// The descriptions of each length that are extended.
const WIDTH: usize = 8;
/// Smaller subgroups are not worth a test, unless they are a tenth of the rows.
const FEWEST: f64 = 10.0;
/// The last bits of a quality, which rounding errors may change.
const NOISY_BITS: u32 = 22;

/// Sums over some rows.
#[derive(Clone, Copy, Default)]
struct Tally {
    count: f64,
    residual: f64,
    /// Of the target itself, over its mean.
    excess: f64,
}

impl Tally {
    #[inline(always)]
    fn plus(self, sign: f64, other: Self) -> Self {
        let (count, residual) = (self.count + sign * other.count, self.residual + sign * other.residual);
        Self { count, residual, excess: self.excess + sign * other.excess }
    }
}

#[derive(Clone, Default)]
struct Candidate {
    quality: f64,
    /// Ascending.
    spans: Vec<Span>,
}

struct Beam<'b> {
    sample: &'b Sample<'b>,
    residuals: &'b [f64],
    /// The standard deviations of the residuals and of the target, each times the z that counts as a clear difference.
    margins: [f64; 2],
    control: &'b Control,
}

pub(super) fn search(sample: &Sample, query: &Query, control: &Control) -> Result<Vec<Vec<Span>>> {
    let _claim = control.claim::<[Tally; 2]>((sample.width() + sample.rows.len()) * rayon::current_num_threads())?;
    let mut covers = control.empty_claim();
    let (mut residuals, mut found) = (Residuals::new(sample.table.data, &sample.values), Vec::new());
    // The price of one parameter in the Bayesian information criterion.
    let (z, deviation) = (libm::log(sample.total).sqrt(), residuals.deviation());
    control.begin_steps(query.top_k);
    // What is left when all has been explained is rounding.
    while found.len() < query.top_k && residuals.deviation() > 1e-9 * deviation {
        let margins = [z * residuals.deviation(), z * deviation];
        let beam = Beam { sample, residuals: &residuals.values, margins, control };
        let Some(spans) = beam.best(query.max_conditions, &found)? else { break };
        let cover = beam.cover(&spans)?;
        covers.add::<u32>(cover.len())?;
        residuals.take_out(cover);
        found.push(spans);
        control.finish_steps(1);
    }
    Ok(found)
}

fn keep_best(candidates: &mut Vec<Candidate>) {
    candidates.sort_by(|a, b| b.quality.total_cmp(&a.quality).then_with(|| a.spans.cmp(&b.spans)));
    candidates.dedup_by(|a, b| a.spans == b.spans);
    candidates.truncate(WIDTH);
}

impl Beam<'_> {
    /// The best description that is not `taken`.
    fn best(&self, max_conditions: usize, taken: &[Vec<Span>]) -> Result<Option<Vec<Span>>> {
        let (mut level, mut seen) = (vec![Candidate::default()], Vec::new());
        while level.first().is_some_and(|first| first.spans.len() < max_conditions) {
            let extended: Vec<_> =
                level.par_iter().map(|parent| self.extensions(&parent.spans)).collect::<Result<_>>()?;
            level = extended.concat();
            keep_best(&mut level);
            seen.extend(level.iter().filter(|candidate| !taken.contains(&candidate.spans)).cloned());
        }
        keep_best(&mut seen);
        let Some(Candidate { spans, .. }) = seen.into_iter().next() else { return Ok(None) };
        let refined = self.refined(spans.clone())?;
        let whole = self.cover(&refined)?.into_iter().fold(Tally::default(), |sum, row| sum.plus(1.0, self.own(row)));
        Ok(Some(if !refined.is_empty() && self.is_high(whole) && !taken.contains(&refined) { refined } else { spans }))
    }

    /// With each condition in turn replaced by the best one given the others, or dropped if none makes a clear difference.
    fn refined(&self, mut spans: Vec<Span>) -> Result<Vec<Span>> {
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
        Tally { count, residual: count * self.residuals[row], excess: count * (sample.values[row] - sample.mean) }
    }

    fn cover(&self, spans: &[Span]) -> Result<Vec<u32>> {
        self.sample.table.cover(&self.sample.description(spans), &mut Vec::new(), self.control)
    }

    /// The best descriptions that have one condition more than `spans`, and a higher quality.
    fn extensions(&self, spans: &[Span]) -> Result<Vec<Candidate>> {
        let sample = self.sample;
        let (mut whole, mut tallies) = (Tally::default(), vec![Tally::default(); sample.width()]);
        for row in self.cover(spans)? {
            let own = self.own(row);
            whole = whole.plus(1.0, own);
            sample
                .rows
                .get(row as usize)
                .iter()
                .for_each(|&id| tallies[id as usize] = tallies[id as usize].plus(1.0, own));
        }
        let items = (0..sample.items).zip(&tallies).map(|(item, &kept)| ([item; 2], kept));
        let is_unused = |scale: &&Scale| !spans.iter().any(|span| (scale.first..=scale.last()).contains(&span[0]));
        let ranges = sample.scales.iter().filter(is_unused).filter_map(|scale| self.best_range(scale, &tallies));
        let is_better = |&(_, kept): &(Span, Tally)| {
            self.is_high(kept) && self.quality(kept) > self.quality(whole) && self.differ(kept, whole.plus(-1.0, kept))
        };
        let extension = |(span, kept): (Span, Tally)| {
            let mut spans = [spans, &[span]].concat();
            spans.sort_unstable();
            Candidate { quality: self.quality(kept), spans }
        };
        let mut candidates = items.chain(ranges).filter(is_better).map(extension).collect();
        keep_best(&mut candidates);
        Ok(candidates)
    }

    /// The best range of `scale` whose ends each make a clear difference, found by moving one end at a time.
    fn best_range(&self, scale: &Scale, tallies: &[Tally]) -> Option<(Span, Tally)> {
        let mut running = vec![Tally::default()];
        for &bin in &tallies[scale.first as usize..=scale.last() as usize] {
            running.push(running[running.len() - 1].plus(1.0, bin));
        }
        // Here a range is its first bin, and the one after its last.
        let (bins, within) = (running.len() - 1, |[low, high]: [usize; 2]| running[high].plus(-1.0, running[low]));
        let score =
            |range: [usize; 2]| if self.is_high(within(range)) { self.quality(within(range)) } else { f64::MIN };
        let best_of = |ranges: &mut dyn Iterator<Item = [usize; 2]>| {
            ranges.map(|range| (score(range), range)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
        };
        let move_low = |[_, high]: [usize; 2]| best_of(&mut (0..high).rev().map(|low| [low, high]));
        let move_high = |[low, _]: [usize; 2]| best_of(&mut (low + 1..=bins).map(|high| [low, high]));
        let (above, below) = (move_low([0, bins])?, move_high([0, bins])?);
        let has_clear_ends = |&range @ [low, high]: &[usize; 2]| {
            (low > 0 || high < bins)
                && (low == 0 || self.differ(within(range), within([0, low])))
                && (high == bins || self.differ(within(range), within([high, bins])))
        };
        let both = [move_low(move_high(above)?)?, move_high(move_low(below)?)?];
        let range @ [low, high] = best_of(&mut both.into_iter().chain([above, below]).filter(has_clear_ends))?;
        Some(([scale.first + low as u32, scale.first + high as u32 - 1], within(range)))
    }

    /// Rounded, so that equal covers tie whatever the order in which their rows were added up.
    #[inline]
    fn quality(&self, tally: Tally) -> f64 {
        let bits = self.sample.quality(tally.residual, tally.count).to_bits();
        f64::from_bits((bits + (1 << (NOISY_BITS - 1))) >> NOISY_BITS << NOISY_BITS)
    }

    /// Are these enough rows, and is the target itself clearly above its mean in them?
    #[inline]
    fn is_high(&self, tally: Tally) -> bool {
        let total = self.sample.total;
        // The mean of nearly all the rows is near the overall mean, however clear the difference.
        let least_square = self.margins[1].powi(2) * tally.count * (1.0 - tally.count / total).max(0.5);
        tally.count >= FEWEST.min(total / 10.0) && tally.excess > 0.0 && tally.excess.powi(2) >= least_square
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
