//! Between labels, which are strings or integers of any width, and ids.

use std::hash::Hash;
use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrowPrimitiveType, BooleanArray, PrimitiveArray, StringViewArray, downcast_integer_array};
use arrow_buffer::{ArrowNativeType, Buffer};
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::DataType;
use basketry_core::data::{self, Coder, Dictionary, MAX_LINES, NONE, Sorted, Text, check_capacity, normalise};
use basketry_core::results::{Found, Ranked};
use basketry_core::sequences::Patterns;
use basketry_core::{Control, Lists, Result};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::arrow::{Cells, IdLists, PARALLEL, Pick, Series};
use crate::run::{InputError, run};

/// A column that is known to be of strings or integers.
pub struct Labels(Series);

impl TryFrom<Series> for Labels {
    type Error = PyErr;

    fn try_from(series: Series) -> PyResult<Self> {
        match series.0.data_type() {
            kind if kind.is_integer() || *kind == DataType::Utf8View => Ok(Self(series)),
            kind => Err(InputError::new_err(format!("expected strings or integers, got {kind}"))),
        }
    }
}

/// A function from a position in `strings` to its text.
///
/// A short string is inside its view, after four bytes of length, and a longer one in a buffer. The views are
/// taken as one more buffer, since a branch between the two would often be mispredicted.
fn texts_of<'a>(strings: &'a StringViewArray) -> impl Fn(usize) -> Option<Text<'a>> {
    let views = strings.views();
    let buffers: Vec<&[u8]> = strings.data_buffers().iter().chain([views.inner()]).map(Buffer::as_slice).collect();
    #[inline(always)]
    move |at| {
        if strings.is_null(at) {
            return None;
        }
        let view = ByteView::from(views[at]);
        let inline = (buffers.len() - 1, at * size_of::<u128>() + size_of::<u32>());
        let apart = (view.buffer_index as usize, view.offset as usize);
        let (buffer, start) = select_unpredictable(view.length <= MAX_INLINE_VIEW_LEN, inline, apart);
        Some(Text::at_start(&buffers[buffer][start..], view.length as usize))
    }
}

fn number_texts(strings: &StringViewArray, control: &Control) -> Result<Dictionary> {
    // Equal views are equal strings, but the view of a null can be anything.
    let (views, has_nulls) = (&strings.views()[..], strings.null_count() > 0);
    let repeats = |at: usize| !has_nulls & (views[at] == views[at - 1]);
    Dictionary::of_texts(strings.len(), texts_of(strings), repeats, control)
}

/// A column of `texts`, which came from whole strings.
pub fn series_of(texts: Vec<Text>) -> Series {
    let mut column = StringViewBuilder::with_capacity(texts.len());
    texts.iter().for_each(|text| column.append_value(str::from_utf8(text.bytes()).expect("it was a string")));
    Series(Arc::new(column.finish()))
}

fn encode_integers<T>(array: &PrimitiveArray<T>, control: &Control) -> Result<(Vec<u32>, Series)>
where
    T: ArrowPrimitiveType<Native: Hash + Ord + Into<i128>>,
{
    let Sorted { codes, keys } = match array.null_count() {
        0 => Sorted::new(array.values(), control),
        _ => Sorted::hashed(array.len(), |at| array.is_valid(at).then(|| array.value(at)), control),
    }?;
    Ok((codes, Series(Arc::new(PrimitiveArray::<T>::new(keys.into(), None)))))
}

impl Labels {
    pub fn len(&self) -> usize {
        self.0.0.len()
    }

    /// The id of each label, and the distinct labels in ascending order.
    pub fn encode(&self, control: &Control) -> Result<(Vec<u32>, Series)> {
        let array: &dyn Array = &self.0.0;
        check_capacity("items over all transactions", array.len() as u128, MAX_LINES)?;
        control.claim::<u32>(array.len())?;
        downcast_integer_array!(
            array => encode_integers(array, control),
            _ => Coder::sorted(array.len(), texts_of(array.as_string_view()), series_of, control),
        )
    }

    pub fn has_nulls(&self) -> bool {
        self.0.0.null_count() > 0
    }

    pub fn number_by_appearance(&self, control: &Control) -> Result<Dictionary> {
        check_capacity("items over all transactions", self.len() as u128, MAX_LINES)?;
        let array: &dyn Array = &self.0.0;
        downcast_integer_array!(
            array => Dictionary::of_integers(array.values(), |at| array.is_valid(at), control),
            _ => number_texts(array.as_string_view(), control),
        )
    }

    pub fn as_int64(&self) -> Option<&arrow_array::Int64Array> {
        self.0.0.as_primitive_opt()
    }

    /// Where each of these labels is in `known`, which is ascending and of the same type.
    fn positions_in(&self, known: &Labels) -> Vec<u32> {
        fn positions<K: Ord>(
            len: usize,
            key: impl Fn(usize) -> K,
            known_len: usize,
            known: impl Fn(usize) -> K,
        ) -> Vec<u32> {
            let known: Vec<K> = (0..known_len).map(known).collect();
            (0..len).map(|at| known.binary_search(&key(at)).map_or(NONE, |found| found as u32)).collect()
        }
        let (ours, theirs): (&dyn Array, &dyn Array) = (&self.0.0, &known.0.0);
        downcast_integer_array!(
            (ours, theirs) => positions(ours.len(), |at| ours.value(at), theirs.len(), |at| theirs.value(at)),
            _ => positions(ours.len(), |at| ours.as_string_view().value(at), theirs.len(), |at| theirs.as_string_view().value(at)),
        )
    }
}

/// Lists of labels, with the offsets that the core uses. A null list is empty.
pub struct LabelLists {
    offsets: Vec<usize>,
    labels: Labels,
    nulls: Vec<usize>,
}

impl<'py> FromPyObject<'_, 'py> for LabelLists {
    type Error = PyErr;

    fn extract(series: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let series: Series = series.extract()?;
        let (offsets, values) = series.list_parts()?;
        let nulls = series.0.nulls().map(|valid| (!valid.inner()).set_indices().collect());
        Ok(Self {
            offsets: bytemuck::cast_slice(&offsets).to_vec(),
            labels: values.try_into()?,
            nulls: nulls.unwrap_or_default(),
        })
    }
}

impl LabelLists {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The lists as ids, and the label of each id.
    pub fn encode(self, control: &Control) -> Result<(Lists<'static>, Series)> {
        let (mut ids, labels) = self.labels.encode(control)?;
        // Arrow lets a null list span values.
        self.nulls.iter().for_each(|&row| ids[self.offsets[row]..self.offsets[row + 1]].fill(NONE));
        Ok((Lists::new(self.offsets, ids), labels))
    }
}

/// The cell at each position, unless one is out of range.
impl Pick for &[u32] {
    type Error = ();

    fn pick<T: ArrowNativeType>(self, source: &[T]) -> std::result::Result<Vec<T>, ()> {
        let fill = |(cells, positions): (&mut [T], &[u32])| {
            let copy = |(cell, &at): (&mut T, &u32)| source.get(at as usize).map(|&value| *cell = value).ok_or(());
            cells.iter_mut().zip(positions).try_for_each(copy)
        };
        let mut cells = vec![T::default(); self.len()];
        if self.len() < PARALLEL {
            fill((&mut cells, self))?;
        } else {
            cells.par_chunks_mut(PARALLEL).zip(self.par_chunks(PARALLEL)).try_for_each(fill)?;
        }
        Ok(cells)
    }
}

/// The cell of each item that a search found.
impl Pick for &mut Found<'_> {
    type Error = basketry_core::Error;

    fn pick<T: ArrowNativeType>(self, source: &[T]) -> Result<Vec<T>> {
        self.take_items(|id| source[id as usize])
    }
}

impl Pick for &Ranked<'_> {
    type Error = basketry_core::Error;

    fn pick<T: ArrowNativeType>(self, source: &[T]) -> Result<Vec<T>> {
        self.tokens(|id| source[id as usize])
    }
}

impl Pick for &Patterns<'_> {
    type Error = basketry_core::Error;

    fn pick<T: ArrowNativeType>(self, source: &[T]) -> Result<Vec<T>> {
        self.named(|id| source[id as usize])
    }
}

#[pyfunction]
pub fn attach_labels(ids: IdLists, labels: Cells, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
    let positions = &ids.unchecked().items[..];
    let attach = || labels.picked(positions).map(|values| Series::list(ids.copy_offsets(), values));
    let lists = if positions.len() < PARALLEL { attach() } else { run(limits, |_| Ok(attach()))? };
    lists.map_err(|()| InputError::new_err(format!("an id is not among the {} items", labels.len())))
}

#[pyfunction]
pub fn are_plain(labels: Series) -> bool {
    labels.0.as_string_view_opt().is_some_and(|labels| data::are_plain(labels.iter().map(Option::unwrap_or_default)))
}

#[pyfunction]
pub fn find_ids(lists: LabelLists, labels: Series, limits: &Bound<'_, PyAny>) -> PyResult<(Series, Series)> {
    let known = Labels::try_from(labels)?;
    let (ours, theirs) = (lists.labels.0.0.data_type(), known.0.0.data_type());
    if ours != theirs {
        return Err(InputError::new_err(format!("expected items of type {theirs}, got {ours}")));
    }
    run(limits, |job| {
        let _claim = job.control.claim::<usize>(lists.len())?;
        let (mut lists, distinct) = lists.encode(job.control)?;
        let ids = Labels(distinct).positions_in(&known);
        let all_known = |list: &[u32]| list.iter().all(|&code| ids.get(code as usize) != Some(&NONE));
        let is_known: Vec<bool> = lists.par_iter().map(all_known).collect();
        lists.items.to_mut().par_iter_mut().for_each(|code| *code = ids.get(*code as usize).copied().unwrap_or(NONE));
        Ok((normalise(lists, job.control)?.into(), Series(Arc::new(BooleanArray::from(is_known)))))
    })
}
