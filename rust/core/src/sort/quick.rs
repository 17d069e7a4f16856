//! A parallel sort that can be stopped part way, which rayon's cannot.

use std::cmp::Ordering;

use rayon::prelude::*;

use crate::{Control, Result};

/// Slices up to this length take a few milliseconds, and go to the standard sort.
const LEAF: usize = 1 << 15;
/// The values that one thread partitions at a time.
const CHUNK: usize = 4 * LEAF;
const SAMPLES: usize = 127;

/// Quicksort around the median of a sample. Unstable.
pub(crate) fn sort_by<T, F>(values: &mut [T], compare: &F, control: &Control) -> Result<()>
where
    T: Copy + Send + Sync,
    F: Fn(&T, &T) -> Ordering + Sync,
{
    control.check()?;
    if values.len() <= LEAF {
        values.sort_unstable_by(compare);
        return Ok(());
    }
    let mut sample: Vec<T> = values.iter().step_by(values.len() / SAMPLES).copied().collect();
    let pivot = *sample.select_nth_unstable_by(SAMPLES / 2, compare).1;
    let less = partition(values, |value| compare(value, &pivot).is_lt(), control)?;
    let (low, mut high) = values.split_at_mut(less);
    if low.len() < high.len() / 8 {
        // Such a lopsided split means many copies of the pivot, which need no more sorting.
        let equal = partition(high, |value| compare(value, &pivot).is_le(), control)?;
        high = &mut high[equal..];
    }
    let (low, high) = rayon::join(|| sort_by(low, compare, control), || sort_by(high, compare, control));
    low.and(high)
}

/// Moves the values that go `first` to the front, and returns their number.
///
/// Each chunk is partitioned alone. That tells where the boundary is, and leaves in each chunk at most
/// one run on the wrong side of it. The runs on its two sides are equally long in all, and change places.
fn partition<T: Copy + Send>(values: &mut [T], first: impl Fn(&T) -> bool + Sync, control: &Control) -> Result<usize> {
    let split = |chunk: &mut [T]| control.check().map(|()| partition_chunk(chunk, &first));
    let firsts: Vec<usize> = values.par_chunks_mut(CHUNK).map(split).collect::<Result<_>>()?;
    let boundary: usize = firsts.iter().sum();

    let (mut too_early, mut too_late) = (Vec::new(), Vec::new());
    for (index, (chunk, firsts)) in values.chunks_mut(CHUNK).zip(firsts).enumerate() {
        let before_boundary = boundary.saturating_sub(index * CHUNK).min(chunk.len());
        match firsts.cmp(&before_boundary) {
            Ordering::Less => too_early.push(&mut chunk[firsts..before_boundary]),
            Ordering::Greater => too_late.push(&mut chunk[before_boundary..firsts]),
            Ordering::Equal => {}
        }
    }
    let mut swaps = Vec::new();
    while let (Some(early), Some(late)) = (too_early.pop(), too_late.pop()) {
        let len = early.len().min(late.len());
        let ((early, early_rest), (late, late_rest)) = (early.split_at_mut(len), late.split_at_mut(len));
        swaps.push((early, late));
        too_early.extend((!early_rest.is_empty()).then_some(early_rest));
        too_late.extend((!late_rest.is_empty()).then_some(late_rest));
    }
    swaps.into_par_iter().try_for_each(|(early, late)| control.check().map(|()| early.swap_with_slice(late)))?;
    Ok(boundary)
}

/// The same on one thread, and without branching.
fn partition_chunk<T: Copy>(values: &mut [T], first: impl Fn(&T) -> bool) -> usize {
    let mut boundary = 0;
    for index in 0..values.len() {
        let goes_first = first(&values[index]);
        values.swap(boundary, index);
        boundary += usize::from(goes_first);
    }
    boundary
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_sort() {
        let mut rng = fastrand::Rng::with_seed(1);
        for distinct in [1, 2, 50, u32::MAX] {
            let mut values: Vec<u32> = (0..3 * CHUNK + 7).map(|_| rng.u32(..distinct)).collect();
            let mut expected = values.clone();
            expected.sort_unstable();
            sort_by(&mut values, &u32::cmp, &Control::unlimited()).unwrap();
            assert_eq!(values, expected);
        }
    }
}
