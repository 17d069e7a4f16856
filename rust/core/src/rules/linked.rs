//! The rules of itemsets that form a [`Lattice`].
//!
//! Both sides of every rule are then among the itemsets. Moving an item out of the antecedent follows one link, so
//! all the rules of an itemset are made at once, with no list of items built and no count asked of the data.

use std::ops::Range;

use rayon::prelude::*;

use super::lattice::{EMPTY, Lattice};
use super::{BLOCK, LONG, Part, RuleQuery, Split, confidence};
use crate::lists::blocks;
use crate::{Control, Itemsets, Result, ResultSize};

/// A task adds to the size of the result when it has found this many rules.
const REPORT_EVERY: usize = 1 << 12;

/// The confident splits of `itemsets`. If consequents may have several items, all are given by their positions among
/// the itemsets, even the single ones: a mix of the two forms would be mispredicted each time that it is read.
pub(super) fn split<'c>(
    itemsets: &Itemsets,
    lattice: &Lattice,
    query: &RuleQuery,
    size: &ResultSize,
    control: &'c Control,
) -> Result<Vec<Part<'c>>> {
    let split_block = |block: Range<usize>| {
        let part = Part { splits: Vec::new(), claim: control.empty_claim() };
        let mut splitter = Splitter { itemsets, lattice, query, part, growing: Vec::new() };
        let (mut rows, mut items) = (0, 0);
        for position in block.clone() {
            control.check()?;
            let found = splitter.split(position as u32)?;
            rows += found;
            items += found * itemsets.lists.get(position).len();
            if rows >= REPORT_EVERY || position + 1 == block.end {
                size.add(std::mem::take(&mut rows) as f64, std::mem::take(&mut items) as f64)?;
            }
        }
        control.finish_steps(1);
        Ok(splitter.part)
    };
    let blocks = blocks(itemsets.lists.len(), BLOCK);
    control.begin_steps(blocks.len());
    blocks.map(split_block).collect()
}

/// A confident rule whose consequent may take more items. Its sides are positions in the lattice.
#[derive(Clone, Copy)]
struct Growing {
    antecedent: u32,
    consequent: u32,
    /// The consequent without its last item. Rules that share it are *siblings*.
    prefix: u32,
    /// The index in the itemset of that last item.
    last: u32,
}

struct Splitter<'a, 'c> {
    itemsets: &'a Itemsets<'a>,
    lattice: &'a Lattice<'a>,
    query: &'a RuleQuery,
    part: Part<'c>,
    /// The rules of the current itemset, by the size and then the items of their consequents.
    growing: Vec<Growing>,
}

impl Splitter<'_, '_> {
    /// Adds the rules of one itemset, and returns their number.
    #[inline]
    fn split(&mut self, position: u32) -> Result<usize> {
        let (itemset, before) = (self.itemsets.lists.get(position as usize), self.part.splits.len());
        let largest = self.query.max_consequent_size.min(itemset.len() - 1);
        if largest == 0 {
            return Ok(0);
        }
        self.growing.clear();
        self.part.claim.reserve(&mut self.part.splits, itemset.len())?;
        let (counts, least) = (&self.itemsets.counts[..], self.query.min_confidence);
        for ((&item, antecedent), last) in itemset.iter().zip(self.lattice.subsets(position)).zip(0..) {
            let antecedent_count = counts[antecedent as usize];
            let is_confident = confidence(counts[position as usize], antecedent_count) >= least;
            let split = Split { antecedent_count, itemset: position, consequent: item };
            if self.query.max_consequent_size == 1 {
                // A split that fails is taken back, which spares a branch.
                self.part.splits.push(split);
                self.part.splits.truncate(self.part.splits.len() - usize::from(!is_confident));
            } else if is_confident {
                let consequent = self.with(EMPTY, 0, item);
                self.part.splits.push(Split { consequent: LONG + consequent, ..split });
                self.growing.push(Growing { antecedent, consequent, prefix: EMPTY, last });
            }
        }
        let mut newest = 0..self.growing.len();
        for size in 1..largest {
            self.grow(position, newest.clone(), size)?;
            newest = newest.end..self.growing.len();
        }
        Ok(self.part.splits.len() - before)
    }

    /// Tries each of `rules`, whose consequents have `size` items, with the last item of each later sibling.
    fn grow(&mut self, position: u32, rules: Range<usize>, size: usize) -> Result<()> {
        let itemset = self.itemsets.lists.get(position as usize);
        for index in rules.clone() {
            let rule = self.growing[index];
            for later in index + 1..rules.end {
                let Growing { prefix, last, .. } = self.growing[later];
                if prefix != rule.prefix {
                    break;
                }
                // The items that have left the antecedent all came before this one.
                let antecedent = self.lattice.without(rule.antecedent, last as usize - size);
                let [count, antecedent_count] = [position, antecedent].map(|at| self.itemsets.counts[at as usize]);
                if confidence(count, antecedent_count) < self.query.min_confidence {
                    continue;
                }
                let consequent = self.with(rule.consequent, size, itemset[last as usize]);
                self.part.claim.reserve(&mut self.part.splits, 1)?;
                self.part.splits.push(Split { antecedent_count, itemset: position, consequent: LONG + consequent });
                self.growing.push(Growing { antecedent, consequent, prefix: rule.consequent, last });
            }
        }
        Ok(())
    }

    #[inline]
    fn with(&self, prefix: u32, size: usize, item: u32) -> u32 {
        self.lattice.with(prefix, size, item).expect("a lattice has every subset")
    }
}
