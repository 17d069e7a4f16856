//! What some subgroups leave unexplained, and whether another adds to them.

use super::contrast::Contrast;
use super::{Description, Strata, Table, Target};
use crate::data::Transactions;
use crate::statistics::Summary;
use crate::{Claim, Control, Result};

/// A subgroup adds something if its residuals are this many standard errors above the others'.
const NEW: f64 = 2.0;

/// For each description in turn, whether it adds something to the earlier ones that do.
pub fn are_new(table: Table, target: Target, descriptions: &[Description], control: &Control) -> Result<Vec<bool>> {
    let mut claim = control.claim::<[f64; 3]>(target.values.len())?;
    let (mut residuals, mut marks) = (Residuals::new(table.data, target), Vec::new());
    let everyone = Vec::from_iter(0..target.values.len() as u32);
    let least_variance = (1e-9 * residuals.deviation()).powi(2);
    let is_new = |description: &Description| {
        let cover = table.cover(description, &mut marks, control)?;
        let left = Contrast::new(table.data, Target { values: &residuals.values, ..target }, &cover, &everyone);
        let is_new = left.excess() > NEW * (left.null_variance(least_variance) * left.design_effect()).sqrt();
        if is_new {
            residuals.take_out(cover, &mut claim)?;
        }
        Ok(is_new)
    };
    descriptions.iter().map(is_new).collect()
}

/// What is left of a target once the differences of some subgroups are taken out. Their mean is 0 in each stratum.
pub(super) struct Residuals<'r> {
    data: &'r Transactions,
    strata: Strata<'r>,
    /// The weight of each stratum's rows.
    totals: Vec<f64>,
    pub values: Vec<f64>,
    /// The rows of each subgroup, and their weight in each stratum.
    covers: Vec<(Vec<u32>, Vec<f64>)>,
}

impl<'r> Residuals<'r> {
    pub fn new(data: &'r Transactions, target: Target<'r>) -> Self {
        let (values, summaries) = target.centred(data);
        let totals = summaries.iter().map(|summary| summary.count.max(1.0)).collect();
        Self { data, strata: target.strata, totals, values, covers: Vec::new() }
    }

    pub fn deviation(&self) -> f64 {
        let weighted = self.values.iter().enumerate().map(|(row, &value)| (value, self.data.frequency(row) as f64));
        Summary::of(weighted).variance().sqrt()
    }

    /// Takes out the difference between `cover` and the other rows of its strata. That upsets the earlier covers, so
    /// they are taken out again, which moves the residuals toward those of a least-squares fit to them all.
    pub fn take_out(&mut self, cover: Vec<u32>, claim: &mut Claim) -> Result<()> {
        claim.add::<u32>(cover.len() + 2 * self.strata.count)?;
        let (weight, mut counts) = (|row: u32| self.data.frequency(row as usize) as f64, vec![0.0; self.strata.count]);
        cover.iter().for_each(|&row| counts[self.strata.of(row as usize)] += weight(row));
        self.covers.push((cover, counts));
        // What is still to be added to all the rows of each stratum, to keep its mean at 0.
        let (last, mut offsets) = (self.covers.len() - 1, vec![0.0; self.strata.count]);
        for (cover, counts) in [last].into_iter().chain(0..=last).map(|place| &self.covers[place]) {
            let excess = cover.iter().map(|&row| weight(row) * self.values[row as usize]).sum::<f64>()
                + counts.iter().zip(&offsets).map(|(count, offset)| count * offset).sum::<f64>();
            let spread: f64 = counts.iter().zip(&self.totals).map(|(count, total)| count * (1.0 - count / total)).sum();
            let difference = if spread > 0.0 { excess / spread } else { 0.0 };
            cover.iter().for_each(|&row| self.values[row as usize] -= difference);
            for (offset, (count, total)) in offsets.iter_mut().zip(counts.iter().zip(&self.totals)) {
                *offset += difference * count / total;
            }
        }
        self.values.iter_mut().enumerate().for_each(|(row, value)| *value += offsets[self.strata.of(row)]);
        Ok(())
    }
}
