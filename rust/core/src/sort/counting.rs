//! A parallel counting sort.
//!
//! The input is cut into *shares*. Each share first counts what it has for each bin, which gives it a
//! piece of every bin to itself. So threads then write without locks, and the order within a bin is kept.

use std::ops::Range;

use rayon::prelude::*;

use crate::lists::{blocks, offsets_of, split_into};
use crate::{Control, Result};

/// Writes values into `sorted` by bin, and returns the offsets of the `bins`.
///
/// The input is `entries(0)` to `entries(len - 1)`, each a short run of bins and values that is read twice.
/// `sorted` must have room for them all.
pub(crate) fn sort_into_bins<T, I>(
    len: usize,
    entries: impl Fn(usize) -> I + Sync,
    bins: usize,
    sorted: &mut [T],
    control: &Control,
) -> Result<Vec<usize>>
where
    T: Send,
    I: Iterator<Item = (usize, T)>,
{
    // A share keeps a place in every bin, so it must have many more values than there are bins.
    let shares = (2 * rayon::current_num_threads()).min(sorted.len() / (16 * bins).max(1 << 12)).max(1);
    let shares: Vec<Range<usize>> = blocks(len, len.div_ceil(shares).max(1)).collect();
    let tally = |share: &Range<usize>| {
        let mut sizes = vec![0; bins];
        for run in share.clone() {
            control.check()?;
            entries(run).for_each(|(bin, _)| sizes[bin] += 1);
        }
        Ok(sizes)
    };
    let sizes: Vec<Vec<usize>> = shares.par_iter().map(tally).collect::<Result<_>>()?;
    let sizes_in = |bin: usize| sizes.iter().map(move |share| share[bin]);

    let mut places: Vec<Vec<_>> = shares.iter().map(|_| Vec::with_capacity(bins)).collect();
    for (piece, share) in split_into(sorted, (0..bins).flat_map(sizes_in)).into_iter().zip((0..shares.len()).cycle()) {
        places[share].push(piece.iter_mut());
    }
    (places, shares).into_par_iter().try_for_each(|(mut places, mut share)| {
        share.try_for_each(|run| {
            entries(run).for_each(|(bin, value)| *places[bin].next().expect("the tally made room") = value);
            control.check()
        })
    })?;
    Ok(offsets_of((0..bins).map(|bin| sizes_in(bin).sum())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_stable_sort() {
        let mut rng = fastrand::Rng::with_seed(8);
        for (len, bins) in [(0, 0), (0, 3), (50, 1000), (40_000, 1), (40_000, 70)] {
            let mut entries: Vec<(usize, usize)> = (0..len).map(|value| (rng.usize(..bins), value)).collect();
            let (runs, mut sorted) = (Vec::from_iter(entries.chunks(99)), vec![0; len]);
            let offsets =
                sort_into_bins(runs.len(), |run| runs[run].iter().copied(), bins, &mut sorted, &Control::unlimited());
            entries.sort_by_key(|entry| entry.0);
            assert_eq!(sorted, Vec::from_iter(entries.iter().map(|entry| entry.1)));
            let starts = (0..=bins).map(|bin| entries.partition_point(|entry| entry.0 < bin));
            assert_eq!(offsets, Ok(starts.collect()));
        }
    }
}
