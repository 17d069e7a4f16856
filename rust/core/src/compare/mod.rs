//! What differs between a group of the transactions and the rest: how common [`items`] are, and how strongly the two
//! items of [`links`] go together.
//!
//! Both compare like with like. Each of the design's [strata](crate::strata) is cut into two *halves*, one for each
//! side, which are the strata of a [`Population`](crate::strata::Population). So its counts, and its sums by customer,
//! serve here too.

mod items;
mod links;

use foldhash::HashMap;
pub use items::{compare_items, mean_values_by_side};
pub use links::compare_links;

use crate::data::NONE;
use crate::statistics::Table;
use crate::{Claim, Control, Result};

/// An item or a link in the rest, which is side 0, and in the group.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    pub counts: [u64; 2],
    pub totals: [u64; 2],
    /// By chance: for an item, if it had nothing to do with the side; for a link, if its items were unrelated.
    pub expected: [f64; 2],
    /// The count in the group, less what it would be if the sides did not differ.
    pub excess: f64,
    /// Two-sided. It may be given as 0 if it is above the critical value.
    pub log_p: f64,
    /// Whether it is there at all: an item was seen, or the items of a link go together.
    pub holds: [bool; 2],
}

/// A half of the rows that have one `key`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Half<K> {
    key: K,
    side: usize,
}

/// The number of each row's half, or [`NONE`] if it has no key; and the halves.
fn number_halves<K: Copy + Eq + std::hash::Hash>(
    in_group: &[bool],
    key_of: impl Fn(usize) -> Option<K>,
    claim: &mut Claim,
    control: &Control,
) -> Result<(Vec<u32>, Vec<Half<K>>)> {
    let (mut by_row, mut numbers, mut halves) = (claim.zeroed(in_group.len())?, HashMap::default(), Vec::new());
    for (row, number) in by_row.iter_mut().enumerate() {
        control.check()?;
        *number = key_of(row).map(|key| Half { key, side: usize::from(in_group[row]) }).map_or(NONE, |half| {
            *numbers.entry(half).or_insert_with(|| {
                halves.push(half);
                halves.len() as u32 - 1
            })
        });
    }
    Ok((by_row, halves))
}

/// The design's group of a row, unless the row is left out.
fn group_of(groups: &[u32], row: usize) -> Option<u32> {
    Some(groups.get(row).copied().unwrap_or(0)).filter(|&group| group != NONE)
}

/// The sum of some cells of all the `tables`.
fn sum_of<'t>(tables: impl IntoIterator<Item = &'t Table>, cells: &[usize]) -> u64 {
    tables.into_iter().flat_map(|table| cells.iter().map(|&cell| table[cell])).sum()
}

/// ln of the two-sided p-value, from that of the smaller tail.
fn two_sided(log_tail: f64, design_effect: f64) -> f64 {
    (std::f64::consts::LN_2 + log_tail / design_effect).min(0.0)
}
