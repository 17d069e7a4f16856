//! The figures of given subgroups on some rows, and the test that their mean is above that of like rows.

use rayon::prelude::*;

use super::contrast::Contrast;
use super::customers::design_effect_of_mean;
use super::{Description, Strata, Table, Target};
use crate::data::Transactions;
use crate::statistics::{self, Difference, Summary};
use crate::{Control, Result};

#[derive(Clone, Debug, Default)]
pub struct Estimate {
    pub count: u64,
    pub mean: f64,
    pub overall_mean: f64,
    /// How many times the variance of the mean is greater because customers come back.
    pub design_effect: f64,
    /// Half the width of the 95% interval of the mean, by Student's t.
    pub margin: f64,
    /// 0 if no test was asked for.
    pub log_p: f64,
    /// The design effect of the comparison with all the other rows.
    pub crude_effect: f64,
    /// All 0 if there are no strata.
    pub adjusted: Adjusted,
}

/// The comparison with the other rows of the same strata.
#[derive(Clone, Debug, Default)]
pub struct Adjusted {
    /// How far the subgroup's sum is above what the means of its strata would give.
    pub excess: f64,
    pub design_effect: f64,
    /// The mean inside less that outside, and half the width of its 95% interval.
    pub difference: f64,
    pub margin: f64,
    /// For a yes-or-no target, those of the strata that have rows on both sides.
    pub tables: Vec<statistics::Table>,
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
    let _tables = control.claim::<statistics::Table>(descriptions.len().saturating_mul(target.strata.count))?;
    data.index(control)?;
    let all = summary(data, target, &everyone);
    let estimate_one = |marks: &mut Vec<u64>, description: &Description| {
        let cover = table.cover(description, marks, control)?;
        let inside = summary(data, target, &cover);
        let design_effect = design_effect_of_mean(data, target, &cover, &everyone, [inside, all]);
        let crude = || Contrast::new(data, Target { strata: Strata::ONE, ..target }, &cover, &everyone);
        let mut estimate = Estimate {
            count: inside.count as u64,
            mean: inside.mean,
            overall_mean: all.mean,
            design_effect,
            margin: inside.margin() * design_effect.sqrt(),
            crude_effect: if target.customers.is_empty() { 1.0 } else { crude().design_effect() },
            ..Estimate::default()
        };
        // A contrast reads all the rows, which the figures above seldom need.
        if is_tested || target.strata.are_given() {
            let contrast = Contrast::new(data, target, &cover, &everyone);
            if is_tested {
                estimate.log_p = contrast.log_p(f64::NEG_INFINITY);
            }
            if target.strata.are_given() {
                estimate.adjusted = adjusted(&contrast, target);
            }
        }
        Ok(estimate)
    };
    descriptions.par_iter().map_init(Vec::new, estimate_one).collect()
}

fn adjusted(contrast: &Contrast, target: Target) -> Adjusted {
    let (difference, design_effect) = (Difference::of(contrast.compared()), contrast.design_effect());
    Adjusted {
        excess: contrast.excess(),
        design_effect,
        difference: difference.value,
        margin: difference.margin() * design_effect.sqrt(),
        tables: if target.is_binary { contrast.tables() } else { Vec::new() },
    }
}

fn summary(data: &Transactions, target: Target, rows: &[u32]) -> Summary {
    Summary::of(rows.iter().map(|&row| (target.values[row as usize], data.frequency(row as usize) as f64)))
}
