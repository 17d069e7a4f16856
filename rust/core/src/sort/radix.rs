//! A stable sort by integer keys, which is quickest when many are equal.
//!
//! Entries are dealt into bins by the highest bits in which their keys differ, and each bin is sorted likewise.
//! A bin of equal keys is finished as soon as it is seen.

use crate::{Control, Result};

/// Up to this many entries go to the standard sort, which inserts them one by one.
const FEW: usize = 20;
const MOST_BITS: u32 = 8;

/// Sorts `entries` by their keys, on one thread, keeping the order of those that tie.
pub(crate) fn sort_keyed<T: Copy>(entries: &mut [(u64, T)], control: &Control) -> Result<()> {
    let _claim = control.claim::<(u64, T)>(entries.len())?;
    sort_with(entries, &mut Vec::new(), control)
}

fn sort_with<T: Copy>(entries: &mut [(u64, T)], unsorted: &mut Vec<(u64, T)>, control: &Control) -> Result<()> {
    if entries.len() <= FEW {
        entries.sort_by_key(|entry| entry.0);
        return Ok(());
    }
    control.check()?;
    let (least, most) = entries.iter().fold((u64::MAX, 0), |(least, most), &(key, _)| (key.min(least), key.max(most)));
    let Some(highest_bit) = (most - least).checked_ilog2() else { return Ok(()) };
    let bits = entries.len().ilog2().min(MOST_BITS);
    let shift = (highest_bit + 1).saturating_sub(bits);
    let bin_of = |key: u64| ((key - least) >> shift) as usize;

    // A bin's place is first its size, then its start, and its end once it is filled.
    let places = &mut [0; 1 << MOST_BITS][..1 << bits];
    entries.iter().for_each(|entry| places[bin_of(entry.0)] += 1);
    let mut start = 0;
    for place in places.iter_mut() {
        start += std::mem::replace(place, start);
    }
    unsorted.clear();
    unsorted.extend_from_slice(entries);
    for &entry in unsorted.iter() {
        let place = &mut places[bin_of(entry.0)];
        entries[*place] = entry;
        *place += 1;
    }

    let mut start = 0;
    for &end in places.iter() {
        if end - start > 1 {
            sort_with(&mut entries[start..end], unsorted, control)?;
        }
        start = end;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_stable_sort() {
        let mut rng = fastrand::Rng::with_seed(11);
        for len in [0, 1, FEW, FEW + 1, 300, 20_000] {
            for distinct in [1, 2, 50, 10_000] {
                let keys: Vec<u64> = (0..distinct).map(|_| rng.u64(..) >> rng.u32(..64)).collect();
                let mut entries: Vec<(u64, usize)> = (0..len).map(|at| (keys[rng.usize(..distinct)], at)).collect();
                let mut expected = entries.clone();
                expected.sort_by_key(|entry| entry.0);
                sort_keyed(&mut entries, &Control::unlimited()).unwrap();
                assert_eq!(entries, expected);
            }
        }
    }
}
