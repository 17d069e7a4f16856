//! What some items are worth on average, in the transactions that hold some others too.

use rayon::prelude::*;

use crate::data::Transactions;
use crate::{Control, Lists, Result};

/// The mean value of each of `parts`, over the transactions that hold the matching list of `wholes`; NaN if none does.
/// `values` has one for each item of each row, end to end.
pub fn mean_values(
    data: &Transactions,
    values: &[f64],
    parts: &Lists,
    wholes: &Lists,
    control: &Control,
) -> Result<Vec<f64>> {
    // An index of just these items is far smaller than the data's own.
    let unused = data.items_other_than(wholes.iter().flatten().copied());
    let narrowed = (!data.has_index() && !unused.is_empty()).then(|| {
        let _claim = control.claim::<u32>(data.rows().len())?;
        data.select(&Vec::from_iter(0..data.rows().len() as u32), &unused, control)
    });
    let narrowed = narrowed.transpose()?;
    let (index, rows) = (narrowed.as_ref().unwrap_or(data).index(control)?, data.rows());
    let mean_of = |marks: &mut Vec<u64>, (part, whole): (&[u32], &[u32])| {
        let (mut sum, mut count) = (0.0, 0.0);
        data.visit_rows(&index.holders(whole, marks), control, |row, items| {
            let places = part.iter().filter_map(|item| items.binary_search(item).ok());
            let frequency = data.frequency(row) as f64;
            sum += frequency * places.map(|place| values[rows.offsets[row] + place]).sum::<f64>();
            count += frequency;
        })?;
        Ok(sum / count)
    };
    parts.par_iter().zip(wholes.par_iter()).map_init(Vec::new, mean_of).collect()
}
