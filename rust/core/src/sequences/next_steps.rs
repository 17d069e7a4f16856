//! What comes directly after each item, or after a path.
//!
//! A *visit* is an item in an element, or the start of a sequence. It makes a *step* to each item of the next element,
//! or else to the end. The steps are sorted by what they start from, so that each thread counts those of one item.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::{Sequences, median};
use crate::data::NONE;
use crate::sort::sort_into_bins;
use crate::{Control, Price, Result, ResultSize};

/// Steps with a lower count, which are most of a large result, are sorted into a bin for each count.
const COMMON: u64 = 256;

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

#[derive(Clone, Copy, Default)]
struct Tally {
    count: u64,
    customers: u64,
    /// The last sequence that added to `customers`.
    sequence: Option<u32>,
    steps: usize,
    first_gap: usize,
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
    let count_from = |tallies: &mut Vec<Tally>, (from, ends): (usize, &[usize])| {
        let first = NextStep {
            from: if from < data.items { from as u32 } else { NONE },
            visits: visits[from],
            ..NextStep::default()
        };
        let found = count_steps(data, first, &steps[ends[0]..ends[1]], tallies, control)?;
        size.add(found.len() as f64, (found.len() * (1 + after.len().max(1))) as f64).map(|()| found)
    };
    claim.add::<Tally>(visits.len() * rayon::current_num_threads())?;
    let parts = offsets.par_windows(2).enumerate().map_init(|| vec![Tally::default(); visits.len()], count_from);
    let mut parts: Vec<Vec<NextStep>> = parts.collect::<Result<_>>()?;
    drop(steps);

    // The start and the end are empty lists in the result, which come before any item.
    parts.rotate_right(1);
    let mut found = claim.zeroed(parts.iter().map(Vec::len).sum())?;
    let binned = |part: usize| parts[part].iter().map(|&step| (COMMON.saturating_sub(step.count) as usize, step));
    let bins = sort_into_bins(parts.len(), binned, COMMON as usize + 1, &mut found, control)?;
    found[..bins[1]].par_sort_by_key(|step| Reverse(step.count));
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

/// The rows for `steps`, which all start as `first` does and are in the order of their sequences; by what comes next.
/// `tallies` has a blank for the end, and then one for each item.
fn count_steps(
    data: &Sequences,
    first: NextStep,
    steps: &[Step],
    tallies: &mut [Tally],
    control: &Control,
) -> Result<Vec<NextStep>> {
    let (mut reached, slot_of) = (Vec::new(), |step: &Step| step.to.wrapping_add(1) as usize);
    for step in steps {
        control.check()?;
        let (tally, weight) = (&mut tallies[slot_of(step)], data.weight(step.sequence as usize));
        if tally.steps == 0 {
            reached.push(slot_of(step));
        }
        tally.steps += 1;
        tally.count += weight;
        tally.customers += weight * u64::from(tally.sequence.replace(step.sequence) != Some(step.sequence));
    }
    reached.sort_unstable();

    // The gaps of equal steps are put side by side.
    let (mut claim, mut end) = (control.empty_claim(), 0);
    let mut gaps: Vec<u64> = claim.zeroed(steps.len())?;
    for &slot in &reached {
        end += tallies[slot].steps;
        tallies[slot].first_gap = end;
    }
    for step in steps {
        let tally = &mut tallies[slot_of(step)];
        tally.first_gap -= 1;
        gaps[tally.first_gap] = step.gap;
    }
    let row = |slot: usize| {
        let Tally { count, customers, steps, first_gap, .. } = std::mem::take(&mut tallies[slot]);
        let to = (slot as u32).wrapping_sub(1);
        let median_gap =
            if first.from == NONE || to == NONE { f64::NAN } else { median(&mut gaps[first_gap..][..steps]) };
        NextStep { to, count, customers, median_gap, ..first }
    };
    Ok(reached.into_iter().map(row).collect())
}
