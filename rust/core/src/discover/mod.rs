//! The best rules that are statistically real, by branch and bound (after Webb 2007 and 2008).
//!
//! A rule X → y is *accepted* if Fisher's test rejects every generalisation of it at the critical
//! value for the size of X. There is no minimum support. Instead a branch is cut when no rule in it
//! can enter the best so far ([`best`]) or can still be significant ([`bounds`]).
//!
//! The search runs in passes. The first ([`pairs`]) tries every single item against every target,
//! and keeps the pairs that could grow. The later ones ([`grow`]) take each item in turn as the
//! rarest of an antecedent, on bitmaps over just its rows. Short rules come first because they raise
//! the bar for the far more numerous long ones.

mod best;
mod bounds;
mod grow;
mod pairs;
mod verify;

use best::Best;
use bounds::Bounds;

use crate::data::{Index, Transactions};
use crate::{Control, Price, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ranking {
    Leverage,
    Lift,
    Confidence,
    FisherP,
}

/// A consequent: an item, or its absence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub item: u32,
    pub negated: bool,
}

#[derive(Clone, Debug)]
pub struct DiscoveryQuery {
    pub ranking: Ranking,
    /// None for all that are accepted.
    pub top_k: Option<usize>,
    /// The logarithm of the critical value for 1, 2, … antecedent items. No rule is longer.
    pub log_critical: Vec<f64>,
    pub min_count: u64,
    pub min_confidence: f64,
    /// The items allowed in an antecedent.
    pub antecedent: Vec<u32>,
    pub targets: Vec<Target>,
    /// By id: the attribute that an item is a value of. No negated rule stays within one.
    pub attributes: Vec<u32>,
    /// Rules to leave out, with ascending antecedents.
    pub known: Vec<(Vec<u32>, Target)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Discovery {
    pub antecedent: Vec<u32>,
    pub target: Target,
    pub count: u64,
    pub antecedent_count: u64,
    pub consequent_count: u64,
    /// Of the largest p-value against any generalisation.
    pub log_p: f64,
}

/// The transactions that hold a set: those that meet the target, and those that do not.
#[derive(Clone, Copy, Debug)]
struct Outcomes {
    hits: u64,
    misses: u64,
}

/// What every part of the search can see.
struct Search<'c> {
    data: &'c Transactions,
    index: &'c Index,
    query: &'c DiscoveryQuery,
    bounds: Bounds<'c>,
    best: Best<'c>,
    control: &'c Control,
}

impl Search<'_> {
    /// The outcomes of `target` over all the data.
    #[inline]
    fn overall(&self, target: Target) -> Outcomes {
        target.outcomes(self.data.total(), self.data.item_counts()[target.item as usize])
    }

    #[inline]
    fn may_predict(&self, item: u32, target: Target) -> bool {
        let attributes = &self.query.attributes;
        item != target.item && !(target.negated && attributes[item as usize] == attributes[target.item as usize])
    }
}

impl Target {
    /// The outcomes of a set that `all` transactions hold, `with_item` of them with this item.
    #[inline]
    fn outcomes(self, all: u64, with_item: u64) -> Outcomes {
        let hits = if self.negated { all - with_item } else { with_item };
        Outcomes { hits, misses: all - hits }
    }
}

/// The accepted rules, best first. Ties go to the larger count, then fewer items, then lower ids.
pub fn discover(
    data: &Transactions,
    query: &DiscoveryQuery,
    price: Price,
    control: &Control,
) -> Result<Vec<Discovery>> {
    let (bounds, best) = (Bounds::new(query, data.total()), Best::new(query, price, control));
    let search = Search { data, index: data.index(control)?, query, bounds, best, control };
    let longest = query.log_critical.len();
    if longest > 0 {
        let pairs = pairs::try_single_items(&search)?;
        for sizes in [2..=longest.min(2), 3..=longest].into_iter().filter(|sizes| !sizes.is_empty()) {
            grow::try_sizes(&search, &pairs, sizes)?;
        }
    }
    search.best.into_sorted()
}
