//! The sequences that have given patterns or rules, so that those can be counted again on other data.

use rayon::prelude::*;

use super::Sequences;
use super::windows::has_rule;
use crate::counting::Counter;
use crate::data::Transactions;
use crate::{Control, Lists, Result};

/// How close together the itemsets of a pattern must be, as in a [`Query`](super::Query).
#[derive(Clone, Copy, Debug)]
pub struct Spacing {
    pub consecutive: bool,
    pub max_gap: Option<u64>,
    pub within: Option<u64>,
}

/// A pattern, a rule, or a side of a rule.
#[derive(Clone, Debug)]
pub enum Wanted<'w> {
    /// Itemsets in this order.
    Pattern { itemsets: Vec<&'w [u32]>, spacing: Spacing },
    /// All of the antecedent, and later all of the consequent.
    Rule { antecedent: &'w [u32], consequent: &'w [u32], within: Option<u64> },
    /// All of these items, at any time.
    Items(&'w [u32]),
}

pub struct Matcher<'m> {
    data: &'m Sequences<'m>,
    /// A row for each sequence. Only those that have all the items need their order looked at.
    merged: Transactions,
    control: &'m Control,
}

impl<'m> Matcher<'m> {
    pub fn new(data: &'m Sequences, control: &'m Control) -> Result<Self> {
        let merged = data.merged(control)?;
        merged.index(control)?;
        Ok(Self { data, merged, control })
    }

    /// The number of customers who have each of `wanted(0)` to `wanted(len - 1)`.
    pub fn counts<'w>(&self, len: usize, wanted: impl Fn(usize) -> Wanted<'w> + Sync) -> Result<Vec<u64>> {
        let count = |place| Ok(self.sequences(&wanted(place))?.into_iter().map(|one| self.data.weight(one)).sum());
        (0..len).into_par_iter().map(count).collect()
    }

    /// The number of customers who have all the items of each side, at any time.
    pub fn side_counts(&self, sides: &Lists) -> Result<Vec<u64>> {
        self.merged.count(sides, self.control)
    }

    /// The sequences that have each of `wanted(0)` to `wanted(len - 1)`. An entry will take `bytes` in the result.
    pub fn covers<'w>(
        &self,
        len: usize,
        wanted: impl Fn(usize) -> Wanted<'w> + Sync,
        bytes: f64,
    ) -> Result<Lists<'static>> {
        let cover = |place| Ok(self.sequences(&wanted(place))?.into_iter().map(|sequence| sequence as u32).collect());
        Lists::build_affordable(len, cover, bytes, self.control)
    }

    fn sequences(&self, wanted: &Wanted) -> Result<Vec<usize>> {
        let items = match *wanted {
            Wanted::Pattern { ref itemsets, .. } => itemsets.concat(),
            Wanted::Rule { antecedent, consequent, .. } => [antecedent, consequent].concat(),
            Wanted::Items(items) => items.to_vec(),
        };
        let mut sequences = holders(&self.merged, &items, self.control)?;
        sequences.retain(|&sequence| match *wanted {
            Wanted::Pattern { ref itemsets, spacing } => has_pattern(self.data, sequence, itemsets, spacing),
            Wanted::Rule { antecedent, consequent, within } => {
                has_rule(self.data, sequence, antecedent, consequent, within)
            }
            Wanted::Items(_) => true,
        });
        Ok(sequences)
    }
}

/// The sequences that have all of `items` at any time.
pub(super) fn holders(merged: &Transactions, items: &[u32], control: &Control) -> Result<Vec<usize>> {
    control.check()?;
    Ok(merged.index(control)?.holders(items, &mut Vec::new()).into_iter().map(|row| row as usize).collect())
}

fn has_pattern(data: &Sequences, sequence: usize, itemsets: &[&[u32]], spacing: Spacing) -> bool {
    // For each prefix: where its latest occurrence starts and ends. No other leaves more room under any limit.
    let mut latest: Vec<Option<[usize; 2]>> = vec![None; itemsets.len()];
    for now in data.span(sequence) {
        let is_near = |earlier: usize, limit: Option<u64>| {
            limit.is_none_or(|limit| data.times[now].abs_diff(data.times[earlier]) <= limit)
        };
        // The longest first, so that one element does not serve two itemsets.
        for (place, itemset) in itemsets.iter().enumerate().rev() {
            let before = if place == 0 { Some([now, now]) } else { latest[place - 1] };
            let Some([start, end]) = before.filter(|[_, end]| !spacing.consecutive || now - end <= 1) else { continue };
            if is_near(end, spacing.max_gap) && is_near(start, spacing.within) && data.holds(now, itemset) {
                latest[place] = Some([start, now]);
            }
        }
        if latest.last().is_none_or(Option::is_some) {
            return true;
        }
    }
    false
}
