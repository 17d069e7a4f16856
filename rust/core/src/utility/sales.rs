//! What some items are worth, in the transactions that hold some others too.

use rayon::prelude::*;

use crate::data::Transactions;
use crate::{Control, Lists, Result};

/// The values of some items in the transactions that hold them.
#[derive(Clone, Copy, Default)]
pub struct Sales {
    pub sum: f64,
    pub count: f64,
    /// The value in one transaction; at least 0.
    pub largest: f64,
}

/// The sales of each of `parts`, in the transactions that hold the matching list of `wholes`.
/// `values` has one for each item of each row, end to end.
pub fn sales(
    data: &Transactions,
    values: &[f64],
    parts: &Lists,
    wholes: &Lists,
    control: &Control,
) -> Result<Vec<Sales>> {
    // An index of just these items is far smaller than the data's own.
    let unused = data.items_other_than(wholes.iter().flatten().copied());
    let narrowed = (!data.has_index() && !unused.is_empty()).then(|| {
        let _claim = control.claim::<u32>(data.rows().len())?;
        data.select(&Vec::from_iter(0..data.rows().len() as u32), &unused, control)
    });
    let narrowed = narrowed.transpose()?;
    let (index, rows) = (narrowed.as_ref().unwrap_or(data).index(control)?, data.rows());
    let sales_of = |marks: &mut Vec<u64>, (part, whole): (&[u32], &[u32])| {
        let mut sales = Sales::default();
        data.visit_rows(&index.holders(whole, marks), control, |row, items| {
            let places = part.iter().filter_map(|item| items.binary_search(item).ok());
            let frequency = data.frequency(row) as f64;
            let value: f64 = places.map(|place| values[rows.offsets[row] + place]).sum();
            sales.sum += frequency * value;
            sales.count += frequency;
            sales.largest = sales.largest.max(value);
        })?;
        Ok(sales)
    };
    parts.par_iter().zip(wholes.par_iter()).map_init(Vec::new, sales_of).collect()
}
