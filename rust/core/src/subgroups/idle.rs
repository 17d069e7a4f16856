//! Dropping the conditions that add nothing.
//!
//! A search tries so many conditions that some improve a subgroup by luck alone, and the holdout then confirms the
//! subgroup for the sake of its other conditions. So each condition is tested among the rows that meet the others,
//! and the worst is dropped until all pass. Each end of a range is tested in the same way.

use std::collections::HashSet;

use rayon::prelude::*;

use super::contrast::Contrast;
use super::sample::{Sample, Span};
use crate::{Control, Result};

/// The descriptions that are left, without repeats, and only if they still have an excess.
pub(super) fn without_idle_conditions(
    sample: &Sample,
    descriptions: Vec<Vec<Span>>,
    log_critical: f64,
    control: &Control,
) -> Result<Vec<Vec<Span>>> {
    let (data, target) = (sample.table.data, sample.target);
    let _claim = control.claim::<[f64; 4]>(sample.rows.len() * rayon::current_num_threads())?;
    let excess = |&row: &u32| sample.weight(row as usize) * (sample.values[row as usize] - sample.mean);
    let simplified = |marks: &mut Vec<u64>, mut spans: Vec<Span>| loop {
        let cover = sample.table.cover(&sample.description(&spans), marks, control)?;
        let mut worst = (log_critical, None);
        for wider in widenings(sample, &spans) {
            let among = sample.table.cover(&sample.description(&wider), marks, control)?;
            let log_p = Contrast::new(data, target, &cover, &among).log_p(worst.0);
            if log_p > worst.0 {
                worst = (log_p, Some(wider));
            }
        }
        match worst.1 {
            Some(wider) => spans = wider,
            None => return Ok((cover.iter().map(excess).sum::<f64>() > 0.0).then_some(spans)),
        }
    };
    let found: Vec<_> = descriptions.into_par_iter().map_init(Vec::new, simplified).collect::<Result<_>>()?;
    let mut seen = HashSet::new();
    Ok(found.into_iter().flatten().filter(|spans| seen.insert(spans.clone())).collect())
}

/// `spans` with one condition less, or with one end less of a range that has two.
///
/// A lone condition stays, since its test is that of the subgroup itself.
fn widenings(sample: &Sample, spans: &[Span]) -> Vec<Vec<Span>> {
    let mut found = Vec::new();
    for (place, &[low, high]) in spans.iter().enumerate().rev() {
        let replaced = |by: &[Span]| [&spans[..place], by, &spans[place + 1..]].concat();
        if spans.len() > 1 {
            found.push(replaced(&[]));
        }
        let scale = sample.column_of(low).map(|column| &sample.scales[column]);
        if let Some(scale) = scale.filter(|scale| scale.first < low && high < scale.last()) {
            found.extend([replaced(&[[scale.first, high]]), replaced(&[[low, scale.last()]])]);
        }
    }
    found
}
