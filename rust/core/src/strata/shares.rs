//! A floor under a rule's expected count, from the profile of its antecedent alone.
//!
//! Each row of the antecedent adds the target's share of the row's stratum. That is the `lacking` stratum of its cell
//! unless the row is a hit, and which rows are hits is costly to find. But the share in the `having` stratum is seldom
//! much lower. So every row is taken to add the share of `lacking`, less a small allowance for each hit, and less more
//! in the few cells where the allowance does not cover the difference.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Cell;
use crate::Control;
use crate::statistics::Table;

const ALLOWANCE: f64 = 0.02;
/// The shares that are remembered take no more than this part of the budget.
const MEMORY_SHARE: u64 = 16;

/// What a row adds at least, in each cell where that is anything.
#[derive(Clone)]
pub(super) struct Shares {
    by_cell: Box<[(u32, f32)]>,
    allowance: f64,
}

impl Shares {
    /// `tables` have, by stratum, the rows with the item and without it.
    pub fn new(cells: &[Cell], tables: &[Table]) -> Self {
        let share = |stratum: u32| {
            let [with, without, ..] = tables[stratum as usize];
            // No row can be in an empty stratum, and `min` and `max` pass over its NaN.
            with as f64 / (with + without) as f64
        };
        let differences = cells.iter().map(|cell| share(cell.lacking) - share(cell.having));
        let allowance = differences.fold(0.0, f64::max).min(ALLOWANCE);
        let least = |cell: &Cell| (share(cell.lacking).min(share(cell.having) + allowance) as f32).next_down();
        Self { by_cell: (0..).zip(cells.iter().map(least)).filter(|(_, share)| *share > 0.0).collect(), allowance }
    }

    /// `counts` are those of the antecedent, by cell.
    #[inline]
    pub fn least_expected(&self, counts: &[u64], hits: u64) -> f64 {
        let term = |&(cell, share): &(u32, f32)| counts[cell as usize] as i64 as f64 * f64::from(share);
        // Several sums, so that no addition waits for the last.
        let (mut sums, (groups, rest)) = ([0.0; 4], self.by_cell.as_chunks::<4>());
        for group in groups {
            sums.iter_mut().zip(group).for_each(|(sum, one)| *sum += term(one));
        }
        let sum = sums.into_iter().chain(rest.iter().map(term)).sum::<f64>();
        (sum * (1.0 - 1e-9) - self.allowance * hits as f64).max(0.0)
    }
}

/// The [`Shares`] of each item that any thread has needed.
pub(super) struct SharesByItem {
    by_item: OnceLock<Vec<OnceLock<Box<Shares>>>>,
    items: usize,
    bytes: AtomicU64,
    most_bytes: u64,
}

impl SharesByItem {
    pub fn new(items: usize, control: &Control) -> Self {
        Self {
            by_item: OnceLock::new(),
            items,
            bytes: AtomicU64::new(0),
            most_bytes: control.available() / MEMORY_SHARE,
        }
    }

    pub fn of(&self, item: u32, make: impl FnOnce() -> Shares) -> Cow<'_, Shares> {
        let place = &self.by_item.get_or_init(|| vec![OnceLock::new(); self.items])[item as usize];
        if let Some(shares) = place.get() {
            return Cow::Borrowed(shares);
        }
        let shares = make();
        let fits = self.bytes.fetch_add(size_of_val(&*shares.by_cell) as u64, Relaxed) < self.most_bytes;
        if fits { Cow::Borrowed(place.get_or_init(|| shares.into())) } else { Cow::Owned(shares) }
    }
}
