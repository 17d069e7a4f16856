//! The derived columns of a result.
//!
//! They are made here because Polars divides by a constant through its reciprocal, which can be off
//! in the last place, and because its thread pool hangs in a forked child.

use arrow_buffer::OffsetBuffer;
use basketry_core::Lists;
use basketry_core::data::normalise;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::arrow::{IdLists, PARALLEL, Series};
use crate::run::{InputError, run};

fn column<T: Send>(len: usize, cell: impl Fn(usize) -> T + Sync + Send, limits: &Bound<'_, PyAny>) -> PyResult<Series>
where
    Series: From<Vec<T>>,
{
    if len < PARALLEL {
        return Ok((0..len).map(cell).collect::<Vec<T>>().into());
    }
    run(limits, |job| {
        let _claim = job.control.claim::<T>(len)?;
        Ok((0..len).into_par_iter().with_min_len(PARALLEL).map(cell).collect::<Vec<T>>().into())
    })
}

/// Count columns of one length.
pub fn aligned<const N: usize>(columns: [&Series; N]) -> PyResult<[&[i64]; N]> {
    let mut counts = [&[][..]; N];
    for (counts, column) in counts.iter_mut().zip(columns) {
        *counts = column.integers()?;
    }
    if counts.iter().all(|column| column.len() == counts[0].len()) {
        Ok(counts)
    } else {
        Err(InputError::new_err("the counts differ in length"))
    }
}

#[pyfunction]
pub fn repeated(value: u64, len: usize, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
    column(len, |_| value, limits)
}

#[pyfunction]
pub fn list_sizes(lists: Series, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
    let (offsets, _) = lists.list_parts()?;
    let offsets = &offsets[..];
    column(offsets.len() - 1, |row| (offsets[row + 1] - offsets[row]) as u64, limits)
}

#[pyfunction]
pub fn quotients(above: Series, below: Series, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
    let [above, below] = aligned([&above, &below])?;
    column(above.len(), |row| above[row] as f64 / below[row] as f64, limits)
}

#[pyfunction]
pub fn lifts(count: Series, x: Series, y: Series, total: Series, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
    let [count, x, y, total] = aligned([&count, &x, &y, &total])?;
    column(count.len(), |row| total[row] as f64 * count[row] as f64 / (x[row] as f64 * y[row] as f64), limits)
}

/// Each of `numbers` times `factor`, as the nearest integer.
#[pyfunction]
pub fn rounded_products(numbers: Series, factor: f64, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
    let numbers = numbers.floats()?;
    column(numbers.len(), |row| (numbers[row] * factor).round_ties_even() as i64, limits)
}

/// Row by row, the ascending union of the lists of all `columns`.
#[pyfunction]
pub fn unite(columns: Vec<IdLists>, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
    let columns: Vec<Lists> = columns.iter().map(IdLists::unchecked).collect();
    let rows = columns.first().map_or(0, Lists::len);
    if columns.iter().any(|column| column.len() != rows) {
        return Err(InputError::new_err("the columns differ in length"));
    }
    run(limits, |job| {
        let size = |row: usize| columns.iter().map(|column| column.get(row).len()).sum();
        let join = |row: usize, cells: &mut [u32]| {
            let items = columns.iter().flat_map(|column| column.get(row));
            items.enumerate().for_each(|(position, &item)| cells[position] = item);
        };
        let joined = Lists::build(rows, size, join, job.control)?;
        normalise(joined, job.control).map(Series::from)
    })
}

/// Whether each row of two columns of ids is among `some` of those rows, which are in the same order.
#[pyfunction]
pub fn are_among(all: [Series; 2], some: [Series; 2]) -> PyResult<Series> {
    let mut rest = some[0].ids()?.iter().zip(some[1].ids()?).peekable();
    let flags = all[0].ids()?.iter().zip(all[1].ids()?).map(|row| rest.next_if_eq(&row).is_some());
    Ok(flags.collect::<Vec<bool>>().into())
}

/// Cuts `values` into lists of the given sizes.
#[pyfunction]
pub fn nest(values: Series, sizes: Vec<usize>) -> PyResult<Series> {
    if sizes.iter().sum::<usize>() != values.0.len() {
        return Err(InputError::new_err("the sizes do not add up to the number of values"));
    }
    Ok(Series::list(OffsetBuffer::from_lengths(sizes), values.0))
}
