//! A customer's *baseline* is their Σ r if none of their transactions met either side of a rule.
//!
//! It is the product of their number of visits to each stratum with that stratum's r. So the sum of the squares of all
//! baselines is a quadratic form in those r, whose matrix is the same for every rule. A rule then needs to look only at
//! the customers who did meet a side.

use super::customers::Visits;
use crate::lists::offsets_of;

/// Making the matrix may cost as much as this many passes over the visits.
const MOST_PASSES: usize = 64;

pub(super) struct Baselines {
    /// Customer by customer: ascending strata, and the number of visits to each.
    visits: Vec<(u32, f64)>,
    offsets: Vec<usize>,
    /// For strata s ≤ t, the factor of the product of their r.
    matrix: Vec<f64>,
}

impl Baselines {
    /// None if the matrix would not save time. `all` has one entry for each customer in each stratum, ascending.
    pub fn new(all: &[Visits], customers: usize, strata: usize) -> Option<Self> {
        if strata * strata > 2 * all.len() {
            return None;
        }
        let mut lengths = vec![0_usize; customers];
        all.iter().for_each(|one| lengths.get_mut(one.customer as usize).into_iter().for_each(|length| *length += 1));
        if lengths.iter().map(|length| length * length / 2).sum::<usize>() > MOST_PASSES * all.len() {
            return None;
        }
        let offsets = offsets_of(lengths);
        let (mut visits, mut matrix) = (vec![(0, 0.0); offsets[customers]], vec![0.0; strata * strata]);
        let mut next = offsets[..customers].to_vec();
        for one in all {
            if let Some(place) = next.get_mut(one.customer as usize) {
                visits[*place] = (one.stratum, one.weight);
                *place += 1;
            } else {
                // Each of these transactions is a customer of its own.
                matrix[one.stratum as usize * (strata + 1)] += one.weight;
            }
        }
        for own in offsets.windows(2).map(|ends| &visits[ends[0]..ends[1]]) {
            for (place, &(stratum, weight)) in own.iter().enumerate() {
                let row = &mut matrix[stratum as usize * strata..][..strata];
                row[stratum as usize] += weight * weight;
                own[place + 1..].iter().for_each(|&(other, times)| row[other as usize] += 2.0 * weight * times);
            }
        }
        Some(Self { visits, offsets, matrix })
    }

    /// `residuals` has the r of each stratum.
    #[inline]
    pub fn of(&self, customer: usize, residuals: &[f64]) -> f64 {
        let own = &self.visits[self.offsets[customer]..self.offsets[customer + 1]];
        own.iter().map(|&(stratum, weight)| weight * residuals[stratum as usize]).sum()
    }

    pub fn sum_of_squares(&self, residuals: &[f64]) -> f64 {
        // By column, so that no addition waits for the last.
        let mut columns = vec![0.0; residuals.len()];
        let rows = self.matrix.chunks(residuals.len()).zip(residuals).enumerate();
        for (stratum, (row, residual)) in rows.filter(|(_, (_, residual))| **residual != 0.0) {
            columns[stratum..].iter_mut().zip(&row[stratum..]).for_each(|(sum, factor)| *sum += factor * residual);
        }
        columns.iter().zip(residuals).map(|(sum, residual)| sum * residual).sum()
    }
}
