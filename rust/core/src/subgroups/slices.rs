//! Small subgroups that are extreme, though none of their conditions stands out alone.
//!
//! Thirty bad rows hardly move the mean of the thousands that share one of their conditions, so a beam that asks each
//! step for a clear difference never reaches them. This beam is wide, and asks that of the last step only. Its earlier
//! steps are items and coarse windows of a column, since a cut that is chosen on so faint a signal follows the noise.
//! Trying so much finds much by luck, so the result must be more surprising than the best of that many tries would be.

use std::collections::HashMap;

use rayon::prelude::*;

use super::diverse::{Beam, Candidate, Tally, keep_best, running_sums};
use super::idle::without_idle_conditions;
use super::sample::{Sample, Scale, Span};
use super::{Query, Target};
use crate::Result;

/// The most descriptions in the beam that differ only in their windows. One lucky spot is in many, which would fill it.
const ALIKE: usize = 5;
/// Few rows hide little, so the beam has one description for this many of them.
const ROWS_FOR_EACH: f64 = 50.0;
/// How many of the best descriptions are refined and tested.
const LEADS: usize = 8;
/// In sixteenths of the rows, the width of some windows and the distance between their starts.
const WINDOWS: [(usize, usize); 4] = [(1, 15), (2, 1), (4, 2), (8, 4)];
const WINDOWS_IN_COLUMN: usize = 2 + 15 + 7 + 3;

/// The most surprising description that is not `taken`, if luck would not give one like it.
pub(super) fn find(beam: &Beam, query: &Query, taken: &[Vec<Span>]) -> Result<Option<Vec<Span>>> {
    let sample = beam.sample;
    let moment = |power: i32| {
        let terms = beam.residuals.iter().enumerate().map(|(row, value)| sample.weight(row) * value.powi(power));
        terms.sum::<f64>() / sample.total
    };
    // Few rows of a skewed target have a long tail. With half the allowance that Bernstein's inequality makes for it,
    // the surprise of a small slice is near its log-likelihood ratio.
    let (variance, skew) = (moment(2), (moment(3) / moment(2) / moment(2) / 6.0).max(0.0));
    let scout = Beam { target: Target { exponent: 0.5, ..beam.target }, skew, ..*beam };
    let choices = query.is_allowed.iter().filter(|&&is| is).count() + WINDOWS_IN_COLUMN * sample.scales.len();
    let log_tries = |size: usize| (1..=size).map(|place| libm::log(choices as f64 / place as f64)).sum::<f64>();
    let surprise = |quality: f64| quality * quality.abs() / variance / 2.0;

    for Candidate { quality, spans } in leads(&scout, query)? {
        // Refining seldom adds more than half.
        if 1.5 * surprise(quality) < log_tries(spans.len()) {
            continue;
        }
        let mut refined = vec![scout.refined(spans)?];
        if let Some(log_critical) = query.log_critical {
            refined = without_idle_conditions(sample, refined, log_critical, beam.control)?;
        }
        let Some(spans) = refined.pop().filter(|spans| !spans.is_empty() && !taken.contains(spans)) else { continue };
        let whole = beam.tally(&spans)?;
        if beam.is_high(whole) && surprise(scout.quality(whole)) >= log_tries(spans.len()) {
            return Ok(Some(spans));
        }
    }
    Ok(None)
}

/// The best descriptions whose last condition makes a clear difference.
fn leads(scout: &Beam, query: &Query) -> Result<Vec<Candidate>> {
    let width = query.slice_width.min((scout.sample.total / ROWS_FOR_EACH) as usize);
    let (mut level, mut leads) = (vec![Candidate::default()], Vec::new());
    while let Some(size) = level.first().map(|first| first.spans.len() + 1) {
        let extend = |parent: &Candidate| {
            let (whole, tallies) = scout.tallies(&parent.spans)?;
            let steps = if size < query.max_conditions { steps(scout, &parent.spans, whole, &tallies) } else { vec![] };
            let steps = varied(scout.sample, steps, ALIKE, width);
            Ok((steps, if size > 1 { scout.clear_extensions(&parent.spans, whole, &tallies) } else { vec![] }))
        };
        let (steps, ends): (Vec<_>, Vec<_>) = level.par_iter().map(extend).collect::<Result<_>>()?;
        level = varied(scout.sample, steps.into_iter().flatten().collect(), ALIKE, width);
        leads.extend(ends.into_iter().flatten());
    }
    Ok(varied(scout.sample, leads, 1, LEADS))
}

/// The best `most` candidates, of which no more than `alike` have the same items and columns.
fn varied(sample: &Sample, mut candidates: Vec<Candidate>, alike: usize, most: usize) -> Vec<Candidate> {
    keep_best(&mut candidates, usize::MAX);
    let feature = |&[id, _]: &Span| sample.column_of(id).map_or(id, |column| sample.scales[column].first);
    let mut counts: HashMap<Vec<u32>, usize> = HashMap::new();
    let has_room = |candidate: &Candidate| {
        let count = counts.entry(candidate.spans.iter().map(feature).collect()).or_default();
        *count += 1;
        *count <= alike
    };
    candidates.into_iter().filter(has_room).take(most).collect()
}

/// `spans` with each item or window that raises the quality, however little.
fn steps(scout: &Beam, spans: &[Span], whole: Tally, tallies: &[Tally]) -> Vec<Candidate> {
    let items = (0..scout.sample.items).zip(tallies).map(|(item, &kept)| ([item; 2], kept));
    let ranges = scout.unused_scales(spans).flat_map(|scale| windows(scale, tallies));
    let least = scout.quality(whole).max(0.0);
    let is_better = |&(_, kept): &(Span, Tally)| scout.is_large(kept) && scout.quality(kept) > least;
    items.chain(ranges).filter(is_better).map(|(span, kept)| scout.extended(spans, span, kept)).collect()
}

/// Overlapping ranges of `scale`, each with a fixed share of the rows, or with more where its bins are coarse.
fn windows(scale: &Scale, tallies: &[Tally]) -> impl Iterator<Item = (Span, Tally)> {
    let running = running_sums(scale, tallies);
    let part = running[running.len() - 1].count / 16.0;
    let starts =
        WINDOWS.into_iter().flat_map(|(width, step)| (0..=16 - width).step_by(step).map(move |at| (at, width)));
    starts.filter(move |_| part > 0.0).map(move |(start, width)| {
        let low = running.partition_point(|sum| sum.count <= start as f64 * part) - 1;
        let high = running.partition_point(|sum| sum.count < (start + width) as f64 * part);
        ([scale.first + low as u32, scale.first + high as u32 - 1], running[high].plus(-1.0, running[low]))
    })
}
