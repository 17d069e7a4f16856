//! What comes directly after each item, or after a path.
//!
//! A *visit* is an item in an element, or the start of a sequence. It makes a *step* to each item of the next element,
//! or else to the end. Each thread counts the steps from one item at a time, so they are never all in memory.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;

use super::occurrences::Occurrences;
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

struct Visit<'d> {
    sequence: usize,
    /// Nothing at the end.
    next: &'d [u32],
    /// None at the start and at the end.
    gap: Option<u64>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    count: u64,
    customers: u64,
    /// The last sequence that added to `customers`.
    sequence: Option<u32>,
    gaps: usize,
    /// Where its next gap goes.
    place: usize,
}

/// The steps from everything, or if `after` has items only from the end of that path; by descending count.
///
/// No element of `data` may be empty.
pub fn count(data: &Sequences, after: &[u32], price: Price, control: &Control) -> Result<Vec<NextStep>> {
    let (occurrences, size) = (Occurrences::new(data, control)?, ResultSize::new(price, control));
    let mut claim = control.claim::<Tally>((data.items + 1) * rayon::current_num_threads())?;
    let count_from = |tallies: &mut Vec<Tally>, from: u32| {
        let found = match from {
            NONE => count_steps(data, from, || starts(data), tallies, control)?,
            _ => count_steps(data, from, || visits(&occurrences, from, after), tallies, control)?,
        };
        size.add(found.len() as f64, (found.len() * (1 + after.len().max(1))) as f64).map(|()| found)
    };
    // The start and the end are empty lists in the result, which come before any item.
    let everything = || [NONE].into_iter().chain(0..data.items as u32).collect();
    let origins = after.last().map_or_else(everything, |&last| vec![last]);
    let parts: Vec<Vec<NextStep>> = origins
        .into_par_iter()
        .map_init(|| vec![Tally::default(); data.items + 1], count_from)
        .collect::<Result<_>>()?;
    let mut found = claim.zeroed(parts.iter().map(Vec::len).sum())?;
    let binned = |part: usize| parts[part].iter().map(|&step| (COMMON.saturating_sub(step.count) as usize, step));
    let offsets = sort_into_bins(parts.len(), binned, COMMON as usize + 1, &mut found, control)?;
    found[..offsets[1]].par_sort_by_key(|step| Reverse(step.count));
    Ok(found)
}

fn starts<'d>(data: &'d Sequences) -> impl Iterator<Item = Visit<'d>> {
    let sequences = (0..data.len()).filter(|&sequence| !data.span(sequence).is_empty());
    sequences.map(|sequence| Visit { sequence, next: data.elements.get(data.span(sequence).start), gap: None })
}

/// The visits to `item` at the end of the path `after`, in the order of their sequences.
fn visits<'d>(occurrences: &'d Occurrences, item: u32, after: &'d [u32]) -> impl Iterator<Item = Visit<'d>> {
    let data = occurrences.data;
    occurrences.of(item).flat_map(move |(sequence, elements)| {
        let Range { start, end } = data.span(sequence);
        let ends_path = move |&element: &usize| {
            element + 1 - start >= after.len()
                && after.iter().rev().enumerate().all(|(back, &item)| data.holds(element - back, &[item]))
        };
        elements.iter().map(|&element| element as usize).filter(ends_path).map(move |element| {
            let next = Some(element + 1).filter(|&next| next < end);
            Visit {
                sequence,
                next: next.map_or(&[], |next| data.elements.get(next)),
                gap: next.map(|next| data.times[next].abs_diff(data.times[element])),
            }
        })
    })
}

/// The rows of all the steps from the `visits` to one thing. `tallies` has a blank for each item, and one for the end.
fn count_steps<'d, V: Iterator<Item = Visit<'d>>>(
    data: &Sequences,
    from: u32,
    visits: impl Fn() -> V,
    tallies: &mut [Tally],
    control: &Control,
) -> Result<Vec<NextStep>> {
    let (mut reached, mut total, end) = (Vec::new(), 0, [data.items as u32]);
    visits().try_for_each(|Visit { sequence, next, gap }| {
        let weight = data.weight(sequence);
        total += weight;
        for &to in if next.is_empty() { &end } else { next } {
            let tally = &mut tallies[to as usize];
            let last = tally.sequence.replace(sequence as u32);
            if last.is_none() {
                reached.push(to);
            }
            tally.count += weight;
            tally.customers += weight * u64::from(last != tally.sequence);
            tally.gaps += usize::from(gap.is_some());
        }
        control.check()
    })?;

    reached.sort_unstable_by_key(|&to| ([to] != end, to));

    // A second pass puts the gaps of each step side by side.
    let mut len = 0;
    for &to in &reached {
        tallies[to as usize].place = len;
        len += tallies[to as usize].gaps;
    }
    let mut claim = control.empty_claim();
    let mut gaps: Vec<u64> = claim.zeroed(len)?;
    visits().try_for_each(|visit| {
        if let Some(gap) = visit.gap {
            for &to in visit.next {
                let place = &mut tallies[to as usize].place;
                gaps[*place] = gap;
                *place += 1;
            }
        }
        control.check()
    })?;

    let row = |to: u32| {
        let Tally { count, customers, gaps: own, place: stop, .. } = std::mem::take(&mut tallies[to as usize]);
        let median_gap = median(&mut gaps[stop - own..stop]);
        NextStep { from, to: if [to] == end { NONE } else { to }, count, customers, visits: total, median_gap }
    };
    Ok(reached.into_iter().map(row).collect())
}
