//! A parallel sort that can be stopped part way, which rayon's cannot.

use std::cmp::Ordering;

use crate::{Control, Result};

/// Slices up to this length take a few milliseconds, and go to the standard sort.
const LEAF: usize = 1 << 15;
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

/// Moves the values that go `first` to the front, without branching, and returns their number.
fn partition<T: Copy>(values: &mut [T], first: impl Fn(&T) -> bool, control: &Control) -> Result<usize> {
    let mut boundary = 0;
    for start in (0..values.len()).step_by(LEAF) {
        control.check()?;
        for index in start..values.len().min(start + LEAF) {
            let goes_first = first(&values[index]);
            values.swap(boundary, index);
            boundary += usize::from(goes_first);
        }
    }
    Ok(boundary)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_sort() {
        let mut rng = fastrand::Rng::with_seed(1);
        for distinct in [1, 2, 50, u32::MAX] {
            let mut values: Vec<u32> = (0..5 * LEAF).map(|_| rng.u32(..distinct)).collect();
            let mut expected = values.clone();
            expected.sort_unstable();
            sort_by(&mut values, &u32::cmp, &Control::unlimited()).unwrap();
            assert_eq!(values, expected);
        }
    }
}
