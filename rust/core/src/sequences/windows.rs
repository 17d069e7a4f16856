//! What follows a set of items, in any order, within a limit on time.
//!
//! Wherever a sequence has just completed the set, a *window* opens, and it closes when the set's oldest item is
//! too long ago. X is followed by all of Y just if some window of X holds Y. So the consequents of X are the
//! itemsets that are in some window of enough customers.

use std::ops::Range;

use super::Sequences;
use crate::data::NONE;
use crate::{Control, Result};

/// One thread's buffers.
pub(super) struct Windows<'d> {
    data: &'d Sequences<'d>,
    within: Option<u64>,
    /// By item: the last element of the current window that has it, or [`NONE`].
    last_seen: Vec<u32>,
    /// The items that are in the current window.
    held: Vec<u32>,
}

impl<'d> Windows<'d> {
    pub fn new(data: &'d Sequences, within: Option<u64>) -> Self {
        Self { data, within, last_seen: vec![NONE; data.items], held: Vec::new() }
    }

    /// Sequences whose elements are the windows of `itemset`, with only the items that are `wanted`, in any order.
    pub fn after<'c>(
        &mut self,
        itemset: &[u32],
        sequences: impl Iterator<Item = usize>,
        wanted: &[bool],
        control: &'c Control,
    ) -> Result<Sequences<'c>> {
        let Self { data, within, last_seen, held } = self;
        let mut found = Sequences::new(data.items, control);
        for sequence in sequences {
            let mut entered = 0;
            for window in windows(data, sequence, itemset, *within) {
                control.check()?;
                held.retain(|&item| {
                    let stays = last_seen[item as usize] as usize >= window.start;
                    last_seen[item as usize] = if stays { last_seen[item as usize] } else { NONE };
                    stays
                });
                for element in window.start.max(entered)..window.end {
                    for &item in data.elements.get(element).iter().filter(|&&item| wanted[item as usize]) {
                        if std::mem::replace(&mut last_seen[item as usize], element as u32) == NONE {
                            held.push(item);
                        }
                    }
                }
                entered = window.end;
                found.push(held, 0)?;
            }
            held.drain(..).for_each(|item| last_seen[item as usize] = NONE);
            found.close(1)?;
        }
        Ok(found)
    }
}

/// Whether all of `antecedent` is followed by all of `consequent` in a sequence.
pub(super) fn has_rule(
    data: &Sequences,
    sequence: usize,
    antecedent: &[u32],
    consequent: &[u32],
    within: Option<u64>,
) -> bool {
    // The first element with each item that has not been passed.
    let mut next = vec![0; consequent.len()];
    windows(data, sequence, antecedent, within).any(|window| {
        consequent.iter().zip(&mut next).all(|(&item, next)| {
            *next = (window.start.max(*next)..window.end).find(|&at| data.holds(at, &[item])).unwrap_or(window.end);
            *next < window.end
        })
    })
}

/// The windows of `itemset` in a sequence that are neither empty nor part of another. Both of their ends rise.
fn windows(
    data: &Sequences,
    sequence: usize,
    itemset: &[u32],
    within: Option<u64>,
) -> impl Iterator<Item = Range<usize>> {
    let mut elements = data.span(sequence);
    let (mut last_seen, mut reached, end) = (vec![None; itemset.len()], 0, elements.end);
    std::iter::from_fn(move || {
        while reached < end {
            let element = elements.next()?;
            for (&item, last_seen) in itemset.iter().zip(&mut last_seen) {
                *last_seen = if data.holds(element, &[item]) { Some(element) } else { *last_seen };
            }
            if let Some(oldest) = last_seen.iter().copied().min().flatten() {
                let horizon = data.horizon(oldest..end, within);
                if std::mem::replace(&mut reached, horizon) < horizon && element + 1 < horizon {
                    return Some(element + 1..horizon);
                }
            }
        }
        None
    })
}
