//! An itemset's count is the highest among the closed itemsets that hold it.

use std::cmp::Reverse;

use rayon::prelude::*;

use crate::data::Transactions;
use crate::sort::sort_by;
use crate::{Control, Itemsets, Lists, Result};

/// The count of each of `itemsets`, or 0 if no closed itemset holds it. Ids are below `items`.
pub fn counts_from_closed(closed: &Itemsets, itemsets: &Lists, items: usize, control: &Control) -> Result<Vec<u64>> {
    let mut order: Vec<(Reverse<u64>, usize)> = closed.counts.iter().copied().map(Reverse).zip(0..).collect();
    sort_by(&mut order, &Ord::cmp, control)?;
    let rows =
        Transactions::new(order.iter().map(|&(_, row)| closed.lists.get(row)).collect(), items, Vec::new(), control)?;
    let index = rows.index(control)?;
    let highest = |itemset: &[u32]| {
        index.first_row(&rows, itemset.iter().copied(), None).map_or(0, |row| order[row as usize].0.0)
    };
    itemsets.par_iter().map(|itemset| control.check().map(|()| highest(itemset))).collect()
}
