//! Rules: the two-way splits of itemsets that reach a confidence.
//!
//! Moving an item from the antecedent to the consequent never raises the confidence. So consequents
//! grow an item at a time, each from two that passed (Agrawal and Srikant 1994). The itemsets may
//! come from any miner, and there are two ways to find the counts of their sides:
//!
//! - Frequent itemsets include all their subsets, so the search has counted every side already. They
//!   are linked into a [`lattice`], and [`linked`] reads the rules off it.
//! - Other itemsets, and queries that rule out some splits, go through [`rounds`]. It looks each side
//!   up, and asks the data for the counts that are missing.
//!
//! Before either, [`bound`] refuses a hopeless request. After either, [`layout`] sorts and writes the rules.

mod bound;
mod lattice;
mod layout;
mod linked;
mod rounds;
mod sides;

use std::borrow::Cow;

use lattice::Lattice;
pub use layout::{Generated, Side};
use sides::Sides;

use crate::counting::Counter;
use crate::data::Taxonomy;
use crate::{Claim, Control, Itemsets, Lists, Price, Result, ResultSize};

/// The itemsets whose rules one task makes.
const BLOCK: usize = 1 << 10;

/// The rules of `itemsets`, which are ascending lists of ids that `counter` knows.
pub fn generate<'a>(
    itemsets: &'a Itemsets<'a>,
    counter: &'a dyn Counter,
    query: &RuleQuery,
    price: Price,
    control: &'a Control,
) -> Result<Generated<'a>> {
    let sides = Sides::new(query, counter.item_counts().len());
    let size = ResultSize::new(price, control);
    if query.taxonomy.is_none() {
        bound::refuse_explosion(itemsets, counter, query, &sides, &size, control)?;
    }
    let _claim = control.claim::<u8>(itemsets.lists.bytes() + size_of_val(&*itemsets.counts))?;
    let longest = itemsets.lists.iter().map(<[u32]>::len).max().unwrap_or(0);
    let is_unconstrained = query.taxonomy.is_none() && sides.start_anywhere(longest);
    let lattice = if is_unconstrained { Lattice::new(&itemsets.lists, longest, control)? } else { None };
    let (parts, long) = if let Some(lattice) = lattice {
        (linked::split(itemsets, &lattice, query, &size, control)?, Cow::Borrowed(itemsets))
    } else {
        let (parts, long) = rounds::split(itemsets, counter, query, &sides, &size, control)?;
        (parts, Cow::Owned(long))
    };
    Generated::new(parts, query.min_confidence, itemsets, long, counter.item_counts(), control)
}

#[derive(Clone, Debug)]
pub struct RuleQuery {
    pub min_confidence: f64,
    pub max_antecedent_size: usize,
    pub max_consequent_size: usize,
    /// The items allowed on each side, if not all are.
    pub antecedent: Option<Vec<u32>>,
    pub consequent: Option<Vec<u32>>,
    /// Which items may be on opposite sides.
    pub taxonomy: Option<Taxonomy>,
}

impl RuleQuery {
    pub fn new(min_confidence: f64) -> Self {
        Self {
            min_confidence,
            max_antecedent_size: usize::MAX,
            max_consequent_size: usize::MAX,
            antecedent: None,
            consequent: None,
            taxonomy: None,
        }
    }
}

/// Most confident first; then in the order of their itemsets; then by the size and the ids of their
/// consequents.
#[derive(Debug, Default, PartialEq)]
pub struct Rules {
    pub antecedents: Lists<'static>,
    pub consequents: Lists<'static>,
    pub counts: Vec<u64>,
    pub antecedent_counts: Vec<u64>,
    pub consequent_counts: Vec<u64>,
}

/// The quotient that users see, so that filtering a result by its own threshold loses nothing.
#[inline]
pub(crate) fn confidence(count: u64, antecedent_count: u64) -> f64 {
    count as i64 as f64 / antecedent_count as i64 as f64
}

/// A rule while it is being generated and sorted.
#[derive(Clone, Copy, Default)]
struct Split {
    antecedent_count: u64,
    /// The position of the itemset that it splits.
    itemset: u32,
    /// An item, or [`LONG`] plus a position in a table of consequents.
    consequent: u32,
}

const LONG: u32 = 1 << 31;

/// The splits of one block of itemsets: by itemset, and then by the size and the ids of the consequent.
struct Part<'c> {
    splits: Vec<Split>,
    claim: Claim<'c>,
}

impl Split {
    #[inline]
    fn consequent<'a>(&'a self, long: &'a Lists) -> &'a [u32] {
        match self.consequent.checked_sub(LONG) {
            Some(position) => long.get(position as usize),
            None => std::slice::from_ref(&self.consequent),
        }
    }
}
