//! Polars series in and out, through the Arrow PyCapsule interface and without copies.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi::to_ffi;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::types::{Float64Type, Int64Type, UInt32Type};
use arrow_array::{
    Array, ArrayRef, Float64Array, Int64Array, LargeListArray, RecordBatchReader, UInt32Array, make_array,
    new_empty_array,
};
use arrow_buffer::{ArrowNativeType, Buffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, Field};
use basketry_core::{Itemsets, Lists};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyType};
use rayon::prelude::*;

use crate::run::InputError;

/// Shorter columns are not worth a hand-over to the pool.
pub const PARALLEL: usize = 1 << 17;

/// A `polars.Series`, as an argument or a return value.
#[derive(Clone)]
pub struct Series(pub ArrayRef);

fn arrow_error(error: ArrowError) -> PyErr {
    InputError::new_err(format!("the column could not be passed through Arrow: {error}"))
}

impl<'py> FromPyObject<'_, 'py> for Series {
    type Error = PyErr;

    fn extract(series: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let frame = series.call_method0("rechunk")?.call_method0("to_frame")?;
        let capsule = frame.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast::<FFI_ArrowArrayStream>();
        // SAFETY: a capsule of this name holds a stream, which is moved out and marked as released.
        let mut reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr()) }.map_err(arrow_error)?;
        let empty = new_empty_array(reader.schema().field(0).data_type());
        let batch = reader.next().transpose().map_err(arrow_error)?;
        Ok(Self(batch.map_or(empty, |batch| batch.column(0).clone())))
    }
}

#[pyclass(frozen)]
struct Exported(ArrayRef);

#[pymethods]
impl Exported {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The interface lets a producer ignore the request.
        drop(requested_schema);
        let (array, schema) = to_ffi(&self.0.to_data()).map_err(arrow_error)?;
        Ok((
            PyCapsule::new_with_value(py, schema, c"arrow_schema")?,
            PyCapsule::new_with_value(py, array, c"arrow_array")?,
        ))
    }
}

impl<'py> IntoPyObject<'py> for Series {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        static SERIES: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        SERIES.import(py, "polars", "Series")?.call1((Exported(self.0),))
    }
}

impl From<Vec<u32>> for Series {
    fn from(ids: Vec<u32>) -> Self {
        Self(Arc::new(UInt32Array::from(ids)))
    }
}

impl From<Vec<u64>> for Series {
    /// Counts are below 2^63, and Int64 in Python.
    fn from(counts: Vec<u64>) -> Self {
        Self(Arc::new(Int64Array::from(bytemuck::cast_vec::<u64, i64>(counts))))
    }
}

impl From<Vec<i64>> for Series {
    fn from(integers: Vec<i64>) -> Self {
        Self(Arc::new(Int64Array::from(integers)))
    }
}

impl From<Vec<f64>> for Series {
    fn from(values: Vec<f64>) -> Self {
        Self(Arc::new(Float64Array::from(values)))
    }
}

impl From<Vec<bool>> for Series {
    fn from(flags: Vec<bool>) -> Self {
        Self(Arc::new(arrow_array::BooleanArray::from(flags)))
    }
}

impl<T> FromIterator<T> for Series
where
    Self: From<Vec<T>>,
{
    fn from_iter<I: IntoIterator<Item = T>>(cells: I) -> Self {
        Vec::from_iter(cells).into()
    }
}

impl From<Lists<'_>> for Series {
    fn from(lists: Lists) -> Self {
        Self::list(core_offsets(lists.offsets.into_owned()), Self::from(lists.items.into_owned()).0)
    }
}

/// Offsets that the core made, for Arrow.
pub fn core_offsets(offsets: Vec<usize>) -> OffsetBuffer<i64> {
    // SAFETY: they ascend from zero; checking them would cost a pass.
    unsafe { OffsetBuffer::new_unchecked(bytemuck::cast_vec::<usize, i64>(offsets).into()) }
}

fn mistyped(expected: &str, array: &dyn Array) -> PyErr {
    let nulls = array.null_count();
    InputError::new_err(format!("expected {expected}, got {} with {nulls} nulls", array.data_type()))
}

impl Series {
    pub fn list(offsets: OffsetBuffer<i64>, values: ArrayRef) -> Self {
        let field = Arc::new(Field::new_list_field(values.data_type().clone(), true));
        Self(Arc::new(LargeListArray::new(field, offsets, values, None)))
    }

    /// The offsets of a list column, starting at zero, and the values that they span.
    pub fn list_parts(&self) -> PyResult<(OffsetBuffer<i64>, Series)> {
        let lists = self.0.as_list_opt::<i64>().ok_or_else(|| mistyped("lists", &self.0))?;
        let offsets = lists.offsets();
        let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
        let rebased = if first == 0 { offsets.clone() } else { OffsetBuffer::from_lengths(offsets.lengths()) };
        Ok((rebased, Self(lists.values().slice(first as usize, (last - first) as usize))))
    }

    pub fn ids(&self) -> PyResult<&[u32]> {
        let ids = self.0.as_primitive_opt::<UInt32Type>().filter(|ids| ids.null_count() == 0);
        Ok(ids.ok_or_else(|| mistyped("UInt32 ids without nulls", &self.0))?.values())
    }

    pub fn counts(&self) -> PyResult<&[u64]> {
        let counts = self.0.as_primitive_opt::<Int64Type>().filter(|counts| counts.null_count() == 0);
        Ok(bytemuck::cast_slice(counts.ok_or_else(|| mistyped("Int64 counts without nulls", &self.0))?.values()))
    }

    pub fn integers(&self) -> PyResult<&[i64]> {
        self.counts().map(bytemuck::cast_slice)
    }

    pub fn flags(&self) -> PyResult<Vec<bool>> {
        let flags = self.0.as_boolean_opt().filter(|flags| flags.null_count() == 0);
        Ok(flags.ok_or_else(|| mistyped("Booleans without nulls", &self.0))?.values().iter().collect())
    }

    pub fn floats(&self) -> PyResult<&[f64]> {
        let floats = self.0.as_primitive_opt::<Float64Type>().filter(|floats| floats.null_count() == 0);
        Ok(floats.ok_or_else(|| mistyped("Float64 numbers without nulls", &self.0))?.values())
    }
}

/// A way to copy cells from a column, whatever their width.
pub trait Pick {
    type Error;

    fn pick<T: ArrowNativeType>(self, cells: &[T]) -> Result<Vec<T>, Self::Error>;
}

/// A column without nulls whose values are cells of one width: numbers, or views of strings.
pub struct Cells(ArrayData);

impl<'py> FromPyObject<'_, 'py> for Cells {
    type Error = PyErr;

    fn extract(series: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let Series(array) = series.extract()?;
        let is_plain = matches!(array.data_type().primitive_width(), Some(1 | 2 | 4 | 8));
        if array.null_count() > 0 || !(is_plain || array.as_string_view_opt().is_some()) {
            return Err(mistyped("numbers or strings without nulls", &array));
        }
        Ok(Self(array.to_data()))
    }
}

impl Cells {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn check_len(&self, items: usize) -> PyResult<()> {
        if self.len() == items { Ok(()) } else { Err(InputError::new_err("expected a label for each item")) }
    }

    /// The cells that `picker` copies. Strings share their bytes with this column.
    pub fn picked<P: Pick>(&self, picker: P) -> Result<ArrayRef, P::Error> {
        match self.0.data_type().primitive_width() {
            Some(1) => self.picked_as::<u8, P>(picker),
            Some(2) => self.picked_as::<u16, P>(picker),
            Some(4) => self.picked_as::<u32, P>(picker),
            Some(8) => self.picked_as::<u64, P>(picker),
            _ => self.picked_as::<u128, P>(picker),
        }
    }

    fn picked_as<T: ArrowNativeType, P: Pick>(&self, picker: P) -> Result<ArrayRef, P::Error> {
        let cells = picker.pick(&self.0.buffer::<T>(0)[..self.len()])?;
        let (builder, mut buffers) =
            (ArrayData::builder(self.0.data_type().clone()).len(cells.len()), self.0.buffers().to_vec());
        buffers[0] = Buffer::from_vec(cells);
        // SAFETY: each cell is a copy of a valid cell of the same type, and views keep their buffers.
        Ok(make_array(unsafe { builder.buffers(buffers).build_unchecked() }))
    }
}

/// A `List(UInt32)` series without nulls.
pub struct IdLists {
    offsets: OffsetBuffer<i64>,
    ids: Series,
}

impl<'py> FromPyObject<'_, 'py> for IdLists {
    type Error = PyErr;

    fn extract(series: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Self::new(&series.extract()?)
    }
}

impl IdLists {
    pub fn new(series: &Series) -> PyResult<Self> {
        let (offsets, ids) = series.list_parts()?;
        ids.ids()?;
        if series.0.null_count() > 0 {
            Err(mistyped("lists without nulls", &series.0))
        } else {
            Ok(Self { offsets, ids })
        }
    }

    /// A copy, because an imported buffer keeps its whole array alive, and the ids with it.
    pub fn copy_offsets(&self) -> OffsetBuffer<i64> {
        let offsets: &[usize] = bytemuck::cast_slice(&self.offsets);
        core_offsets(if self.ids.0.len() < PARALLEL { offsets.to_vec() } else { offsets.par_iter().copied().collect() })
    }

    pub fn unchecked(&self) -> Lists<'_> {
        let items = self.ids.ids().expect("the type was checked on the way in");
        Lists { offsets: Cow::Borrowed(bytemuck::cast_slice(&self.offsets)), items: Cow::Borrowed(items) }
    }

    /// The lists, if every id is below `items`.
    pub fn below(&self, items: usize) -> PyResult<Lists<'_>> {
        let lists = self.unchecked();
        check_ids(&lists.items, items).map(|()| lists)
    }

    pub fn with_counts<'a>(&'a self, counts: &'a Series, items: usize) -> PyResult<Itemsets<'a>> {
        let (lists, counts) = (self.below(items)?, counts.counts()?);
        if lists.len() != counts.len() {
            return Err(InputError::new_err(format!("got {} counts for {} itemsets", counts.len(), lists.len())));
        }
        Ok(Itemsets { lists, counts: Cow::Borrowed(counts) })
    }
}

pub fn check_ids(ids: &[u32], items: usize) -> PyResult<()> {
    match ids.iter().copied().reduce(u32::max) {
        Some(id) if id as usize >= items => Err(InputError::new_err(format!("there is no item with id {id}"))),
        _ => Ok(()),
    }
}
