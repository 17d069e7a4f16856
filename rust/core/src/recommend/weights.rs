//! What a transaction counts for in a recommender.
//!
//! A large basket has many pairs and says little about each, so it counts in inverse proportion to the root of its
//! size. An old one counts less than a new one. Its *age* is the share of the transactions that came after it, which
//! needs no unit, and which a stray date in 1970 does not upset.

use rayon::prelude::*;

use crate::data::Transactions;
use crate::{Claim, Result};

/// The age of a transaction that may have come at any time.
const UNKNOWN_AGE: f64 = 0.5;

/// The age of each row. `times` has a number or NaN for each, or is empty.
///
/// With no times, the rows are taken to be in order, unless they have frequencies: those have been grouped.
pub(super) fn ages(data: &Transactions, times: &[f64], claim: &mut Claim) -> Result<Vec<f64>> {
    let rows = data.rows().len();
    claim.add::<(f64, (f64, usize))>(rows)?;
    let mut dated: Vec<(f64, usize)> = if times.is_empty() && !data.is_weighted() {
        (0..rows).map(|row| (row as f64, row)).collect()
    } else {
        times.iter().copied().zip(0..).filter(|(time, _)| !time.is_nan()).collect()
    };
    dated.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let count = |rows: &[(f64, usize)]| rows.iter().map(|&(_, row)| data.frequency(row)).sum::<u64>() as f64;
    let (mut ages, total, mut later) = (vec![UNKNOWN_AGE; rows], count(&dated), 0.0);
    for simultaneous in dated.chunk_by(|a, b| a.0 == b.0) {
        let own = count(simultaneous);
        simultaneous.iter().for_each(|&(_, row)| ages[row] = (later + own / 2.0) / total);
        later += own;
    }
    Ok(ages)
}

/// Scaled so that the average line counts 1. A shrinkage then means the same whatever the sizes of the baskets.
pub(super) struct Weights {
    pub rows: Vec<f64>,
    /// By id, the sum over the rows that hold it.
    pub items: Vec<f64>,
    pub total: f64,
}

impl Weights {
    /// `half_life` is an age. A basket of one item counts `alone` times as much as a basket of two.
    pub fn new(data: &Transactions, ages: &[f64], half_life: f64, alone: f64, claim: &mut Claim) -> Result<Self> {
        claim.add::<f64>(ages.len())?;
        let weight = |(row, items): (usize, &[u32])| {
            let for_size = if items.len() < 2 { alone / 2f64.sqrt() } else { 1.0 / (items.len() as f64).sqrt() };
            data.frequency(row) as f64 * for_size * libm::exp2(-ages[row] / half_life)
        };
        let mut rows: Vec<f64> = data.rows().par_iter().enumerate().map(weight).collect();
        // The sums are serial, so that they do not depend on the threads.
        let lines: f64 = data.item_counts().iter().map(|&count| count as f64).sum();
        let weighted: f64 = data.rows().iter().zip(&rows).map(|(items, weight)| items.len() as f64 * weight).sum();
        let mut items: Vec<f64> = claim.zeroed(data.item_counts().len())?;
        for (held, weight) in data.rows().iter().zip(&mut rows) {
            *weight *= lines / weighted;
            held.iter().for_each(|&item| items[item as usize] += *weight);
        }
        Ok(Self { total: rows.iter().sum(), rows, items })
    }

    #[inline]
    pub fn support(&self, item: usize) -> f64 {
        self.items[item] / self.total
    }
}
