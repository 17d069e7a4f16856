//! What some subgroups leave unexplained, and whether another adds to them.

use super::customers::design_effect_of_difference;
use super::{Description, Table, Target};
use crate::data::Transactions;
use crate::statistics::Summary;
use crate::{Control, Result};

/// A subgroup adds something if its residuals are this many standard errors above the others'.
const NEW: f64 = 2.0;

/// For each description in turn, whether it adds something to the earlier ones that do.
pub fn are_new(table: Table, target: Target, descriptions: &[Description], control: &Control) -> Result<Vec<bool>> {
    let mut claim = control.claim::<[f64; 3]>(target.values.len())?;
    let (mut residuals, mut marks) = (Residuals::new(table.data, target.values), Vec::new());
    let everyone = Vec::from_iter(0..target.values.len() as u32);
    let least_deviation = 1e-9 * residuals.deviation();
    let is_new = |description: &Description| {
        let cover = table.cover(description, &mut marks, control)?;
        let (inside, total) = (residuals.summary(&cover), table.data.total() as f64);
        let left = Target { values: &residuals.values, ..target };
        let design_effect = design_effect_of_difference(table.data, left, &cover, &everyone, inside.count / total, 0.0);
        let error =
            residuals.deviation().max(least_deviation) * (design_effect * (1.0 / inside.count - 1.0 / total)).sqrt();
        let is_new = inside.mean >= NEW * error;
        if is_new {
            claim.add::<u32>(cover.len())?;
            residuals.take_out(cover);
        }
        Ok(is_new)
    };
    descriptions.iter().map(is_new).collect()
}

/// What is left of a target once the differences of some subgroups are taken out. Their mean is 0.
pub(super) struct Residuals<'r> {
    data: &'r Transactions,
    pub values: Vec<f64>,
    covers: Vec<Vec<u32>>,
}

impl<'r> Residuals<'r> {
    pub fn new(data: &'r Transactions, target: &[f64]) -> Self {
        let mut residuals = Self { data, values: target.to_vec(), covers: Vec::new() };
        let mean = residuals.overall().mean;
        residuals.values.iter_mut().for_each(|value| *value -= mean);
        residuals
    }

    fn overall(&self) -> Summary {
        Summary::of(self.values.iter().enumerate().map(|(row, &value)| (value, self.data.frequency(row) as f64)))
    }

    fn summary(&self, rows: &[u32]) -> Summary {
        Summary::of(rows.iter().map(|&row| (self.values[row as usize], self.data.frequency(row as usize) as f64)))
    }

    pub fn deviation(&self) -> f64 {
        self.overall().variance.sqrt()
    }

    /// Makes the mean 0 both in `cover` and outside it. That upsets the earlier covers, so they are taken out again,
    /// which moves the residuals toward those of a least-squares fit to them all.
    pub fn take_out(&mut self, cover: Vec<u32>) {
        self.covers.push(cover);
        let (last, total, mut offset) = (self.covers.len() - 1, self.data.total() as f64, 0.0);
        for cover in [last].into_iter().chain(0..=last).map(|place| &self.covers[place]) {
            let weight = |&row: &u32| self.data.frequency(row as usize) as f64;
            let count: f64 = cover.iter().map(weight).sum();
            let inside = cover.iter().map(|row| weight(row) * self.values[*row as usize]).sum::<f64>() / count - offset;
            let outside = -inside * count / (total - count);
            cover.iter().for_each(|&row| self.values[row as usize] -= inside - outside);
            offset += outside;
        }
        self.values.iter_mut().for_each(|value| *value -= offset);
    }
}
