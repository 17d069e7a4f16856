//! Sequential rules: all of X, in any order, and later all of Y (Fournier-Viger et al. 2011).
//!
//! With time reversed, the antecedents of one item are the frequent itemsets in its [windows](super::windows).
//! A longer consequent is never more confident, so those are sought only among the items that an antecedent
//! predicts alone, in its own windows.

use rayon::prelude::*;

use super::matching::holders;
use super::rule_estimate::Estimator;
use super::windows::Windows;
use super::{Query, Sequences, search};
use crate::counting::Counter;
use crate::data::Transactions;
use crate::rules::{RuleQuery, Rules, confidence};
use crate::sort::sort_by;
use crate::{Control, Itemsets, Price, Result, ResultSize};

#[derive(Clone, Debug)]
pub struct SequentialQuery {
    /// At least 1.
    pub min_count: u64,
    /// The most time from the first item of X to the last of Y.
    pub within: Option<u64>,
    pub rules: RuleQuery,
    /// Items that every rule must hold, on either side.
    pub contains: Vec<u32>,
}

/// The rules, in no particular order. The count of a side is that of the customers who have all of it at any time.
pub fn mine(all: &Sequences, query: &SequentialQuery, price: Price, control: &Control) -> Result<Rules> {
    let (data, ids) = all.reduced(&Vec::from_iter(0..all.len()), query.min_count, false, control)?;
    let new_id = |item: &u32| ids.binary_search(item).ok().map(|id| id as u32);
    let Some(contains) = query.contains.iter().map(new_id).collect::<Option<Vec<_>>>() else {
        return Ok(Rules::default());
    };
    let allowed = |side: &Option<Vec<u32>>| {
        let mut is_allowed = vec![side.is_none(); ids.len()];
        side.iter().flatten().filter_map(new_id).for_each(|item| is_allowed[item as usize] = true);
        is_allowed
    };
    let (left, right) = (allowed(&query.rules.antecedent), allowed(&query.rules.consequent));
    let (merged, reversed) = (data.merged(control)?, data.reversed(control)?);
    merged.index(control)?;
    let size = ResultSize::new(price, control);
    Estimator {
        data: [&data, &reversed],
        merged: &merged,
        query,
        is_allowed: [&left, &right],
        contains: &contains,
        control,
    }
    .refuse_if_hopeless(&size)?;
    let miner = Miner { data: &data, merged: &merged, query, contains, size, control };

    let mut parts = miner.short_rules(reversed, &left, &right)?;
    if query.rules.max_consequent_size > 1 {
        parts.extend(miner.long_rules(&parts)?);
    }
    let mut rules = miner.joined(&parts)?;
    for side in [&mut rules.antecedents, &mut rules.consequents] {
        side.items.to_mut().iter_mut().for_each(|item| *item = ids[*item as usize]);
    }
    Ok(rules)
}

struct Miner<'m> {
    data: &'m Sequences<'m>,
    merged: &'m Transactions,
    query: &'m SequentialQuery,
    contains: Vec<u32>,
    size: ResultSize<'m>,
    control: &'m Control,
}

impl Miner<'_> {
    /// The rules with one item in the consequent, whether or not they have the required items.
    fn short_rules(&self, reversed: Sequences, left: &[bool], right: &[bool]) -> Result<Vec<Rules>> {
        let mut targets: Vec<u32> =
            (0..).zip(right).filter_map(|(item, &is_allowed)| is_allowed.then_some(item)).collect();
        // The commonest have most rules, and so are the first to show that a request is hopeless.
        targets.sort_by_key(|&item| std::cmp::Reverse(self.merged.item_counts()[item as usize]));
        self.control.begin_steps(targets.len());
        let rules_of = |(windows, wanted): &mut (Windows, Vec<bool>), &target: &u32| {
            wanted[target as usize] = false;
            let before = windows.after(&[target], self.holders(&[target])?.into_iter(), wanted, self.control);
            wanted[target as usize] = left[target as usize];
            let found = self.itemsets(&before?, self.query.min_count, 1..=self.query.rules.max_antecedent_size)?;
            let (mut rules, antecedent_counts) = (Rules::default(), self.merged.count(&found.lists, self.control)?);
            for ((antecedent, &count), antecedent_count) in
                found.lists.iter().zip(&*found.counts).zip(antecedent_counts)
            {
                if confidence(count, antecedent_count) >= self.query.rules.min_confidence {
                    rules.push(antecedent, &[target], count, antecedent_count);
                }
            }
            self.counted(rules)
        };
        let state = || (Windows::new(&reversed, self.query.within), left.to_vec());
        targets.par_iter().with_max_len(8).map_init(state, rules_of).collect()
    }

    /// The rules with several items in the consequent.
    fn long_rules(&self, short: &[Rules]) -> Result<Vec<Rules>> {
        let _claim = self.control.claim::<[u64; 4]>(self.size.rows() as usize)?;
        fn listed(rules: &Rules) -> impl Iterator<Item = (&[u32], u32, u64)> {
            let rest = rules.consequents.items.iter().zip(&rules.antecedent_counts);
            rules.antecedents.iter().zip(rest).map(|(antecedent, (&target, &count))| (antecedent, target, count))
        }
        let mut short: Vec<_> = short.iter().flat_map(listed).collect();
        sort_by(&mut short, &Ord::cmp, self.control)?;
        let groups: Vec<_> = short.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1).collect();
        self.control.begin_steps(groups.len());
        let rules_of = |(windows, wanted): &mut (Windows, Vec<bool>), group: &&[(&[u32], u32, u64)]| {
            let (antecedent, _, antecedent_count) = group[0];
            group.iter().for_each(|rule| wanted[rule.1 as usize] = true);
            let after = windows.after(antecedent, self.holders(antecedent)?.into_iter(), wanted, self.control);
            group.iter().for_each(|rule| wanted[rule.1 as usize] = false);
            let found =
                self.itemsets(&after?, self.least_count(antecedent_count), 2..=self.query.rules.max_consequent_size)?;
            let mut rules = Rules::default();
            for (consequent, &count) in found.lists.iter().zip(&*found.counts) {
                rules.push(antecedent, consequent, count, antecedent_count);
            }
            self.counted(rules)
        };
        let state = || (Windows::new(self.data, self.query.within), vec![false; self.data.items]);
        groups.par_iter().with_max_len(8).map_init(state, rules_of).collect()
    }

    /// The least count that is frequent, and confident with an antecedent of this count.
    fn least_count(&self, antecedent_count: u64) -> u64 {
        let least = self.query.rules.min_confidence;
        let nearly = ((least * antecedent_count as f64) as u64).saturating_sub(1).max(self.query.min_count);
        (nearly..).find(|&count| confidence(count, antecedent_count) >= least).expect("a confidence is at most 1")
    }

    /// The sequences that have `items`, and the required ones.
    fn holders(&self, items: &[u32]) -> Result<Vec<usize>> {
        holders(self.merged, &[items, &self.contains].concat(), self.control)
    }

    /// The itemsets that are in some element of `min_count` sequences.
    fn itemsets(
        &self,
        windows: &Sequences,
        min_count: u64,
        sizes: std::ops::RangeInclusive<usize>,
    ) -> Result<Itemsets<'static>> {
        let query = Query { sizes, is_one_itemset: true, ..Query::new(min_count) };
        let found = search(windows, &query, self.size.price, false, self.control)?;
        Ok(Itemsets { lists: found.items()?, counts: found.counts().into() })
    }

    /// `rules`, once they are counted toward the size of the result.
    fn counted(&self, rules: Rules) -> Result<Rules> {
        self.control.finish_steps(1);
        let items = rules.antecedents.items.len() + rules.consequents.items.len();
        self.size.add(rules.counts.len() as f64, items as f64).map(|()| rules)
    }

    /// Those of all the rules that have the required items.
    fn joined(&self, parts: &[Rules]) -> Result<Rules> {
        let mut rules = Rules::default();
        for part in parts {
            self.control.check()?;
            for (rule, (antecedent, consequent)) in part.antecedents.iter().zip(part.consequents.iter()).enumerate() {
                if self.contains.iter().all(|item| antecedent.contains(item) || consequent.contains(item)) {
                    rules.push(antecedent, consequent, part.counts[rule], part.antecedent_counts[rule]);
                }
            }
        }
        rules.consequent_counts = self.merged.count(&rules.consequents, self.control)?;
        Ok(rules)
    }
}

impl Rules {
    /// Adds a rule, but for the count of its consequent.
    fn push(&mut self, antecedent: &[u32], consequent: &[u32], count: u64, antecedent_count: u64) {
        self.antecedents.push(antecedent.iter().copied());
        self.consequents.push(consequent.iter().copied());
        self.counts.push(count);
        self.antecedent_counts.push(antecedent_count);
    }
}
