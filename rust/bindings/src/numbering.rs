//! Numbering the distinct rows of some key columns.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, UInt32Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use basketry_core::data::{Dictionary, NONE};
use basketry_core::{Control, Result};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::arrow::Series;
use crate::labels::Labels;
use crate::run::{InputError, run};

/// One or more columns of one length.
pub struct Keys(Vec<Labels>);

impl<'py> FromPyObject<'_, 'py> for Keys {
    type Error = PyErr;

    fn extract(columns: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let keys: Vec<Labels> =
            columns.extract::<Vec<Series>>()?.into_iter().map(Labels::try_from).collect::<PyResult<_>>()?;
        if keys.is_empty() || keys.iter().any(|key| key.len() != keys[0].len()) {
            return Err(InputError::new_err("expected one or more key columns of one length"));
        }
        Ok(Self(keys))
    }
}

impl Keys {
    /// The rows' numbers, in order of first appearance. A row with a null has none.
    fn numbered(&self, control: &Control) -> Result<Dictionary> {
        // Times, which are costly to number, are nearly always the second of two keys.
        if let [first, second] = &self.0[..]
            && let Some(integers) = second.as_int64()
        {
            let first = first.number_by_appearance(control)?;
            let ordered = first.paired_with_ordered(integers.values(), |at| integers.is_valid(at), control)?;
            return ordered.map_or_else(|| first.paired_with(&second.number_by_appearance(control)?, control), Ok);
        }
        let columns = self.0.par_iter().map(|key| key.number_by_appearance(control));
        columns.try_reduce_with(|first, second| first.paired_with(&second, control)).expect("there is a key")
    }
}

/// The number of each row, and the first row with each number.
#[pyfunction]
pub fn number_rows(keys: Keys, limits: &Bound<'_, PyAny>) -> PyResult<(Series, Series)> {
    run(limits, |job| {
        let rows = keys.numbered(job.control)?;
        Ok((with_nulls(rows.codes, keys.0.iter().any(Labels::has_nulls)), rows.examples.into()))
    })
}

/// For each column of text by itself, the number of each row, and the text with each number.
#[pyfunction]
pub fn number_texts(columns: Vec<Series>, limits: &Bound<'_, PyAny>) -> PyResult<Vec<(Series, Vec<String>)>> {
    if columns.iter().any(|column| column.0.as_string_view_opt().is_none()) {
        return Err(InputError::new_err("expected columns of text"));
    }
    let labels: Vec<Labels> = columns.iter().cloned().map(Labels::try_from).collect::<PyResult<_>>()?;
    run(limits, |job| {
        let number = |(labels, column): (&Labels, &Series)| {
            let (rows, cells) = (labels.number_by_appearance(job.control)?, column.0.as_string_view());
            let texts = rows.examples.iter().map(|&row| cells.value(row as usize).to_owned()).collect();
            Ok((with_nulls(rows.codes, labels.has_nulls()), texts))
        };
        labels.par_iter().zip(&columns).map(number).collect()
    })
}

fn with_nulls(codes: Vec<u32>, has_nulls: bool) -> Series {
    let is_valid = has_nulls.then(|| BooleanBuffer::collect_bool(codes.len(), |at| codes[at] != NONE));
    Series(Arc::new(UInt32Array::new(codes.into(), is_valid.map(NullBuffer::new))))
}

/// The first of each distinct row, in ascending order, and how often it occurs.
#[pyfunction]
pub fn count_rows(keys: Keys, limits: &Bound<'_, PyAny>) -> PyResult<(Series, Series)> {
    run(limits, |job| {
        let rows = keys.numbered(job.control)?;
        let counts = rows.counts();
        Ok((rows.examples.into(), counts.into()))
    })
}

/// The number of each position's run, given where runs start. The first position starts one.
#[pyfunction]
pub fn run_numbers(starts: Series) -> PyResult<Series> {
    let starts = starts.0.as_boolean_opt().ok_or_else(|| InputError::new_err("expected Booleans"))?.values();
    let (mut numbers, mut run) = (vec![0; starts.len()], NONE);
    for (numbers, word) in numbers.chunks_mut(64).zip(starts.bit_chunks().iter_padded()) {
        for (bit, number) in numbers.iter_mut().enumerate() {
            run = run.wrapping_add((word >> bit) as u32 & 1);
            *number = run;
        }
    }
    Ok(numbers.into())
}
