//! Level-wise Apriori (Agrawal and Srikant 1994), over anything that can count.
//!
//! Two frequent itemsets of one level that differ only in their last item join into a candidate of
//! the next. A candidate with an infrequent subset is pruned; the rest are counted in one pass.
//! Each level is kept in lexicographic order, so the itemsets that join are neighbours.

use std::ops::Range;

use rayon::prelude::*;

use crate::counting::{Counter, Lookup, fingerprint};
use crate::lists::blocks;
use crate::results::put_in_order;
use crate::{Claim, Control, Itemsets, Lists, Price, Result, ResultSize};

/// So few siblings are quicker to try than to look for a shorter list.
const FEW: usize = 8;

/// The frequent itemsets of at most `max_size` items, in canonical order. If the frequent `pairs` are
/// known already, in lexicographic order, they are not counted again.
pub fn mine(
    counter: &dyn Counter,
    min_count: u64,
    max_size: usize,
    mut pairs: Option<Itemsets>,
    price: Price,
    control: &Control,
) -> Result<Itemsets<'static>> {
    let mut claim = control.empty_claim();
    let mut levels: Vec<Itemsets> = Vec::new();
    let size = ResultSize::new(price, control);
    while levels.len() < max_size && levels.last().is_none_or(|level| level.lists.len() > 1) {
        let level = match &levels[..] {
            [] => {
                let (singles, counts) = single_items(counter);
                Itemsets::keep_frequent(&singles, &counts, min_count)
            }
            [singles] => match pairs.take() {
                Some(pairs) => pairs,
                None => counter.frequent_pairs(&singles.lists.items, min_count, control)?,
            },
            [.., last] => {
                let (candidates, _claim) = join(&last.lists, true, control)?;
                Itemsets::keep_frequent(&candidates, &count(counter, &candidates, control)?, min_count)
            }
        };
        size.add(level.lists.len() as f64, level.lists.items.len() as f64)?;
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
        let (joined, _claim) = join(&frequent, false, control)?;
        let (survivors, _claim) = join(&frequent, true, control)?;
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

/// The itemsets of `level`, from `first` on, that start with `prefix`.
fn starting_with(level: &Lists, prefix: &[u32], first: usize) -> Range<usize> {
    // The itemsets are of one size, so an offset is as good as a position.
    let starts = &level.offsets[first..level.len()];
    let order = |&start: &usize| level.items[start..start + prefix.len()].cmp(prefix);
    first + starts.partition_point(|start| order(start).is_lt())
        ..first + starts.partition_point(|start| order(start).is_le())
}

/// The candidates of the next level; if `prune`, only those whose subsets are all frequent.
fn join<'c>(level: &Lists, prune: bool, control: &'c Control) -> Result<(Lists<'static>, Claim<'c>)> {
    let lookup = Lookup::new(level, control)?;
    let join_block = |block: Range<usize>| {
        let (mut candidates, mut claim, mut candidate) = (Lists::default(), control.empty_claim(), Vec::new());
        for left in block {
            control.check()?;
            let (parent, size) = (level.get(left), level.get(left).len());
            let siblings = left + 1..starting_with(level, &parent[..size - 1], left).end;
            // A survivor's last item also ends a frequent itemset that starts with all of the parent
            // but its first item. Where those are fewer than the siblings, they are tried instead.
            let nephews = (prune && siblings.len() > FEW).then(|| starting_with(level, &parent[1..], left));
            let (partners, subsets) = match nephews {
                Some(nephews) if nephews.len() < siblings.len() => (nephews, 1..size),
                _ => (siblings, 0..if prune { size - 1 } else { 0 }),
            };
            let parent_fingerprint = fingerprint(parent);
            candidate.clear();
            candidate.extend(parent.iter().chain(&[0]));
            for partner in partners {
                candidate[size] = level.get(partner)[size - 1];
                let whole = parent_fingerprint.wrapping_add(fingerprint(&candidate[size..]));
                if subsets.clone().all(|gap| lookup.find_without(&candidate, whole, gap).is_some()) {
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
        assert_eq!(join(&level, false, &control).unwrap().0, [[0, 1, 2, 3], [0, 2, 3, 4]].into_iter().collect());
        assert_eq!(join(&level, true, &control).unwrap().0, [[0, 1, 2, 3]].into_iter().collect());
    }
}
