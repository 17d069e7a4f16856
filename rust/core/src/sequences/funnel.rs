//! How far each customer gets through given steps, each in a later element than the one before.
//!
//! An *attempt* starts at an element with the first step, and takes each further step as early as it can. A later
//! attempt may get further within the limit on time, but takes no step earlier. So each step's search goes on from
//! where it stopped, and a sequence is read once for each step. Only the rows that have a step are put in order.

use std::ops::Range;

use rayon::prelude::*;

use super::{Events, Sequences, median};
use crate::data::{NONE, Transactions};
use crate::lists::{blocks, concat_slices, split_into};
use crate::sort::sort_into_bins;
use crate::{Control, Result};

/// The sequences that one thread follows at a time.
const BLOCK: usize = 1 << 11;

pub struct FunnelQuery<'q> {
    /// At least one. [`NONE`] is never reached.
    pub steps: &'q [u32],
    /// The most time from the first step to the last.
    pub within: Option<u64>,
    /// By row, numbers below `group_count`; or empty. A customer is in the group of their first attempt.
    pub groups: &'q [u32],
    pub group_count: usize,
}

/// One step in one group. The times are those of each customer's first attempt that reached it; NaN if there are none.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    pub customers: u64,
    /// Those who did not reach it, but had it at the very time of the step before.
    pub tied: u64,
    /// Since the step before.
    pub median_gap: f64,
    /// Since the first step.
    pub median_time: f64,
}

#[derive(Clone, Copy, Default)]
struct Arrival {
    sequence: u32,
    is_tied: bool,
    gap: u64,
    time: u64,
}

/// The stages of each group in turn. `customers` and `times` are as for [`Events::new`].
pub fn count(
    data: &Transactions,
    customers: &[u32],
    times: &[i64],
    query: &FunnelQuery,
    control: &Control,
) -> Result<Vec<Stage>> {
    let mut claim = control.empty_claim();
    let mut is_step: Vec<bool> = claim.zeroed(data.item_counts().len())?;
    query.steps.iter().filter(|&&step| step != NONE).for_each(|&step| is_step[step as usize] = true);
    let with_steps = |block: Range<usize>| {
        let (mut rows, mut len) = (vec![0; block.len()], 0);
        // A row with no step is overwritten by the next, which spares a branch.
        for row in block {
            rows[len] = row as u32;
            len += usize::from(data.rows().get(row).iter().fold(false, |any, &item| any | is_step[item as usize]));
        }
        control.check().map(|()| rows[..len].to_vec())
    };
    claim.add::<u32>(times.len())?;
    let parts: Vec<Vec<u32>> = blocks(times.len(), 8 * BLOCK).map(with_steps).collect::<Result<_>>()?;
    let rows = concat_slices(parts.iter().map(Vec::as_slice), &mut claim)?;

    claim.add::<[u64; 2]>(rows.len())?;
    let data = data.select(&rows, &[], control)?;
    let events = Events::new(&data, &at_rows(customers, &rows), &at_rows(times, &rows), control)?;
    let (groups, _claim) = events.by_step(&at_rows(query.groups, &rows), control)?;
    count_in(&events.sequences(control)?, &FunnelQuery { groups: &groups, ..*query }, control)
}

/// Some of the values, if there are any.
fn at_rows<T: Copy + Send + Sync>(values: &[T], rows: &[u32]) -> Vec<T> {
    let rows = if values.is_empty() { &[] } else { rows };
    rows.par_iter().with_min_len(8 * BLOCK).map(|&row| values[row as usize]).collect()
}

/// The same, where the query has a group for each element.
fn count_in(data: &Sequences, query: &FunnelQuery, control: &Control) -> Result<Vec<Stage>> {
    let len = query.steps.len();
    let follow_block = |sequences: Range<usize>| {
        let (mut claim, mut arrivals, mut places) = (control.empty_claim(), Vec::new(), vec![0; len]);
        for sequence in sequences {
            control.check()?;
            claim.reserve(&mut arrivals, len)?;
            follow(data, sequence, query, &mut places, &mut arrivals);
        }
        Ok((arrivals, claim))
    };
    let parts: Vec<_> = blocks(data.len(), BLOCK).map(follow_block).collect::<Result<_>>()?;

    let (stages, mut claim) = (len * query.group_count, control.empty_claim());
    claim.add::<Stage>(stages)?;
    let mut arrivals: Vec<Arrival> = claim.zeroed(parts.iter().map(|part| part.0.len()).sum())?;
    let offsets = sort_into_bins(parts.len(), |part| parts[part].0.iter().copied(), stages, &mut arrivals, control)?;
    let summarise = |(stage, arrivals): (usize, &mut [Arrival])| {
        let _claim = control.claim::<u64>(arrivals.len())?;
        let those = |is_tied: bool| arrivals.iter().filter(move |arrival| arrival.is_tied == is_tied);
        let [customers, tied] =
            [false, true].map(|is_tied| those(is_tied).map(|arrival| data.weight(arrival.sequence as usize)).sum());
        let median_of = |span: fn(&Arrival) -> u64| {
            if stage % len == 0 { f64::NAN } else { median(&mut Vec::from_iter(those(false).map(span))) }
        };
        Ok(Stage { customers, tied, median_gap: median_of(|one| one.gap), median_time: median_of(|one| one.time) })
    };
    let by_stage = split_into(&mut arrivals, offsets.windows(2).map(|ends| ends[1] - ends[0]));
    by_stage.into_par_iter().enumerate().map(summarise).collect()
}

/// Adds an arrival for each stage that a sequence reaches. `places` is room for the element of each step.
fn follow(
    data: &Sequences,
    sequence: usize,
    query: &FunnelQuery,
    places: &mut [usize],
    arrivals: &mut Vec<(usize, Arrival)>,
) {
    let (span, steps) = (data.span(sequence), query.steps);
    let find = |step: usize, from: usize| (from..span.end).find(|&at| data.elements.get(at).contains(&steps[step]));
    let Some(entry) = find(0, span.start) else { return };
    let first_stage = query.groups.get(entry).map_or(0, |&group| group as usize * steps.len());
    let arrival = Arrival { sequence: sequence as u32, ..Arrival::default() };
    arrivals.push((first_stage, arrival));

    // How many steps were reached, how many could be with no limit on time, and where the last was reached.
    let (mut reached, mut possible, mut furthest) = (1, steps.len(), entry);
    places.fill(entry);
    while reached < possible {
        for step in 1..possible {
            let Some(at) = find(step, places[step].max(places[step - 1] + 1)) else {
                possible = step;
                break;
            };
            places[step] = at;
            let [gap, time] = [places[step - 1], places[0]].map(|since| data.times[at].abs_diff(data.times[since]));
            if query.within.is_some_and(|within| time > within) {
                break;
            }
            if step == reached {
                arrivals.push((first_stage + step, Arrival { gap, time, ..arrival }));
                (reached, furthest) = (step + 1, at);
            }
        }
        let next_attempt = if reached < possible { find(0, places[0] + 1) } else { None };
        let Some(start) = next_attempt else { break };
        places[0] = start;
    }
    if steps.get(reached).is_some_and(|&next| next != steps[reached - 1] && data.holds(furthest, &[next])) {
        arrivals.push((first_stage + reached, Arrival { is_tied: true, ..arrival }));
    }
}
