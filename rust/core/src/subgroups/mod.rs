//! Subgroups: descriptions of the rows in which a target is unusually high (Klösgen 1996, Wrobel 1997).
//!
//! A *description* is a list of conditions, each an item or a range of one column of numbers. Its *cover* is the
//! rows that meet them all. Its *quality* is the cover's mean less the overall one, times a power of its size.
//!
//! [`cuts`] chooses where ranges may end, and a [`sample`] holds the rows with their numbers in those bins. There are
//! two searches. [`exact`] finds the best descriptions by branch and bound on [`bitmaps`]. [`diverse`] finds one
//! after another, each for what the earlier ones leave in the [`residuals`]. [`idle`] then drops the conditions
//! that add nothing. [`evidence`] measures and tests descriptions on any rows, allowing for their [`customers`].

mod bitmaps;
mod customers;
mod cuts;
mod diverse;
mod evidence;
mod exact;
mod idle;
mod residuals;
mod sample;

pub use cuts::cut_points;
pub use evidence::{Estimate, estimate};
pub use residuals::are_new;
use sample::Sample;

use crate::data::Transactions;
use crate::{Control, Lists, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Item(u32),
    /// An infinite end is no bound. A row with no value is in no range.
    Range {
        column: u32,
        above: f64,
        at_most: f64,
    },
}

pub type Description = Vec<Condition>;

/// Transactions, and columns with a number or NaN for each row.
#[derive(Clone, Copy)]
pub struct Table<'t> {
    pub data: &'t Transactions,
    pub numbers: &'t [&'t [f64]],
}

/// A finite number for each row.
#[derive(Clone, Copy)]
pub struct Target<'t> {
    pub values: &'t [f64],
    /// Whether all are 0 or 1.
    pub is_binary: bool,
    /// The power of the size in the quality, above 0 and at most 1. At 1, the size is taken as a share of all rows.
    pub exponent: f64,
    /// By row, a number below the number of rows, or any higher one for a row on its own. Empty if all are.
    pub customers: &'t [u32],
}

#[derive(Clone, Debug)]
pub struct Query {
    /// At least 1.
    pub top_k: usize,
    pub max_conditions: usize,
    pub diverse: bool,
    /// A condition whose ln p is above this is dropped. None keeps all.
    pub log_critical: Option<f64>,
    /// By id, whether the item may be a condition.
    pub is_allowed: Vec<bool>,
}

impl Table<'_> {
    /// The rows that meet a description, ascending. `marks` is any buffer.
    fn cover(&self, description: &[Condition], marks: &mut Vec<u64>, control: &Control) -> Result<Vec<u32>> {
        control.check()?;
        let item = |condition: &Condition| if let Condition::Item(item) = *condition { Some(item) } else { None };
        let items: Vec<u32> = description.iter().filter_map(item).collect();
        let mut rows = self.data.index(control)?.holders(&items, marks);
        for condition in description {
            if let Condition::Range { column, above, at_most } = *condition {
                let numbers = self.numbers[column as usize];
                let is_above = |number: f64| number > above || above == f64::NEG_INFINITY;
                rows.retain(|&row| is_above(numbers[row as usize]) && numbers[row as usize] <= at_most);
            }
        }
        Ok(rows)
    }

    /// The cover of each description. A row of the caller's result will take `bytes`.
    pub fn covers(&self, descriptions: &[Description], bytes: f64, control: &Control) -> Result<Lists<'static>> {
        self.data.index(control)?;
        let cover = |place: usize| self.cover(&descriptions[place], &mut Vec::new(), control);
        Lists::build_affordable(descriptions.len(), cover, bytes, control)
    }
}

impl Target<'_> {
    /// The quality of `count` rows whose values exceed the overall mean by `excess` in all.
    #[inline(always)]
    fn quality(&self, excess: f64, count: f64, total: f64) -> f64 {
        match self.exponent {
            1.0 => excess / total,
            0.5 => excess / count.sqrt().max(1.0),
            exponent => excess / libm::pow(count.max(1.0), 1.0 - exponent),
        }
    }

    /// Whether the quality is a plain sum over the rows.
    #[inline(always)]
    fn is_additive(&self) -> bool {
        self.exponent == 1.0
    }
}

/// Each of `rows`, and whether it is in `cover`. Both ascend, and `rows` has all of `cover`.
fn with_membership(rows: &[u32], cover: &[u32]) -> impl Iterator<Item = (usize, bool)> {
    let mut members = cover.iter().peekable();
    rows.iter().map(move |row| (*row as usize, members.next_if_eq(&row).is_some()))
}

/// The subgroups whose mean is above the overall one, best first.
pub fn discover(table: Table, target: Target, query: &Query, control: &Control) -> Result<Vec<Description>> {
    if table.data.total() == 0 {
        return Ok(Vec::new());
    }
    let sample = Sample::new(table, target, &query.is_allowed, control)?;
    table.data.index(control)?;
    let search = if query.diverse { diverse::search } else { exact::search };
    let mut found = search(&sample, query, control)?;
    if let Some(log_critical) = query.log_critical {
        found = idle::without_idle_conditions(&sample, found, log_critical, control)?;
    }
    let descriptions: Vec<Description> = found.iter().map(|spans| sample.description(spans)).collect();
    if !query.diverse {
        return Ok(descriptions);
    }
    // With a condition less, a subgroup may only restate an earlier one.
    let is_new = are_new(table, target, &descriptions, control)?;
    Ok(descriptions.into_iter().zip(is_new).filter_map(|(description, is_new)| is_new.then_some(description)).collect())
}
