//! Fitting a recommender, which has three kinds of evidence for an item y.
//!
//! - **Rules** x → y. The *strength* of one is what x says by itself: the confidence beyond y's support, shrunk toward
//!   0 if x is rare. Its *coefficient* is what x says beside the other items, from a [`regression`](super::regression).
//!   Both are a little lower if y is mostly bought without x.
//! - **Habit**: the share of the customer's transactions that had y, shrunk likewise.
//! - **Popularity**: a part of y's support.
//!
//! All of these count transactions by their [`weights`](super::weights). The constants are one setting for all data.
//! They were chosen within the training parts of the benchmark, each split again by order.

use std::cmp::Reverse;
use std::ops::{AddAssign, Range};

use rayon::prelude::*;

use super::best::Best;
use super::regression::{NEIGHBOURS, Neighbourhood, RIDGE, Regression};
use super::weights::{Weights, ages};
use crate::counting::Neighbours;
use crate::data::{NONE, Transactions};
use crate::lists::{blocks, concat_slices};
use crate::sort::sort_into_bins;
use crate::{Claim, Control, Lists, Result};

/// What a rule's strength and an item's support are multiplied by, beside a coefficient or a habit.
const STRENGTH: f64 = 0.3;
const POPULARITY: f64 = 0.4;
/// An antecedent, or a customer, is treated as if it had this many more transactions, with no item in them.
const RULE_SHRINKAGE: f64 = 10.0;
const HABIT_SHRINKAGE: f64 = 20.0;
/// As ages. What sells changes faster than what goes with what.
const RULE_HALF_LIFE: f64 = 2.0 / 3.0;
const SALES_HALF_LIFE: f64 = 1.0 / 3.0;
/// What a basket of one item counts for as evidence of what is added to a basket. Fuel sells well, but by itself.
const ALONE: f64 = 0.1;
/// An item keeps this many rules for their strength, and at most [`NEIGHBOURS`] for their coefficient.
const STRONGEST: usize = 50;
/// The sources that one thread fits at a time.
const BLOCK: usize = 256;

/// All that a model knows. A *source* is an item or, after those, a customer. Its *associates* are items that are in
/// its transactions.
#[derive(Default)]
pub struct Associates {
    /// By source, the number of its transactions.
    pub totals: Vec<u64>,
    /// By item, its popularity for an empty basket, and for any other.
    pub popularities: Vec<f64>,
    pub add_on_popularities: Vec<f64>,
    pub lists: Lists<'static>,
    /// For each cell of `lists`: how many of the source's transactions have that item, and the strength of the rule
    /// or the habit.
    pub counts: Vec<u64>,
    pub strengths: Vec<f64>,
    /// For each cell of an item's list.
    pub coefficients: Vec<f64>,
}

/// Some transactions: how many, and what they count for.
#[derive(Clone, Copy, Default)]
struct Tally(u64, f64);

impl PartialEq for Tally {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl AddAssign for Tally {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = Self(self.0 + other.0, self.1 + other.1);
    }
}

/// A rule, among those of its antecedent.
#[derive(Clone, Copy, Default)]
struct Rule {
    consequent: u32,
    coefficient: f32,
    both: Tally,
}

/// What is kept of the pairs of one item.
struct Pairs {
    neighbourhood: Neighbourhood,
    /// The count of the pair with each neighbour.
    counts: Vec<u64>,
    strongest: Vec<Rule>,
}

/// The lists of some sources, and the memory that they take.
type Part<'c> = (Associates, Claim<'c>);

impl Associates {
    /// `customers` has a number or [`NONE`] for each row, and `times` a number or NaN. Either may be empty.
    pub fn of(data: &Transactions, customers: &[u32], times: &[f64], control: &Control) -> Result<Self> {
        let items = data.item_counts().len();
        let mut claim = control.claim::<(Tally, u32)>(items * rayon::current_num_threads())?;
        let (ages, visits) = (ages(data, times, &mut claim)?, visits(customers, &mut claim, control)?);
        control.begin_steps(2 * items + visits.len());

        let mut parts =
            RuleFitter::new(data, Weights::new(data, &ages, RULE_HALF_LIFE, ALONE, &mut claim)?).fit(control)?;
        if !visits.is_empty() {
            let weights = Weights::new(data, &ages, SALES_HALF_LIFE, 1.0, &mut claim)?;
            let fit = |tallies: &mut _, block| habits(data, &weights, &visits, block, tallies, control);
            let habits = blocks(visits.len(), BLOCK).map_init(|| Neighbours::new(items), fit);
            parts.extend(habits.collect::<Result<Vec<_>>>()?);
        }

        // The order of the rows may not be that of time, so it is not allowed to say what the best sellers are.
        let half_life = if times.is_empty() { f64::INFINITY } else { SALES_HALF_LIFE };
        let popularities = |alone: f64| {
            let mut claim = control.empty_claim();
            let weights = Weights::new(data, &ages, half_life, alone, &mut claim)?;
            Ok((0..items).map(|item| POPULARITY * weights.support(item)).collect())
        };
        let parts = || parts.iter().map(|part| &part.0);
        Ok(Self {
            totals: concat_slices(parts().map(|part| &part.totals[..]), &mut claim)?,
            popularities: popularities(1.0)?,
            add_on_popularities: popularities(ALONE)?,
            lists: Lists::concat(parts().map(|part| &part.lists), &mut claim)?,
            counts: concat_slices(parts().map(|part| &part.counts[..]), &mut claim)?,
            strengths: concat_slices(parts().map(|part| &part.strengths[..]), &mut claim)?,
            coefficients: concat_slices(parts().map(|part| &part.coefficients[..]), &mut claim)?,
        })
    }
}

/// The rows of each customer.
fn visits(customers: &[u32], claim: &mut Claim, control: &Control) -> Result<Lists<'static>> {
    let known = || customers.iter().filter(|&&customer| customer != NONE);
    let mut rows = claim.zeroed(known().count())?;
    let visit = |row: usize| (customers[row] != NONE).then_some((customers[row] as usize, row as u32)).into_iter();
    let people = known().max().map_or(0, |&highest| highest as usize + 1);
    Ok(Lists::new(sort_into_bins(customers.len(), visit, people, &mut rows, control)?, rows))
}

/// The habits of a `block` of the customers.
fn habits<'c>(
    data: &Transactions,
    weights: &Weights,
    visits: &Lists,
    block: Range<usize>,
    tallies: &mut Neighbours<Tally>,
    control: &'c Control,
) -> Result<Part<'c>> {
    let (mut part, mut claim) = (Associates::default(), control.empty_claim());
    let tally_of = |row: usize| Tally(data.frequency(row), weights.rows[row]);
    for rows in block.clone().map(|customer| visits.get(customer)) {
        let mut all = Tally::default();
        rows.iter().for_each(|&row| all += tally_of(row as usize));
        tallies.add_up(data, rows, NONE, tally_of, control)?;
        claim.add::<[u64; 4]>(tallies.items().len())?;
        let bought = || tallies.items().iter().map(|&item| tallies.of(item));
        part.totals.push(all.0);
        part.lists.push(tallies.items().iter().copied());
        part.counts.extend(bought().map(|Tally(count, _)| count));
        part.strengths.extend(bought().map(|Tally(_, weight)| weight / (all.1 + HABIT_SHRINKAGE)));
    }
    control.finish_steps(block.len());
    Ok((part, claim))
}

struct RuleFitter<'f> {
    data: &'f Transactions,
    weights: Weights,
    /// By id, what the weight of a pair with that item is multiplied by to rank it as a neighbour. The product is the
    /// root of what that neighbour would explain by itself.
    scales: Vec<f64>,
}

impl<'f> RuleFitter<'f> {
    fn new(data: &'f Transactions, weights: Weights) -> Self {
        let scales = weights.items.iter().map(|weight| 1.0 / (weight + RIDGE).sqrt()).collect();
        Self { data, weights, scales }
    }

    /// The rules of all the items.
    fn fit<'c>(&self, control: &'c Control) -> Result<Vec<Part<'c>>> {
        let (data, items) = (self.data, self.scales.len());
        // An item has no more pairs than its rows have other items. Each neighbour may become a rule, which is copied.
        let index = data.index(control)?;
        let most_pairs = |item: usize| {
            let sizes = index.rows(item as u32).iter().take(NEIGHBOURS).map(|&row| data.rows().get(row as usize).len());
            sizes.sum::<usize>().min(NEIGHBOURS).min(items)
        };
        let mut claim = control.claim::<[Rule; 2]>((0..items).into_par_iter().map(most_pairs).sum())?;

        let count = |tallies: &mut Neighbours<Tally>, item: usize| {
            let tally_of = |row: usize| Tally(data.frequency(row), self.weights.rows[row]);
            tallies.add_up(data, index.rows(item as u32), NONE, tally_of, control)?;
            control.finish_steps(1);
            Ok(self.best_pairs(item as u32, tallies))
        };
        let mut pairs: Vec<Pairs> =
            (0..items).into_par_iter().map_init(|| Neighbours::new(items), count).collect::<Result<_>>()?;

        let neighbourhoods: Vec<_> = pairs.iter_mut().map(|one| std::mem::take(&mut one.neighbourhood)).collect();
        let solve = |regression: &mut Regression, item: usize| {
            control.finish_steps(1);
            control.check().map(|()| regression.solve(item))
        };
        let regression = || Regression::new(&neighbourhoods, &self.weights.items);
        let solved: Vec<Vec<f32>> = (0..items).into_par_iter().map_init(regression, solve).collect::<Result<_>>()?;

        // The regression gives rules by their consequent, and they are served by their antecedent.
        let leading_to = |item: usize| {
            let all = neighbourhoods[item].iter().zip(&pairs[item].counts).zip(&solved[item]);
            all.filter(|&(_, &coefficient)| coefficient > 0.0).map(move |((&(from, both), &count), &coefficient)| {
                let mutuality = self.mutuality(both.into(), item as u32).sqrt() as f32;
                let (coefficient, both) = (coefficient * mutuality, Tally(count, both.into()));
                (from as usize, Rule { consequent: item as u32, coefficient, both })
            })
        };
        let mut rules = claim.zeroed(solved.iter().flatten().filter(|&&coefficient| coefficient > 0.0).count())?;
        let starts = sort_into_bins(items, leading_to, items, &mut rules, control)?;
        let keep = |block: Range<usize>| {
            let mut part = (Associates::default(), control.empty_claim());
            for item in block {
                control.check()?;
                self.add_rules(item as u32, &rules[starts[item]..starts[item + 1]], &pairs[item].strongest, &mut part)?;
            }
            Ok(part)
        };
        blocks(items, BLOCK).map(keep).collect()
    }

    /// `tallies` has the pairs of `item`.
    fn best_pairs(&self, item: u32, tallies: &Neighbours<Tally>) -> Pairs {
        let (mut nearest, mut strongest) =
            (Best::new(NEIGHBOURS, f64::MIN_POSITIVE), Best::new(STRONGEST, f64::MIN_POSITIVE));
        for &other in tallies.items().iter().filter(|&&other| other != item) {
            let both = tallies.of(other);
            // Most pairs are seen once. As neighbours they would be fitted as if they were no accident.
            nearest.offer(other, if both.0 > 1 { both.1 * self.scales[other as usize] } else { 0.0 });
            // The strength is less than this, which is much quicker to work out.
            if STRENGTH * both.1 >= strongest.least * (self.weights.items[item as usize] + RULE_SHRINKAGE) {
                strongest.offer(other, self.strength(item, other, both));
            }
        }
        let neighbours = nearest.into_items();
        let rule = |&consequent: &u32| Rule { consequent, coefficient: 0.0, both: tallies.of(consequent) };
        Pairs {
            neighbourhood: neighbours.iter().map(|&other| (other, tallies.of(other).1 as f32)).collect(),
            counts: neighbours.iter().map(|&other| tallies.of(other).0).collect(),
            strongest: strongest.into_items().iter().map(rule).collect(),
        }
    }

    /// Adds to `part` the best of the `fitted` rules of `item`, and its `strongest`.
    fn add_rules(&self, item: u32, fitted: &[Rule], strongest: &[Rule], (part, claim): &mut Part) -> Result<()> {
        let mut rules = fitted.to_vec();
        rules.sort_unstable_by_key(|rule| (Reverse(rule.coefficient.to_bits()), rule.consequent));
        rules.truncate(NEIGHBOURS);
        rules.extend(strongest);
        // The sort is stable, so of a rule that is in both, the copy with the coefficient stays.
        rules.sort_by_key(|rule| rule.consequent);
        rules.dedup_by_key(|rule| rule.consequent);
        claim.add::<[u64; 5]>(rules.len())?;
        part.totals.push(self.data.item_counts()[item as usize]);
        part.lists.push(rules.iter().map(|rule| rule.consequent));
        part.counts.extend(rules.iter().map(|rule| rule.both.0));
        part.strengths.extend(rules.iter().map(|rule| self.strength(item, rule.consequent, rule.both)));
        part.coefficients.extend(rules.iter().map(|rule| f64::from(rule.coefficient)));
        Ok(())
    }

    /// It is 0 unless the plain counts show a lift above 6/5, since only a rule with a strength is given as a reason.
    /// A best seller has a slight lift from half of all items by chance.
    #[inline]
    fn strength(&self, antecedent: u32, consequent: u32, Tally(count, both): Tally) -> f64 {
        let count_of = |item: u32| u128::from(self.data.item_counts()[item as usize]);
        let seen = u128::from(count) * u128::from(self.data.total());
        let has_lift = 5 * seen > 6 * count_of(antecedent) * count_of(consequent);
        let own = self.weights.items[antecedent as usize];
        let excess = if has_lift { (both - own * self.weights.support(consequent as usize)).max(0.0) } else { 0.0 };
        STRENGTH * excess / (own + RULE_SHRINKAGE) * self.mutuality(both, consequent)
    }

    /// The fourth root of the confidence of the opposite rule.
    #[inline]
    fn mutuality(&self, both: f64, consequent: u32) -> f64 {
        (both / self.weights.items[consequent as usize]).sqrt().sqrt()
    }
}
