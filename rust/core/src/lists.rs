//! Lists of item ids, laid out as Arrow lays them out so that they cross to Polars uncopied.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::{Claim, Control, Price, Result, ResultSize};

/// The lists that one thread writes at a time.
const BLOCK: usize = 1 << 13;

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

    /// The same lists, known to be borrowed, so that a hot loop does not ask again at each access.
    #[inline]
    pub(crate) fn borrowed(&self) -> Lists<'_> {
        Lists { offsets: Cow::Borrowed(&self.offsets), items: Cow::Borrowed(&self.items) }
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

    /// `len` lists, made in parallel. List `i` has `size(i)` cells, which `write(i, cells)` fills.
    pub fn build(
        len: usize,
        size: impl Fn(usize) -> usize + Sync,
        write: impl Fn(usize, &mut [u32]) + Sync,
        control: &Control,
    ) -> Result<Self> {
        let mut claim = control.empty_claim();
        let mut offsets: Vec<usize> = claim.zeroed(len + 1)?;
        // Until its list is written, an offset holds that list's size.
        let measure = |(block, sizes): (usize, &mut [usize])| {
            sizes.iter_mut().zip(block * BLOCK..).for_each(|(cell, list)| *cell = size(list));
            control.check().map(|()| sizes.iter().sum())
        };
        let lengths: Vec<usize> = offsets[1..].par_chunks_mut(BLOCK).enumerate().map(measure).collect::<Result<_>>()?;
        let starts = offsets_of(lengths.iter().copied());
        let mut items = claim.zeroed(starts[lengths.len()])?;
        let blocks = offsets[1..].par_chunks_mut(BLOCK).zip(split_into(&mut items, lengths)).enumerate();
        blocks.try_for_each(|(block, (ends, cells))| {
            let mut filled = 0;
            for (end, list) in ends.iter_mut().zip(block * BLOCK..) {
                write(list, &mut cells[filled..filled + *end]);
                filled += *end;
                *end = starts[block] + filled;
            }
            control.check()
        })?;
        Ok(Self::new(offsets, items))
    }

    /// `list(0)` to `list(len - 1)`, if they fit the budget at `bytes` for each cell. Each is made twice, so that
    /// a refusal comes before the memory is taken.
    pub(crate) fn build_affordable(
        len: usize,
        list: impl Fn(usize) -> Result<Vec<u32>> + Sync,
        bytes: f64,
        control: &Control,
    ) -> Result<Self> {
        let sizes: Vec<usize> = (0..len).into_par_iter().map(|place| Ok(list(place)?.len())).collect::<Result<_>>()?;
        ResultSize::new(Price::per_row(bytes), control).require(sizes.iter().sum::<usize>() as f64, 0.0)?;
        // This fails only if the run was stopped, which `build` reports.
        let write = |place: usize, cells: &mut [u32]| {
            if let Ok(list) = list(place) {
                cells.copy_from_slice(&list);
            }
        };
        Self::build(len, |place| sizes[place], write, control)
    }

    /// The lists of all `parts`, in order.
    pub(crate) fn concat<'p, 'q: 'p>(parts: impl Iterator<Item = &'p Lists<'q>>, claim: &mut Claim) -> Result<Self> {
        let parts: Vec<&Lists> = parts.filter(|part| !part.is_empty()).collect();
        let lengths = || parts.iter().map(|part| part.len());
        let starts = offsets_of(parts.iter().map(|part| part.items.len()));
        let mut offsets: Vec<usize> = claim.zeroed(lengths().sum::<usize>() + 1)?;
        (split_into(&mut offsets[1..], lengths()), &parts, starts).into_par_iter().for_each(|(ends, part, start)| {
            let ends = ends.par_iter_mut().zip(&part.offsets[1..]).with_min_len(BLOCK);
            ends.for_each(|(end, offset)| *end = start + offset);
        });
        Ok(Self::new(offsets, concat_slices(parts.iter().map(|part| &part.items[..]), claim)?))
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
        Ok(Self { lists, counts: concat_slices(parts.iter().map(|part| &part.counts[..]), claim)?.into() })
    }
}

/// The values of all `slices` in order, copied in parallel.
pub(crate) fn concat_slices<'s, T>(slices: impl Iterator<Item = &'s [T]>, claim: &mut Claim) -> Result<Vec<T>>
where
    T: Copy + Default + Send + Sync + 's,
{
    let pieces: Vec<&[T]> = slices.flat_map(|slice| slice.chunks(8 * BLOCK)).collect();
    let lengths = || pieces.iter().map(|piece| piece.len());
    let mut all = claim.zeroed(lengths().sum())?;
    (split_into(&mut all, lengths()), &pieces).into_par_iter().for_each(|(copy, piece)| copy.copy_from_slice(piece));
    Ok(all)
}

/// Where consecutive pieces of these lengths start, and then where the last one ends.
pub(crate) fn offsets_of(lengths: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let ends = lengths.into_iter().scan(0, |end, len| {
        *end += len;
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}

/// Cuts `slice` into consecutive pieces of the given lengths, for threads to fill.
pub(crate) fn split_into<T>(mut slice: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.into_iter().map(|len| slice.split_off_mut(..len).expect("the lengths fit the slice")).collect()
}

/// `0..len` in consecutive ranges of `step`, the last of which may be shorter.
pub(crate) fn blocks(len: usize, step: usize) -> impl IndexedParallelIterator<Item = std::ops::Range<usize>> {
    (0..len.div_ceil(step)).into_par_iter().map(move |block| block * step..len.min((block + 1) * step))
}

/// The places below `len` at which a run starts, and then `len`: the offsets of those runs.
pub(crate) fn offsets_where(len: usize, is_start: impl Fn(usize) -> bool + Sync) -> Vec<usize> {
    let starts = |block: std::ops::Range<usize>| block.filter(|&place| is_start(place));
    let lengths: Vec<usize> = blocks(len, BLOCK).map(|block| starts(block).count()).collect();
    let mut offsets = vec![0; lengths.iter().sum::<usize>() + 1];
    offsets[lengths.iter().sum::<usize>()] = len;
    blocks(len, BLOCK).zip(split_into(&mut offsets, lengths)).for_each(|(block, offsets)| {
        offsets.iter_mut().zip(starts(block)).for_each(|(offset, start)| *offset = start);
    });
    offsets
}

/// Steps `chosen`, ascending indices below `len`, to the next such choice. False after the last.
pub(crate) fn next_combination(chosen: &mut [usize], len: usize) -> bool {
    let slack = len - chosen.len();
    let Some(moved) = (0..chosen.len()).rfind(|&position| chosen[position] < position + slack) else { return false };
    let first = chosen[moved] + 1;
    chosen[moved..].iter_mut().zip(first..).for_each(|(index, next)| *index = next);
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn building_and_joining_agree_with_pushing() {
        let (mut rng, control) = (fastrand::Rng::with_seed(10), Control::unlimited());
        let mut random = |len: usize| Vec::from_iter((0..len).map(|_| vec![rng.u32(..); rng.usize(..9)]));
        let parts = [0, 3, 0, 3 * BLOCK + 1, 1].map(&mut random);
        let build = |lists: &Vec<Vec<u32>>| {
            let write = |list: usize, cells: &mut [u32]| cells.copy_from_slice(&lists[list]);
            Lists::build(lists.len(), |list| lists[list].len(), write, &control).unwrap()
        };
        let joined = Lists::concat(parts.each_ref().map(build).iter(), &mut control.empty_claim());
        assert_eq!(joined, Ok(parts.iter().flatten().collect()));
    }
}
