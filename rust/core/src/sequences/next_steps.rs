//! What comes directly after each item, or after a path.
//!
//! A *visit* is an item in an element, or the start of a sequence. It makes a *step* to each item of the next element,
//! or else to the end. The steps are sorted by what they start from, so that each thread counts those of one item.

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Sequences, median};
use crate::data::NONE;
use crate::lists::concat_slices;
use crate::sort::{sort_by, sort_into_bins};
use crate::{Control, Price, Result, ResultSize};

#[derive(Clone, Copy, Debug, Default)]
pub struct NextStep {
    /// An item, the last of the path, or [`NONE`] for the start.
    pub from: u32,
    /// An item, or [`NONE`] for the end.
    pub to: u32,
    pub count: u64,
    pub customers: u64,
    /// The visits to `from`.
    pub visits: u64,
    /// NaN from the start, and to the end.
    pub median_gap: f64,
}

#[derive(Clone, Copy, Default)]
struct Step {
    to: u32,
    sequence: u32,
    gap: u64,
}

#[derive(Default)]
struct Tally {
    count: u64,
    customers: u64,
    /// The last sequence that added to `customers`.
    sequence: Option<u32>,
    gaps: Vec<u64>,
}

/// The steps from everything, or if `after` has items only from the end of that path; by descending count.
///
/// No element of `data` may be empty.
pub fn count(data: &Sequences, after: &[u32], price: Price, control: &Control) -> Result<Vec<NextStep>> {
    let (mut claim, mut len) = (control.empty_claim(), 0);
    let mut visits: Vec<u64> = claim.zeroed(data.items + 1)?;
    for sequence in 0..data.len() {
        control.check()?;
        visits_in(data, sequence, after).for_each(|(from, next, _)| {
            visits[from] += data.weight(sequence);
            len += next.len();
        });
    }
    let mut steps: Vec<Step> = claim.zeroed(len)?;
    let steps_in = |sequence: usize| {
        visits_in(data, sequence, after).flat_map(move |(from, next, gap)| {
            next.iter().map(move |&to| (from, Step { to, sequence: sequence as u32, gap }))
        })
    };
    let offsets = sort_into_bins(data.len(), steps_in, visits.len(), &mut steps, control)?;

    let size = ResultSize::new(price, control);
    let count_from = |(from, ends): (usize, &[usize])| {
        let first = NextStep {
            from: if from < data.items { from as u32 } else { NONE },
            visits: visits[from],
            ..NextStep::default()
        };
        let found = count_steps(data, first, &steps[ends[0]..ends[1]], control)?;
        size.add(found.len() as f64, (found.len() * (1 + after.len().max(1))) as f64).map(|()| found)
    };
    let parts: Vec<Vec<NextStep>> = offsets.par_windows(2).enumerate().map(count_from).collect::<Result<_>>()?;
    let mut found = concat_slices(parts.iter().map(Vec::as_slice), &mut claim)?;
    // The start and the end are empty lists in the result, which come before any item.
    let rank = |step: &NextStep| (Reverse(step.count), step.from.wrapping_add(1), step.to.wrapping_add(1));
    sort_by(&mut found, &|a, b| rank(a).cmp(&rank(b)), control)?;
    Ok(found)
}

/// Each visit's item, or `data.items` for the start; what comes next; and how much later.
#[inline]
fn visits_in<'d>(
    data: &'d Sequences,
    sequence: usize,
    after: &'d [u32],
) -> impl Iterator<Item = (usize, &'d [u32], u64)> {
    let span = data.span(sequence);
    let start = (after.is_empty() && !span.is_empty()).then(|| (data.items, data.elements.get(span.start), 0));
    start.into_iter().chain(span.clone().flat_map(move |element| {
        let ends_path = || {
            element + 1 - span.start >= after.len()
                && after.iter().rev().enumerate().all(|(back, &item)| data.holds(element - back, &[item]))
        };
        let visited = match after {
            [] => data.elements.get(element),
            [.., last] if ends_path() => std::slice::from_ref(last),
            _ => &[],
        };
        let (next, gap) = if element + 1 < span.end {
            (data.elements.get(element + 1), data.times[element + 1].abs_diff(data.times[element]))
        } else {
            (&[NONE][..], 0)
        };
        visited.iter().map(move |&item| (item as usize, next, gap))
    }))
}

/// The rows for `steps`, which all start as `first` does and are in the order of their sequences.
fn count_steps(data: &Sequences, first: NextStep, steps: &[Step], control: &Control) -> Result<Vec<NextStep>> {
    let (mut tallies, mut claim) = (HashMap::<u32, Tally>::default(), control.empty_claim());
    for step in steps {
        control.check()?;
        let (tally, weight) = (tallies.entry(step.to).or_default(), data.weight(step.sequence as usize));
        tally.count += weight;
        tally.customers += weight * u64::from(tally.sequence.replace(step.sequence) != Some(step.sequence));
        if first.from != NONE && step.to != NONE {
            claim.reserve(&mut tally.gaps, 1)?;
            tally.gaps.push(step.gap);
        }
    }
    let row = |(to, Tally { count, customers, mut gaps, .. })| NextStep {
        to,
        count,
        customers,
        median_gap: median(&mut gaps),
        ..first
    };
    Ok(tallies.into_iter().map(row).collect())
}
