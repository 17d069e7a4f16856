//! Fitting a recommender, which adds up three kinds of evidence for an item y.
//!
//! - **Rules** x → y, for each x in the basket. The *strength* of one is its confidence beyond y's support, shrunk
//!   toward 0 if x is rare, and a little lower if y is mostly bought without x.
//! - **Habit**: the share of the customer's transactions that had y, shrunk likewise.
//! - **Popularity**: a part of y's support.
//!
//! In all of these a transaction counts in inverse proportion to the root of its size, since a large basket has many
//! pairs and says little about each. The constants were chosen on weeks 1 to 39 of the Complete Journey data, and on
//! the first three quarters of three other sets.

use std::cmp::Reverse;
use std::ops::{AddAssign, Range};

use rayon::prelude::*;

use crate::counting::Neighbours;
use crate::data::{NONE, Transactions};
use crate::lists::{blocks, concat_slices};
use crate::sort::sort_into_bins;
use crate::{Claim, Control, Lists, Result};

/// Each source is treated as if it had this many more transactions, with no item in them.
const SHRINKAGE: f64 = 10.0;
/// The power of the confidence of y → x in the strength of x → y.
const MUTUALITY: f64 = 0.2;
const POPULARITY: f64 = 0.5;
/// An item keeps this many of its strongest rules.
const RULES_PER_ITEM: usize = 100;
/// The sources that one thread fits at a time.
const BLOCK: usize = 256;

/// All that a model knows. A *source* is an item or, after those, a customer. Its *associates* are items that are in
/// its transactions.
#[derive(Default)]
pub struct Associates {
    /// By source: the number of its transactions, and the popularity of an item.
    pub totals: Vec<u64>,
    pub popularities: Vec<f64>,
    pub lists: Lists<'static>,
    /// For each cell of `lists`: how many of the source's transactions have that item, and the strength of the rule
    /// or the habit.
    pub counts: Vec<u64>,
    pub strengths: Vec<f64>,
}

/// Some transactions: how many, and what they count for.
#[derive(Clone, Copy, Default)]
struct Tally(u64, f64);

impl PartialEq for Tally {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        *self = Self(self.0 + other.0, self.1 + other.1);
    }
}

struct Fitter<'f> {
    data: &'f Transactions,
    /// What each row counts for, what the rows of each item do, and what all do.
    row_weights: Vec<f64>,
    item_weights: Vec<f64>,
    weight: f64,
}

impl Associates {
    /// `customers` has a number or [`NONE`] for each row, or is empty.
    pub fn of(data: &Transactions, customers: &[u32], control: &Control) -> Result<Self> {
        let (index, items) = (data.index(control)?, data.item_counts().len());
        let mut claim = control.claim::<[f64; 3]>(data.rows().len() + items * rayon::current_num_threads())?;
        let known = || customers.iter().filter(|&&customer| customer != NONE);
        let mut visits = claim.zeroed(known().count())?;
        let visit = |row: usize| (customers[row] != NONE).then_some((customers[row] as usize, row as u32)).into_iter();
        let people = known().max().map_or(0, |&highest| highest as usize + 1);
        let visits = Lists::new(sort_into_bins(customers.len(), visit, people, &mut visits, control)?, visits);

        let fitter = Fitter::new(data);
        control.begin_steps(items + people);
        let fit = |tallies: &mut Neighbours<Tally>, block: Range<usize>| {
            let (mut part, mut claim) = (Self::default(), control.empty_claim());
            for source in block.clone() {
                control.check()?;
                let rows = if source < items { index.rows(source as u32) } else { visits.get(source - items) };
                fitter.add(source, rows, tallies, &mut part, &mut claim, control)?;
            }
            control.finish_steps(block.len());
            Ok((part, claim))
        };
        let parts: Vec<_> =
            blocks(items + people, BLOCK).map_init(|| Neighbours::new(items), fit).collect::<Result<_>>()?;
        let parts = || parts.iter().map(|part| &part.0);
        Ok(Self {
            totals: concat_slices(parts().map(|part| &part.totals[..]), &mut claim)?,
            popularities: concat_slices(parts().map(|part| &part.popularities[..]), &mut claim)?,
            lists: Lists::concat(parts().map(|part| &part.lists), &mut claim)?,
            counts: concat_slices(parts().map(|part| &part.counts[..]), &mut claim)?,
            strengths: concat_slices(parts().map(|part| &part.strengths[..]), &mut claim)?,
        })
    }
}

impl<'f> Fitter<'f> {
    fn new(data: &'f Transactions) -> Self {
        let rows = || data.rows().iter().enumerate().map(|(row, items)| (items, data.frequency(row) as f64));
        let unscaled = |items: &[u32]| 1.0 / (items.len().max(2) as f64).sqrt();
        // So that the average line counts 1, and the shrinkage means the same whatever the sizes of the baskets.
        let lines: f64 = rows().map(|(items, times)| times * items.len() as f64).sum();
        let scale = lines / rows().map(|(items, times)| times * items.len() as f64 * unscaled(items)).sum::<f64>();
        let row_weights: Vec<f64> = rows().map(|(items, times)| times * scale * unscaled(items)).collect();
        let mut item_weights = vec![0.0; data.item_counts().len()];
        for (items, weight) in data.rows().iter().zip(&row_weights) {
            items.iter().for_each(|&item| item_weights[item as usize] += weight);
        }
        Self { data, weight: row_weights.iter().sum(), row_weights, item_weights }
    }

    /// Adds a source with these `rows` to `part`.
    fn add(
        &self,
        source: usize,
        rows: &[u32],
        tallies: &mut Neighbours<Tally>,
        part: &mut Associates,
        claim: &mut Claim,
        control: &Control,
    ) -> Result<()> {
        let tally_of = |row: usize| Tally(self.data.frequency(row), self.row_weights[row]);
        let mut all = Tally::default();
        rows.iter().for_each(|&row| all += tally_of(row as usize));
        let Tally(total, own) = all;
        tallies.add_up(self.data, rows, NONE, tally_of, control)?;
        let is_item = source < self.item_weights.len();
        let associate = |item: u32| {
            let (Tally(count, both), theirs) = (tallies.of(item), self.item_weights[item as usize]);
            let lead =
                if is_item { (both - own * theirs / self.weight) * libm::pow(both / theirs, MUTUALITY) } else { both };
            // Positive floats are in the order of their bits.
            (item as usize != source && lead > 0.0).then_some((
                Reverse((lead / (own + SHRINKAGE)).to_bits()),
                item,
                count,
            ))
        };
        let mut kept: Vec<_> = tallies.items().iter().copied().filter_map(associate).collect();
        if is_item && kept.len() > RULES_PER_ITEM {
            kept.select_nth_unstable(RULES_PER_ITEM);
            kept.truncate(RULES_PER_ITEM);
        }
        claim.add::<[u64; 4]>(kept.len())?;
        part.totals.push(total);
        part.popularities.push(if is_item { POPULARITY * own / self.weight } else { 0.0 });
        part.lists.push(kept.iter().map(|one| one.1));
        part.counts.extend(kept.iter().map(|one| one.2));
        part.strengths.extend(kept.iter().map(|one| f64::from_bits(one.0.0)));
        Ok(())
    }
}
