//! Rules among like transactions: a 2×2 table in each stratum, and the weight that repeat customers leave it.
//!
//! In a big basket everything is likelier, so baskets are compared with others of their size. That size must not
//! count the item that is being tested, or else the item would compete with the others for room, and unrelated items
//! would seem to avoid each other. So each item has strata of its own: a row's *stratum for an item* is its group,
//! such as its store and month, crossed with the [`size_class`] of its other items.
//!
//! [`population`] sorts the rows so that one count serves the strata of every item, [`profiles`] turns such counts
//! into tables, and [`customers`] finds their design effect. [`rules`] does that for many given rules at once.

mod baselines;
mod customers;
mod population;
mod profiles;
mod rules;
mod shares;
mod sums;

pub(crate) use customers::{Customers, design_effect_of, of_association};
pub(crate) use population::{Cell, Population};
pub(crate) use profiles::Profiles;
pub use rules::{Effects, StratifiedRules};

use crate::data::{NONE, Taxonomy};

/// Which transactions are alike, which are not independent, and what is not known of them.
#[derive(Clone, Copy, Debug)]
pub struct Design<'a> {
    /// By row, numbers below the number of rows. A row with [`NONE`] is left out. Empty if all are one group.
    pub groups: &'a [u32],
    /// By row, the number of its items that are not groups of others. Empty if size does not matter.
    pub sizes: &'a [u32],
    /// By row, numbers below the number of rows; or empty. Each occurrence of a row with [`NONE`] is a customer of its own.
    pub customers: &'a [u32],
    /// For each column of a table that has nulls: by row, whether it has a value.
    pub is_known: &'a [Vec<bool>],
    /// By id, which of those columns the item is a value of, or [`NONE`]. Empty if there are none.
    pub column_of: &'a [u32],
    pub taxonomy: &'a Taxonomy,
}

impl Design<'_> {
    /// The place in `is_known` of the item's column, if that has nulls.
    pub fn column(&self, item: u32) -> Option<usize> {
        self.column_of.get(item as usize).filter(|&&column| column != NONE).map(|&column| column as usize)
    }
}

/// The logarithm of the odds ratio that a rule must beat within the strata.
///
/// A size is a rough measure of how much someone buys, so unrelated items still go together a little within one.
/// In large data that would be significant, most of all for items that come in bundles.
pub(crate) fn log_margin(by_size: bool) -> f64 {
    if by_size { 1.15_f64.ln() } else { 0.0 }
}

/// Each size up to 12 is a class, and then come 13–15, 16–20, 21–24, 25–30 and so on: about as wide as the random
/// variation in the sizes of like baskets. No class is skipped.
#[inline]
pub fn size_class(size: u32) -> u32 {
    if size <= 12 { size } else { 6 + (4 * u64::from(size)).isqrt() as u32 }
}

/// An antecedent against a consequent, among the transactions with some other items.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Comparison<'c> {
    /// Every transaction with the antecedent has these.
    pub among: &'c [u32],
    pub antecedent: &'c [u32],
    pub consequent: &'c [u32],
    /// An item to leave out of the size instead of the consequent. With `among`, it makes the antecedent.
    pub tested: Option<u32>,
}

impl Comparison<'_> {
    /// The items that the size does not count.
    fn uncounted(&self) -> &[u32] {
        if self.tested.is_some() { self.tested.as_slice() } else { self.consequent }
    }
}
