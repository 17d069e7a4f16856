//! The figures of given subgroups on some rows, and the test that their mean is above that of the other rows.

use rayon::prelude::*;

use super::customers::{design_effect_of_difference, design_effect_of_mean};
use super::{Description, Table, Target, with_membership};
use crate::data::Transactions;
use crate::statistics::{Summary, log_p_greater, log_p_permutation, log_p_welch};
use crate::{Control, Result};

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub count: u64,
    pub mean: f64,
    pub overall_mean: f64,
    pub quality: f64,
    /// How many times the variance of the mean is greater because customers come back.
    pub design_effect: f64,
    /// Half the width of the 95% interval of the mean, by Student's t.
    pub margin: f64,
    /// 0 if no test was asked for.
    pub log_p: f64,
}

pub fn estimate(
    table: Table,
    target: Target,
    descriptions: &[Description],
    is_tested: bool,
    control: &Control,
) -> Result<Vec<Estimate>> {
    let (data, everyone) = (table.data, Vec::from_iter(0..target.values.len() as u32));
    let _claim = control.claim::<[f64; 4]>(everyone.len() * rayon::current_num_threads())?;
    data.index(control)?;
    let all = summary(data, target, &everyone);
    let estimate_one = |marks: &mut Vec<u64>, description: &Description| {
        let cover = table.cover(description, marks, control)?;
        let inside = summary(data, target, &cover);
        let design_effect = design_effect_of_mean(data, target, &cover, &everyone, [inside, all]);
        Ok(Estimate {
            count: inside.count as u64,
            mean: inside.mean,
            overall_mean: all.mean,
            quality: target.quality(inside.count * (inside.mean - all.mean), inside.count, all.count),
            design_effect,
            margin: inside.margin() * design_effect.sqrt(),
            log_p: if is_tested { log_p(data, target, &cover, &everyone, f64::NEG_INFINITY) } else { 0.0 },
        })
    };
    descriptions.par_iter().map_init(Vec::new, estimate_one).collect()
}

pub(super) fn summary(data: &Transactions, target: Target, rows: &[u32]) -> Summary {
    Summary::of(rows.iter().map(|&row| (target.values[row as usize], data.frequency(row as usize) as f64)))
}

/// ln p of the test that the mean in `cover` is above that in the rest of `among`. Both ascend. A result that is
/// below `enough` may be given as any other that is.
///
/// For a number, both tests must reject. The permutation test is not misled by skew, nor Welch's by unequal spreads.
pub(super) fn log_p(data: &Transactions, target: Target, cover: &[u32], among: &[u32], enough: f64) -> f64 {
    let [inside, all] = [cover, among].map(|rows| summary(data, target, rows));
    if !(inside.count < all.count && inside.mean > all.mean) {
        return 0.0;
    }
    let others: Vec<u32> =
        with_membership(among, cover).filter_map(|(row, is_in)| (!is_in).then_some(row as u32)).collect();
    let outside = summary(data, target, &others);
    let design_effect = design_effect_of_difference(data, target, cover, among, inside.count / all.count, all.mean);
    let log_p = if target.is_binary {
        let cells = |part: Summary| [part.mean, 1.0 - part.mean].map(|share| (share * part.count).round() as u64);
        let ([a, b], [c, d]) = (cells(inside), cells(outside));
        log_p_greater([a, b, c, d])
    } else {
        let weighted = among.iter().map(|&row| (target.values[row as usize], data.frequency(row as usize) as f64));
        log_p_permutation(weighted, inside, all, enough * design_effect).max(log_p_welch(inside, outside))
    };
    log_p / design_effect
}
