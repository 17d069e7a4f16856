//! Where each item occurs, which lets one item or one pair be followed without reading the others.

use std::ops::Range;

use super::Sequences;
use crate::sort::sort_into_bins;
use crate::{Claim, Control, Lists, Result};

pub(super) struct Occurrences<'d> {
    pub data: &'d Sequences<'d>,
    /// By item: the elements that have it, ascending.
    elements: Lists<'static>,
    /// By element.
    sequence_of: Vec<u32>,
    _claim: Claim<'d>,
}

impl<'d> Occurrences<'d> {
    pub fn new(data: &'d Sequences, control: &'d Control) -> Result<Self> {
        let mut claim = control.claim::<usize>(data.items)?;
        let mut elements = claim.zeroed(data.elements.items.len())?;
        let entries = |at: usize| data.elements.get(at).iter().map(move |&item| (item as usize, at as u32));
        let offsets = sort_into_bins(data.elements.len(), entries, data.items, &mut elements, control)?;
        let mut sequence_of = claim.zeroed(data.elements.len())?;
        (0..data.len()).for_each(|sequence| sequence_of[data.span(sequence)].fill(sequence as u32));
        Ok(Self { data, elements: Lists::new(offsets, elements), sequence_of, _claim: claim })
    }

    /// The elements that have `item`, ascending.
    pub fn elements_of(&self, item: u32) -> &[u32] {
        self.elements.get(item as usize)
    }

    /// Each sequence that has `item`, and its elements that do.
    #[inline]
    pub fn of(&self, item: u32) -> impl Iterator<Item = (usize, &[u32])> {
        let mut rest = self.elements_of(item);
        std::iter::from_fn(move || {
            let sequence = self.sequence_of[*rest.first()? as usize] as usize;
            Some((sequence, split_off_below(&mut rest, self.data.span(sequence).end)))
        })
    }

    /// Each sequence that has both `items`, and its elements with each of them.
    pub fn of_both(&self, items: [u32; 2]) -> impl Iterator<Item = (usize, [&[u32]; 2])> {
        let mut rests = items.map(|item| self.elements_of(item));
        std::iter::from_fn(move || {
            loop {
                let sequence = self.sequence_of[*rests[0].first()?.max(rests[1].first()?) as usize] as usize;
                let span = self.data.span(sequence);
                let both = rests.each_mut().map(|rest| {
                    split_off_below(rest, span.start);
                    split_off_below(rest, span.end)
                });
                if both.iter().all(|elements| !elements.is_empty()) {
                    return Some((sequence, both));
                }
            }
        })
    }
}

/// Takes the elements below `limit` from the front of `rest`. They are usually few, so the search starts there.
#[inline]
fn split_off_below<'e>(rest: &mut &'e [u32], limit: usize) -> &'e [u32] {
    let is_below = |&element: &u32| (element as usize) < limit;
    let mut reach = 1;
    while rest.get(reach).is_some_and(is_below) {
        reach *= 2;
    }
    let len = reach / 2 + rest[reach / 2..reach.min(rest.len())].partition_point(is_below);
    rest.split_off(..len).expect("the length is within the slice")
}

/// Some ascending elements of one sequence, as seen from a time that only moves forward.
pub(super) struct Nearby<'n> {
    times: &'n [i64],
    elements: &'n [u32],
    within: u64,
    /// How many of the elements are too early, are earlier, and are not too late.
    passed: [usize; 3],
}

impl<'n> Nearby<'n> {
    pub fn new(data: &'n Sequences, elements: &'n [u32], within: Option<u64>) -> Self {
        Self { times: &data.times, elements, within: within.unwrap_or(u64::MAX), passed: [0; 3] }
    }

    /// The places of the elements that are before `now` and of those after it, no more than `within` from it.
    #[inline]
    pub fn around(&mut self, now: usize) -> [Range<usize>; 2] {
        let Self { times, elements, within, passed: [too_early, earlier, not_too_late] } = self;
        let element = |place: usize| elements.get(place).map(|&element| element as usize);
        let is_near = |element: usize| times[element].abs_diff(times[now]) <= *within;
        while element(*too_early).is_some_and(|element| element < now && !is_near(element)) {
            *too_early += 1;
        }
        while element(*earlier).is_some_and(|element| element < now) {
            *earlier += 1;
        }
        while element(*not_too_late).is_some_and(|element| element < now || is_near(element)) {
            *not_too_late += 1;
        }
        [*too_early..*earlier, *earlier + usize::from(element(*earlier) == Some(now))..*not_too_late]
    }

    /// How many more of the elements are near `now` and before it than are near it and after it.
    #[inline]
    pub fn lead(&mut self, now: usize) -> i64 {
        let [before, after] = self.around(now);
        before.len() as i64 - after.len() as i64
    }
}
