//! Subgroups: descriptions of the rows in which a target is unusually high (Klösgen 1996, Wrobel 1997).
//!
//! A *description* is a list of conditions, each an item or a range of one column of numbers. Its *cover* is the
//! rows that meet them all. Its *quality* is the cover's mean less the overall one, times a power of its size.
//! With [`Strata`], each row is measured from the mean of its own stratum instead.
//!
//! [`cuts`] chooses where ranges may end, and a [`sample`] holds the rows with their numbers in those bins. There are
//! two searches. [`exact`] finds the best descriptions by branch and bound on [`bitmaps`]. [`diverse`] finds one
//! after another, each for what the earlier ones leave in the [`residuals`]. When it finds no more, it looks for
//! small [`slices`]. [`idle`] then drops the conditions that add nothing. [`evidence`] measures descriptions on any
//! rows. Every test is a [`contrast`] within the strata, and allows for the rows' [`customers`].

mod bitmaps;
mod contrast;
mod customers;
mod cuts;
mod diverse;
mod evidence;
mod exact;
mod idle;
mod residuals;
mod sample;
mod slices;

pub use cuts::cut_points;
pub use evidence::{Estimate, estimate};
pub use residuals::are_new;
use sample::Sample;

use crate::data::Transactions;
use crate::statistics::Summary;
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
    pub strata: Strata<'t>,
}

/// Which rows are compared with each other.
#[derive(Clone, Copy)]
pub struct Strata<'s> {
    by_row: &'s [u32],
    count: usize,
}

impl<'s> Strata<'s> {
    const ONE: Self = Self { by_row: &[], count: 1 };

    /// From a number for each row, or from none if all are one stratum.
    pub fn new(by_row: &'s [u32]) -> Self {
        Self { by_row, count: by_row.iter().max().map_or(1, |&last| last as usize + 1) }
    }

    fn are_given(self) -> bool {
        !self.by_row.is_empty()
    }

    #[inline(always)]
    fn of(self, row: usize) -> usize {
        self.by_row.get(row).map_or(0, |&stratum| stratum as usize)
    }
}

#[derive(Clone)]
pub struct Query<'q> {
    /// At least 1.
    pub top_k: usize,
    pub max_conditions: usize,
    /// The fewest rows that a subgroup may have, among those that are `held_out` if any are.
    pub min_count: u64,
    /// Other rows with the same items and columns. The search does not see their target.
    pub held_out: Option<Table<'q>>,
    pub diverse: bool,
    /// The most descriptions of each length that the search for [`slices`] extends.
    pub slice_width: usize,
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
                // With no branch, which would often be mispredicted.
                let mut kept = 0;
                for place in 0..rows.len() {
                    let number = numbers[rows[place] as usize];
                    rows[kept] = rows[place];
                    kept += usize::from(((number > above) | (above == f64::NEG_INFINITY)) & (number <= at_most));
                }
                rows.truncate(kept);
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
    /// Each value less the mean of its stratum, and a summary of each stratum.
    fn centred(&self, data: &Transactions) -> (Vec<f64>, Vec<Summary>) {
        let rows = self.values.iter().enumerate();
        let rows = rows.map(|(row, &value)| (self.strata.of(row), value, data.frequency(row) as f64));
        let summaries = Summary::by_group(self.strata.count, rows.clone());
        (rows.map(|(stratum, value, _)| value - summaries[stratum].mean).collect(), summaries)
    }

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

/// The subgroups whose mean is above that of their strata, best first.
pub fn discover(table: Table, target: Target, query: &Query, control: &Control) -> Result<Vec<Description>> {
    if table.data.total() == 0 {
        return Ok(Vec::new());
    }
    let sample = Sample::new(table, target, query, control)?;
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
