//! The counts of given itemsets: from the data, from mined itemsets, or from closed ones.

mod batch;
mod closed;
mod lookup;
mod memo;
mod pairs;
mod projection;

pub use closed::counts_from_closed;
pub(crate) use lookup::{Lookup, fingerprint};
pub(crate) use memo::Memo;
pub(crate) use pairs::{CommonPairs, Neighbours};
pub(crate) use projection::Projection;

use crate::{Control, Itemsets, Lists, Result};

/// Anything that can count. Apriori and rule generation need no more than this, and call it once
/// for each level, so the data may as well be on disk or on a cluster.
pub trait Counter: Sync {
    fn total(&self) -> u64;

    /// Indexed by id.
    fn item_counts(&self) -> &[u64];

    /// The count of each itemset.
    fn count(&self, itemsets: &Lists, control: &Control) -> Result<Vec<u64>>;

    /// The frequent pairs of the ascending `items`, in order.
    ///
    /// Every pair is a candidate, and there can be billions. A counter that sees the rows should
    /// override this, and count the pairs that occur instead of listing those that might.
    fn frequent_pairs(&self, items: &[u32], min_count: u64, control: &Control) -> Result<Itemsets<'static>> {
        let (mut pairs, mut claim) = (Lists::default(), control.empty_claim());
        let len = items.len() * items.len().saturating_sub(1) / 2;
        claim.reserve(pairs.offsets.to_mut(), len)?;
        claim.reserve(pairs.items.to_mut(), 2 * len)?;
        for (index, &first) in items.iter().enumerate() {
            control.check()?;
            items[index + 1..].iter().for_each(|&second| pairs.push([first, second]));
        }
        Ok(Itemsets::keep_frequent(&pairs, &self.count(&pairs, control)?, min_count))
    }
}
