//! Refusing a rule explosion before it starts.
//!
//! If an antecedent is confident enough for an itemset, so is every larger one. One short
//! antecedent of a long itemset therefore proves that there are exponentially many rules.

use super::sides::{Roles, Sides};
use super::{RuleQuery, confidence};
use crate::counting::Counter;
use crate::results::binomial;
use crate::{Control, Itemsets, Lists, Result, ResultSize};

/// Only this many of the longest itemsets are examined, and none shorter than [`SHORTEST`].
const EXAMINED: usize = 20_000;
const SHORTEST: usize = 12;

/// Fails if the rules are certain not to fit the budget.
pub(super) fn refuse_explosion(
    itemsets: &Itemsets,
    counter: &dyn Counter,
    query: &RuleQuery,
    sides: &Sides,
    result: &ResultSize,
    control: &Control,
) -> Result<()> {
    let size = |position: usize| itemsets.lists.get(position).len();
    let add = |[rows, items]: [f64; 2], (position, rules): (usize, f64)| {
        [rows + rules, items + rules * size(position) as f64]
    };
    let mut long: Vec<usize> = (0..itemsets.lists.len()).filter(|&position| size(position) >= SHORTEST).collect();
    if long.len() > EXAMINED {
        long.select_nth_unstable_by_key(EXAMINED, |&position| std::cmp::Reverse(size(position)));
        long.truncate(EXAMINED);
    }
    let most_rules = |position| choices(size(position), 1..=sides.largest_consequent(size(position)));
    let [rows, items] = long.iter().map(|&position| (position, most_rules(position))).fold([0.0; 2], add);
    if result.share_of_budget(rows, items) <= 1.0 {
        return Ok(());
    }

    // Each trial is an antecedent made of the rarest items, and the rules that follow if it passes.
    let (mut antecedents, mut trials, mut roles) = (Lists::default(), Vec::new(), Roles::default());
    for &position in &long {
        control.check()?;
        let Some(moved) = sides.assign(itemsets.lists.get(position), &mut roles) else { continue };
        roles.either.sort_by_key(|&item| counter.item_counts()[item as usize]);
        for fixed in (0..).map(|doublings| 1 << doublings).take_while(|&fixed| fixed < roles.either.len()) {
            antecedents.push(roles.left_only.iter().chain(&roles.either[..fixed]).copied());
            trials.push((position, choices(roles.either.len() - fixed, moved.clone())));
        }
    }
    let counts = counter.count(&antecedents, control)?;
    let mut passed: Vec<(usize, f64)> = (trials.into_iter().zip(counts))
        .filter(|&((position, _), count)| confidence(itemsets.counts[position], count) >= query.min_confidence)
        .map(|(trial, _)| trial)
        .collect();
    passed.dedup_by_key(|trial| trial.0);
    let [rows, items] = passed.into_iter().fold([0.0; 2], add);
    result.require(rows, items)
}

/// The ways to choose any number in `sizes` of `items`.
fn choices(items: usize, sizes: std::ops::RangeInclusive<usize>) -> f64 {
    let mut ways = 0.0;
    for size in sizes.take_while(|&size| size <= items) {
        ways += binomial(items, size);
        if ways.is_infinite() {
            break;
        }
    }
    ways
}
