//! What lies within reach of each element, as places among the cells.
//!
//! The cells of a sequence are in the order of time, so those that are near an element make one run before it and
//! one after it. With these runs at hand, pairs are counted without a look at any time.

use std::ops::Range;

use rayon::prelude::*;

use crate::lists::{blocks, split_into};
use crate::sequences::Sequences;
use crate::{Claim, Control, Result};

/// The sequences that one thread takes at a time.
const BLOCK: usize = 1 << 10;

/// How the lead of an element changes at each of the edges of its window.
const STEPS: [i64; 4] = [-1, 1, 1, -1];

#[derive(Clone, Copy, Default)]
pub(super) struct Window {
    pub sequence: u32,
    /// Where the earlier cells start and end, and where the later ones do.
    edges: [u32; 4],
}

impl Window {
    /// The window of each element.
    pub fn all(data: &Sequences, within: Option<u64>, claim: &mut Claim, control: &Control) -> Result<Vec<Self>> {
        let mut windows = claim.zeroed(data.times.len())?;
        let blocks: Vec<Range<usize>> = blocks(data.len(), BLOCK).collect();
        let lengths = blocks.iter().map(|block| data.span(block.end - 1).end - data.span(block.start).start);
        let is_near = |a: usize, b: usize| data.times[a].abs_diff(data.times[b]) <= within.unwrap_or(u64::MAX);
        (split_into(&mut windows, lengths), &blocks).into_par_iter().try_for_each(|(windows, block)| {
            let mut windows = windows.iter_mut();
            for sequence in block.clone() {
                let span = data.span(sequence);
                let mut near = span.start..span.start;
                for (element, window) in span.clone().zip(&mut windows) {
                    while !is_near(near.start, element) {
                        near.start += 1;
                    }
                    while near.end < span.end && is_near(near.end, element) {
                        near.end += 1;
                    }
                    let edges = [near.start, element, element + 1, near.end].map(|at| data.elements.offsets[at] as u32);
                    *window = Self { sequence: sequence as u32, edges };
                }
            }
            control.check()
        })?;
        Ok(windows)
    }

    /// The earlier cells and the later ones.
    #[inline]
    pub fn runs(&self) -> [Range<usize>; 2] {
        let [start, before, after, end] = self.edges.map(|edge| edge as usize);
        [start..before, after..end]
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        (self.edges[0] == self.edges[1]) & (self.edges[2] == self.edges[3])
    }
}

/// Cuts the cells in the `windows` of some elements of one sequence into runs with one *lead*: how many more of
/// those elements are near and before a cell than are near and after it. Visits the runs whose lead is not 0.
#[inline(always)]
pub(super) fn for_each_run(windows: &[Window], mut visit: impl FnMut(Range<usize>, i64)) {
    if let [window] = windows {
        let [earlier, later] = window.runs();
        visit(earlier, -1);
        return visit(later, 1);
    }
    // Each kind of edge ascends from one window to the next, so this merges four sorted lists.
    let (mut passed, mut start, mut lead) = ([0; 4], 0, 0);
    while passed[3] < windows.len() {
        let next: [u32; 4] = std::array::from_fn(|kind| windows.get(passed[kind]).map_or(u32::MAX, |w| w.edges[kind]));
        let end = next.into_iter().fold(u32::MAX, u32::min);
        if lead != 0 {
            visit(start as usize..end as usize, lead);
        }
        for kind in 0..4 {
            passed[kind] += usize::from(next[kind] == end);
            lead += STEPS[kind] * i64::from(next[kind] == end);
        }
        start = end;
    }
}
