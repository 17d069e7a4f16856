//! Sorting a few ids without a branch on any of them.
//!
//! An insertion sort mispredicts about once for each id. Here each id goes straight to its rank, the number
//! of smaller ids, and one vector comparison advances the ranks of many.

/// With this many cells after the ids, [`sort_short`] can always fill its vectors.
pub(crate) const SPARE_CELLS: usize = 64;

/// Sorts the first `len` of `cells`, fastest if they are few and distinct, and returns whether they are distinct.
///
/// The cells after them are left as they are. They let one load fill a vector, whatever `len` is.
#[inline(always)]
pub(crate) fn sort_short(cells: &mut [u32], len: usize) -> bool {
    let is_placed = match len {
        0..=16 => place_by_rank::<16>(cells, len),
        17..=32 => place_by_rank::<32>(cells, len),
        33..=64 => place_by_rank::<64>(cells, len),
        _ => false,
    };
    is_placed || {
        let ids = &mut cells[..len];
        ids.sort_unstable();
        ids.is_sorted_by(|a, b| a < b)
    }
}

/// Sorts at most `LANES` ids and returns true, unless two are equal or there are too few cells.
#[inline(always)]
fn place_by_rank<const LANES: usize>(cells: &mut [u32], len: usize) -> bool {
    let Some(window) = cells.first_chunk::<LANES>() else { return false };
    let (mut lanes, mut ranks) = (*window, [0_u32; LANES]);
    lanes.iter_mut().zip(0..).for_each(|(id, lane)| *id = if lane < len as u32 { *id } else { 0 });
    let ids = &mut cells[..len];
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
            // Only with cells to spare does every length take the vector path.
            for spare in [0, 64] {
                let mut ids: Vec<u32> = (0..len + spare).map(|_| rng.u32(..spread).wrapping_sub(1)).collect();
                let mut expected = ids.clone();
                expected[..len].sort_unstable();
                assert_eq!(sort_short(&mut ids, len), expected[..len].windows(2).all(|pair| pair[0] != pair[1]));
                assert_eq!(ids, expected);
            }
        }
    }
}
