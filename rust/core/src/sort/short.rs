//! Sorting a few ids without a branch on any of them.
//!
//! An insertion sort mispredicts about once for each id. Here each id goes straight to its rank, the number
//! of smaller ids, and one vector comparison advances the ranks of many.

/// Sorts `ids`, fastest if they are few and distinct, and returns whether they are distinct.
#[inline(always)]
pub(crate) fn sort_short(ids: &mut [u32]) -> bool {
    let is_placed = match ids.len() {
        0..=16 => place_by_rank::<16>(ids),
        17..=32 => place_by_rank::<32>(ids),
        33..=64 => place_by_rank::<64>(ids),
        _ => false,
    };
    is_placed || {
        ids.sort_unstable();
        ids.is_sorted_by(|a, b| a < b)
    }
}

/// Sorts at most `LANES` ids and returns true, unless two are equal.
#[inline(always)]
fn place_by_rank<const LANES: usize>(ids: &mut [u32]) -> bool {
    let (len, mut lanes, mut ranks) = (ids.len(), [0; LANES], [0_u32; LANES]);
    lanes[..len].copy_from_slice(ids);
    for &id in &*ids {
        ranks.iter_mut().zip(&lanes).for_each(|(rank, &other)| *rank += u32::from(id < other));
    }
    // Each pair of unequal ids has raised one rank. The spare lanes hold 0, which nothing is below.
    let are_distinct = 2 * ranks.iter().sum::<u32>() as usize + len == len * len;
    if are_distinct {
        ranks.iter().zip(&lanes[..len]).for_each(|(&rank, &id)| ids[rank as usize] = id);
    }
    are_distinct
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_sort() {
        let mut rng = fastrand::Rng::with_seed(9);
        for (len, spread) in (0..70).flat_map(|len| [(len, 3), (len, 900), (len, u32::MAX)]) {
            let mut ids: Vec<u32> = (0..len).map(|_| rng.u32(..spread).wrapping_sub(1)).collect();
            let mut expected = ids.clone();
            expected.sort_unstable();
            assert_eq!(sort_short(&mut ids), expected.windows(2).all(|pair| pair[0] != pair[1]));
            assert_eq!(ids, expected);
        }
    }
}
