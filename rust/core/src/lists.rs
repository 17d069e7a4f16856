//! Lists of item ids, laid out as Arrow lays them out so that they cross to Polars uncopied.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::{Claim, Result};

/// List `i` is `items[offsets[i]..offsets[i + 1]]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Lists<'a> {
    pub offsets: Cow<'a, [usize]>,
    pub items: Cow<'a, [u32]>,
}

impl Lists<'_> {
    pub fn new(offsets: Vec<usize>, items: Vec<u32>) -> Self {
        Self { offsets: offsets.into(), items: items.into() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u32] {
        &self.items[self.offsets[index]..self.offsets[index + 1]]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> + Clone {
        self.offsets.windows(2).map(|ends| &self.items[ends[0]..ends[1]])
    }

    pub fn par_iter(&self) -> impl IndexedParallelIterator<Item = &[u32]> {
        self.offsets.par_windows(2).map(|ends| &self.items[ends[0]..ends[1]])
    }

    #[inline]
    pub fn push(&mut self, list: impl IntoIterator<Item = u32>) {
        self.items.to_mut().extend(list);
        self.offsets.to_mut().push(self.items.len());
    }

    /// Makes room, within the budget, to push one list of `len` items.
    #[inline]
    pub(crate) fn reserve(&mut self, len: usize, claim: &mut Claim) -> Result<()> {
        claim.reserve(self.offsets.to_mut(), 1)?;
        claim.reserve(self.items.to_mut(), len)
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.offsets) + size_of_val(&*self.items)
    }

    /// The lists of all `parts`, in order.
    pub(crate) fn concat<'p, 'q: 'p>(
        parts: impl Iterator<Item = &'p Lists<'q>> + Clone,
        claim: &mut Claim,
    ) -> Result<Self> {
        let (mut offsets, mut items) = (vec![0], Vec::new());
        claim.reserve(&mut offsets, parts.clone().map(Lists::len).sum())?;
        claim.reserve(&mut items, parts.clone().map(|part| part.items.len()).sum())?;
        for part in parts {
            offsets.extend(part.offsets[1..].iter().map(|end| items.len() + end));
            items.extend_from_slice(&part.items);
        }
        Ok(Self::new(offsets, items))
    }
}

impl Default for Lists<'_> {
    fn default() -> Self {
        Self::new(vec![0], Vec::new())
    }
}

impl<L: AsRef<[u32]>> FromIterator<L> for Lists<'_> {
    fn from_iter<I: IntoIterator<Item = L>>(lists: I) -> Self {
        let mut all = Self::default();
        lists.into_iter().for_each(|list| all.push(list.as_ref().iter().copied()));
        all
    }
}

/// Itemsets, each in ascending order, and their counts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Itemsets<'a> {
    pub lists: Lists<'a>,
    pub counts: Cow<'a, [u64]>,
}

impl Itemsets<'_> {
    pub(crate) fn keep_frequent(lists: &Lists, counts: &[u64], min_count: u64) -> Self {
        let frequent = || lists.iter().zip(counts).filter(|(_, count)| **count >= min_count);
        Self {
            lists: frequent().map(|(list, _)| list).collect(),
            counts: frequent().map(|(_, &count)| count).collect(),
        }
    }

    pub(crate) fn concat(parts: &[Itemsets], claim: &mut Claim) -> Result<Self> {
        let lists = Lists::concat(parts.iter().map(|part| &part.lists), claim)?;
        claim.add::<u64>(lists.len())?;
        Ok(Self { lists, counts: parts.iter().flat_map(|part| part.counts.iter().copied()).collect() })
    }
}

/// Cuts `slice` into consecutive pieces of the given lengths, for threads to fill.
pub(crate) fn carve<T>(mut slice: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.into_iter().map(|len| slice.split_off_mut(..len).expect("the lengths fit the slice")).collect()
}

/// `0..len` in consecutive ranges of `step`, the last of which may be shorter.
pub(crate) fn blocks(len: usize, step: usize) -> impl IndexedParallelIterator<Item = std::ops::Range<usize>> {
    (0..len.div_ceil(step)).into_par_iter().map(move |block| block * step..len.min((block + 1) * step))
}

/// Steps `chosen`, ascending indices below `len`, to the next such choice. False after the last.
pub(crate) fn next_combination(chosen: &mut [usize], len: usize) -> bool {
    let slack = len - chosen.len();
    let Some(moved) = (0..chosen.len()).rfind(|&position| chosen[position] < position + slack) else { return false };
    let first = chosen[moved] + 1;
    chosen[moved..].iter_mut().zip(first..).for_each(|(index, next)| *index = next);
    true
}
