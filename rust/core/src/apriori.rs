//! Level-wise Apriori (Agrawal and Srikant 1994), over anything that can count.
//!
//! Two frequent itemsets of one level that differ only in their last item join into a candidate of
//! the next. A candidate with an infrequent subset is pruned; the rest are counted in one pass.
//! Each level is kept in lexicographic order, so the itemsets that join are neighbours.

use rayon::prelude::*;

use crate::counting::{Counter, Lookup, fingerprint};
use crate::lists::blocks;
use crate::results::put_in_order;
use crate::{Claim, Control, Itemsets, Lists, Price, Result};

/// The frequent itemsets of at most `max_size` items, in canonical order.
pub fn mine(
    counter: &dyn Counter,
    min_count: u64,
    max_size: usize,
    price: Price,
    control: &Control,
) -> Result<Itemsets<'static>> {
    let mut claim = control.empty_claim();
    let mut levels: Vec<Itemsets> = Vec::new();
    let (mut rows, mut items) = (0.0, 0.0);
    while levels.len() < max_size && levels.last().is_none_or(|level| level.lists.len() > 1) {
        let level = match &levels[..] {
            [] => {
                let (singles, counts) = single_items(counter);
                Itemsets::keep_frequent(&singles, &counts, min_count)
            }
            [singles] => counter.frequent_pairs(&singles.lists.items, min_count, control)?,
            [.., last] => {
                let (candidates, _claim) = join(&last.lists, |is_pruned| !is_pruned, control)?;
                Itemsets::keep_frequent(&candidates, &count(counter, &candidates, control)?, min_count)
            }
        };
        (rows, items) = (rows + level.lists.len() as f64, items + level.lists.items.len() as f64);
        control.afford(rows, price.of(rows, items))?;
        claim.add::<u8>(level.lists.bytes() + size_of_val(&*level.counts))?;
        levels.push(level);
    }
    let all = Itemsets::concat(&levels, &mut control.empty_claim())?;
    drop(levels);
    put_in_order(&all, control)
}

/// Every candidate, by level and then in lexicographic order, with its count unless it was pruned.
pub fn trace(
    counter: &dyn Counter,
    min_count: u64,
    max_size: usize,
    price: Price,
    control: &Control,
) -> Result<(Lists<'static>, Vec<Option<u64>>)> {
    let mut claim = control.empty_claim();
    let (singles, counts) = single_items(counter);
    let mut frequent = Itemsets::keep_frequent(&singles, &counts, min_count).lists;
    let (mut levels, mut fates) = (vec![singles], counts.into_iter().map(Some).collect::<Vec<_>>());
    while levels.len() < max_size && frequent.len() > 1 {
        let (joined, _claim) = join(&frequent, |_| true, control)?;
        let (survivors, _claim) = join(&frequent, |is_pruned| !is_pruned, control)?;
        let counts = count(counter, &survivors, control)?;
        claim.add::<u8>(price.of(joined.len() as f64, joined.items.len() as f64) as usize)?;
        let mut counted = survivors.iter().zip(&counts).peekable();
        fates.extend(
            joined.iter().map(|candidate| counted.next_if(|(next, _)| *next == candidate).map(|(_, &count)| count)),
        );
        frequent = Itemsets::keep_frequent(&survivors, &counts, min_count).lists;
        levels.push(joined);
    }
    Ok((Lists::concat(levels.iter(), &mut control.empty_claim())?, fates))
}

fn single_items(counter: &dyn Counter) -> (Lists<'static>, Vec<u64>) {
    let occurring = || (0..).zip(counter.item_counts()).filter(|(_, count)| **count > 0);
    (occurring().map(|(item, _)| [item]).collect(), occurring().map(|(_, &count)| count).collect())
}

/// Spares the counter a pass when there is nothing to count.
fn count(counter: &dyn Counter, candidates: &Lists, control: &Control) -> Result<Vec<u64>> {
    if candidates.is_empty() { Ok(Vec::new()) } else { counter.count(candidates, control) }
}

/// The candidates of the next level that `keep` wants, given whether each has an infrequent subset.
fn join<'c>(
    level: &Lists,
    keep: impl Fn(bool) -> bool + Sync,
    control: &'c Control,
) -> Result<(Lists<'static>, Claim<'c>)> {
    let lookup = Lookup::new(level, control)?;
    let join_block = |block: std::ops::Range<usize>| {
        let (mut candidates, mut claim, mut candidate) = (Lists::default(), control.empty_claim(), Vec::new());
        for left in block {
            control.check()?;
            let (parent, size) = (level.get(left), level.get(left).len());
            let parent_fingerprint = fingerprint(parent);
            candidate.clear();
            candidate.extend(parent.iter().chain(&[0]));
            for sibling in (left + 1..level.len()).map(|right| level.get(right)) {
                if sibling.iter().zip(&parent[..size - 1]).any(|(a, b)| a != b) {
                    break;
                }
                candidate[size] = sibling[size - 1];
                let whole = parent_fingerprint.wrapping_add(fingerprint(&candidate[size..]));
                // Without either of its last two items, a candidate is one of its parents.
                if keep((0..size - 1).any(|gap| lookup.find_without(&candidate, whole, gap).is_none())) {
                    candidates.reserve(size + 1, &mut claim)?;
                    candidates.push(candidate.iter().copied());
                }
            }
        }
        Ok((candidates, claim))
    };
    let parts: Vec<_> = blocks(level.len(), 256).map(join_block).collect::<Result<_>>()?;
    let mut claim = control.empty_claim();
    Ok((Lists::concat(parts.iter().map(|part| &part.0), &mut claim)?, claim))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The join in Tan, Steinbach and Kumar's textbook: abcd survives, and acde lacks ade and cde.
    #[test]
    fn joins_and_prunes_as_in_the_textbook() {
        let control = Control::unlimited();
        let level: Lists = [[0, 1, 2], [0, 1, 3], [0, 2, 3], [0, 2, 4], [1, 2, 3]].into_iter().collect();
        assert_eq!(join(&level, |_| true, &control).unwrap().0, [[0, 1, 2, 3], [0, 2, 3, 4]].into_iter().collect());
        assert_eq!(join(&level, |pruned| !pruned, &control).unwrap().0, [[0, 1, 2, 3]].into_iter().collect());
    }
}
