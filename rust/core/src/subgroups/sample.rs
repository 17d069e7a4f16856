//! The rows that are searched, with an id for each item and for each bin of each column of numbers.

use rayon::prelude::*;

use super::{Condition, Description, Query, Table, Target, cut_points};
use crate::{Claim, Control, Lists, Result};

/// A condition as the first and the last of some ids: one item, or consecutive bins of one column.
pub(super) type Span = [u32; 2];

/// The bins of one column. Bin `b` has the id `first + b`, and the numbers above cut `b − 1` and up to cut `b`.
pub(super) struct Scale {
    pub first: u32,
    cuts: Vec<f64>,
}

impl Scale {
    pub fn last(&self) -> u32 {
        self.first + self.cuts.len() as u32
    }
}

pub(super) struct Sample<'s> {
    /// The ascending ids of each row.
    pub rows: Lists<'static>,
    /// The rows that are held out and their ids, if a subgroup's size in those may be too small.
    pub held_out: Option<(Table<'s>, Lists<'static>)>,
    /// The ids below this are items.
    pub items: u32,
    pub scales: Vec<Scale>,
    pub table: Table<'s>,
    pub target: Target<'s>,
    /// By row, the target less one of its own values, which keeps whole numbers whole and their sums exact.
    /// With strata, it is less the mean of the row's stratum.
    pub values: Vec<f64>,
    /// The mean of those.
    pub mean: f64,
    pub total: f64,
    _claim: Claim<'s>,
}

impl<'s> Sample<'s> {
    pub fn new(table: Table<'s>, target: Target<'s>, query: &Query<'s>, control: &'s Control) -> Result<Self> {
        let data = table.data;
        let held_out = query.held_out.filter(|_| query.min_count > 1);
        let cells = |table: Table| table.data.rows().items.len() + table.data.rows().len() * (table.numbers.len() + 16);
        let _claim = control.claim::<u32>(cells(table) + held_out.map_or(0, cells))?;
        let cuts = table.numbers.par_iter().map(|column| control.check().map(|()| cut_points(column)));
        let items = data.item_counts().len() as u32;
        let mut scales: Vec<Scale> = Vec::new();
        for cuts in cuts.collect::<Result<Vec<_>>>()? {
            scales.push(Scale { first: scales.last().map_or(items, |scale| scale.last() + 1), cuts });
        }
        let ids = |table: Table| ids_of(table, &scales, &query.is_allowed, control);
        let (rows, held_out) = (ids(table)?, held_out.map(|table| ids(table).map(|ids| (table, ids))).transpose()?);

        let values = if target.strata.are_given() { target.centred(data).0 } else { less_median(target.values) };
        let total = data.total() as f64;
        let mean =
            values.iter().enumerate().map(|(row, value)| value * data.frequency(row) as f64).sum::<f64>() / total;
        Ok(Self { rows, held_out, items, scales, table, target, values, mean, total, _claim })
    }

    /// The number of ids.
    pub fn width(&self) -> usize {
        self.scales.last().map_or(self.items, |scale| scale.last() + 1) as usize
    }

    #[inline(always)]
    pub fn weight(&self, row: usize) -> f64 {
        self.table.data.frequency(row) as f64
    }

    #[inline(always)]
    pub fn quality(&self, excess: f64, count: f64) -> f64 {
        self.target.quality(excess, count, self.total)
    }

    /// The column that has the bin with this id. None for an item.
    pub fn column_of(&self, id: u32) -> Option<usize> {
        (id >= self.items).then(|| self.scales.partition_point(|scale| scale.last() < id))
    }

    pub fn description(&self, spans: &[Span]) -> Description {
        spans.iter().map(|&span| self.condition(span)).collect()
    }

    fn condition(&self, [first, last]: Span) -> Condition {
        let Some(column) = self.column_of(first) else { return Condition::Item(first) };
        let Scale { first: origin, cuts } = &self.scales[column];
        Condition::Range {
            column: column as u32,
            above: (first - origin).checked_sub(1).map_or(f64::NEG_INFINITY, |cut| cuts[cut as usize]),
            at_most: cuts.get((last - origin) as usize).copied().unwrap_or(f64::INFINITY),
        }
    }
}

fn less_median(values: &[f64]) -> Vec<f64> {
    let median = *values.to_vec().select_nth_unstable_by(values.len() / 2, f64::total_cmp).1;
    values.iter().map(|value| value - median).collect()
}

/// For each row, the ids of its allowed items and of its bins.
fn ids_of(table: Table, scales: &[Scale], is_allowed: &[bool], control: &Control) -> Result<Lists<'static>> {
    let rows = table.data.rows();
    let allowed = |row: usize| rows.get(row).iter().copied().filter(|&item| is_allowed[item as usize]);
    let known = |row: usize| {
        let numbers = scales.iter().zip(table.numbers).map(move |(scale, column)| (scale, column[row]));
        numbers.filter(|(_, number)| !number.is_nan())
    };
    let write = |row: usize, cells: &mut [u32]| {
        let bin = |(scale, number): (&Scale, f64)| scale.first + scale.cuts.partition_point(|&cut| cut < number) as u32;
        cells.iter_mut().zip(allowed(row).chain(known(row).map(bin))).for_each(|(cell, id)| *cell = id);
    };
    Lists::build(rows.len(), |row| allowed(row).count() + known(row).count(), write, control)
}
