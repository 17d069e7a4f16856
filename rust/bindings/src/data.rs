//! The native half of `Transactions`.

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use basketry_core::Lists;
use basketry_core::counting::Counter;
use basketry_core::data::{NONE, Transactions};
use pyo3::prelude::*;

use crate::arrow::{IdLists, Series, check_ids, core_offsets};
use crate::labels::{LabelLists, Labels};
use crate::run::{InputError, run};

#[pyclass(frozen, module = "basketry._core")]
pub struct Data(pub Transactions);

fn frequencies_of(frequencies: Option<Series>, rows: usize) -> PyResult<Vec<u64>> {
    let Some(frequencies) = frequencies else { return Ok(Vec::new()) };
    let frequencies = frequencies.counts()?;
    if frequencies.len() != rows || frequencies.iter().any(|&frequency| frequency as i64 <= 0) {
        return Err(InputError::new_err(format!("expected {rows} positive frequencies")));
    }
    Ok(frequencies.to_vec())
}

/// A UInt32 column of numbers below `len`, with [`NONE`] for its nulls.
pub fn optional_ids(series: &Series, len: usize) -> PyResult<std::borrow::Cow<'_, [u32]>> {
    if series.0.null_count() == 0 {
        return check_ids(series.ids()?, len).and(series.ids()).map(Into::into);
    }
    let ids = series.0.as_primitive_opt::<UInt32Type>().ok_or_else(|| InputError::new_err("expected UInt32 ids"))?;
    check_ids(ids.iter().flatten().max().as_slice(), len)?;
    Ok(ids.iter().map(|id| id.unwrap_or(NONE)).collect())
}

impl Data {
    /// A number for each row, below the number of rows or null; empty if there is no such column.
    pub fn numbers_by_row<'s>(&self, numbers: Option<&'s Series>) -> PyResult<std::borrow::Cow<'s, [u32]>> {
        let (Some(numbers), rows) = (numbers, self.0.rows().len()) else { return Ok(Vec::new().into()) };
        if numbers.0.len() != rows {
            return Err(InputError::new_err(format!("got {} numbers for {rows} rows", numbers.0.len())));
        }
        optional_ids(numbers, rows)
    }
}

#[pymethods]
impl Data {
    #[staticmethod]
    fn from_baskets(
        baskets: LabelLists,
        frequencies: Option<Series>,
        limits: &Bound<'_, PyAny>,
    ) -> PyResult<(Self, Series)> {
        let frequencies = frequencies_of(frequencies, baskets.len())?;
        run(limits, |job| {
            let (rows, labels) = baskets.encode(job.control)?;
            Ok((Self(Transactions::new(rows, labels.0.len(), frequencies, job.control)?), labels))
        })
    }

    #[staticmethod]
    fn from_lines(
        row_of: Series,
        items: Series,
        rows: usize,
        frequencies: Option<Series>,
        limits: &Bound<'_, PyAny>,
    ) -> PyResult<(Self, Series)> {
        let (row_of, items) = (optional_ids(&row_of, rows)?, Labels::try_from(items)?);
        if row_of.len() != items.len() {
            return Err(InputError::new_err(format!("got {} rows for {} items", row_of.len(), items.len())));
        }
        let frequencies = frequencies_of(frequencies, rows)?;
        run(limits, |job| {
            let (ids, labels) = items.encode(job.control)?;
            let rows = Transactions::group_lines(&row_of, ids, rows, job.control)?;
            Ok((Self(Transactions::new(rows, labels.0.len(), frequencies, job.control)?), labels))
        })
    }

    #[staticmethod]
    fn from_columns(
        columns: Vec<(Series, usize)>,
        ids: Series,
        items: usize,
        frequencies: Option<Series>,
        limits: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let (ids, rows) = (optional_ids(&ids, items)?, columns.first().map_or(0, |(places, _)| places.0.len()));
        let (mut parts, mut rest) = (Vec::new(), &ids[..]);
        for (places, size) in &columns {
            let Some((own, later)) = rest.split_at_checked(*size).filter(|_| places.0.len() == rows) else {
                return Err(InputError::new_err("expected columns of one length, and an id for each of their values"));
            };
            parts.push((optional_ids(places, *size)?, own));
            rest = later;
        }
        let frequencies = frequencies_of(frequencies, rows)?;
        let write = |row: usize, cells: &mut [u32]| {
            for (cell, (places, own)) in cells.iter_mut().zip(&parts) {
                *cell = own.get(places[row] as usize).copied().unwrap_or(NONE);
            }
        };
        run(limits, |job| {
            let rows = Lists::build(rows, |_| parts.len(), write, job.control)?;
            Transactions::new(rows, items, frequencies, job.control).map(Self)
        })
    }

    #[staticmethod]
    fn from_ids(rows: IdLists, items: usize, frequencies: Option<Series>, limits: &Bound<'_, PyAny>) -> PyResult<Self> {
        let rows = rows.below(items)?;
        let frequencies = frequencies_of(frequencies, rows.len())?;
        run(limits, |job| Transactions::new(rows, items, frequencies, job.control).map(Self))
    }

    #[getter]
    fn total(&self) -> u64 {
        self.0.total()
    }

    fn __len__(&self) -> usize {
        self.0.rows().len()
    }

    fn item_counts(&self) -> Series {
        self.0.item_counts().to_vec().into()
    }

    fn sizes(&self) -> Series {
        self.0.rows().iter().map(|row| row.len() as u32).collect()
    }

    fn longest(&self, n: usize) -> (Series, Series) {
        let rows = self.0.longest(n);
        let sizes: Vec<u64> = rows.iter().map(|&row| self.0.rows().get(row as usize).len() as u64).collect();
        (rows.into(), sizes.into())
    }

    fn slice(&self, start: usize, len: usize) -> (Series, Series) {
        let rows = start..self.0.rows().len().min(start.saturating_add(len));
        let lists: Lists = rows.clone().map(|row| self.0.rows().get(row)).collect();
        (lists.into(), rows.map(|row| self.0.frequency(row)).collect())
    }

    fn count(&self, itemsets: IdLists, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
        let itemsets = itemsets.below(self.0.item_counts().len())?;
        run(limits, |job| self.0.count(&itemsets, job.control).map(Series::from))
    }

    fn matching(&self, itemset: Vec<u32>, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
        run(limits, |job| self.0.matching(&itemset, job.control).map(Series::from))
    }

    fn select(&self, rows: Series, limits: &Bound<'_, PyAny>) -> PyResult<Self> {
        let rows = rows.ids()?;
        check_ids(rows, self.0.rows().len())?;
        run(limits, |job| self.0.select(rows, &[], job.control).map(Self))
    }

    fn project(&self, rows: Series, excluded: Series, limits: &Bound<'_, PyAny>) -> PyResult<(Series, Series)> {
        let (rows, excluded) = (rows.ids()?, excluded.ids()?);
        check_ids(rows, self.0.rows().len())?;
        check_ids(excluded, self.0.item_counts().len())?;
        run(limits, |job| {
            let frequencies: Vec<u64> = rows.iter().map(|&row| self.0.frequency(row as usize)).collect();
            Ok((self.0.project(rows, excluded, job.control)?.into(), frequencies.into()))
        })
    }

    fn split(
        &self,
        share: f64,
        seed: u64,
        customers: Option<Series>,
        limits: &Bound<'_, PyAny>,
    ) -> PyResult<[(Self, Series); 2]> {
        if !(0.0..=1.0).contains(&share) {
            return Err(InputError::new_err(format!("expected a share from 0 to 1, got {share}")));
        }
        let customers = self.numbers_by_row(customers.as_ref())?;
        let parts = run(limits, |job| self.0.split(share, seed, &customers, job.control))?;
        Ok(parts.map(|(data, rows)| (Self(data), rows.into())))
    }

    fn held_out(&self, share: f64, keys: Series, stays_whole: Series, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
        let (keys, stays_whole) = (keys.counts()?, stays_whole.flags()?);
        if !(0.0..=1.0).contains(&share) || [keys.len(), stays_whole.len()] != [self.0.rows().len(); 2] {
            return Err(InputError::new_err("expected a share from 0 to 1, and a key and a flag for each row"));
        }
        run(limits, |job| self.0.held_out(share, keys, &stays_whole, job.control).map(Series::from))
    }

    fn sum_lines(&self, row_of: Series, ids: Series, values: Series, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
        let row_of = optional_ids(&row_of, self.0.rows().len())?;
        let ids = optional_ids(&ids, self.0.item_counts().len())?;
        if row_of.len() != ids.len() || ids.len() != values.0.len() {
            return Err(InputError::new_err("expected a row, an id and a value for each line"));
        }
        let nested = |offsets, sums: Series| Series::list(core_offsets(offsets), sums.0);
        if let Ok(values) = values.integers() {
            let (offsets, sums) =
                run(limits, |job| self.0.sum_lines(&row_of, &ids, values, i64::checked_add, job.control))?;
            return Ok(nested(offsets, sums.into()));
        }
        let values = values.floats()?;
        let (offsets, sums) =
            run(limits, |job| self.0.sum_lines(&row_of, &ids, values, |a, b| Some(a + b), job.control))?;
        Ok(nested(offsets, sums.into()))
    }

    fn relabel(&self, new_ids: Series, items: usize, limits: &Bound<'_, PyAny>) -> PyResult<Self> {
        let new_ids = optional_ids(&new_ids, items)?;
        if new_ids.len() != self.0.item_counts().len() {
            return Err(InputError::new_err("expected a new id, or a null, for every item"));
        }
        run(limits, |job| self.0.relabel(&new_ids, items, job.control).map(Self))
    }
}
