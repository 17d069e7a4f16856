//! Sorting the rules and writing their columns, in parallel.

use rayon::prelude::*;

use super::{LONG, Rules, Split};
use crate::lists::carve;
use crate::sort::sort_by;
use crate::{Claim, Control, Itemsets, Lists, Result};

const BLOCK: usize = 1 << 13;
const BANDS: usize = 1 << 11;

/// The splits of all `parts`, in canonical order.
///
/// They are dealt into narrow bands of confidence, keeping their order. That is already the final
/// one within a band that has a single confidence, as most rules' bands do; the others are small.
pub(super) fn in_order(parts: &[&[Split]], least: f64, claim: &mut Claim, control: &Control) -> Result<Vec<Split>> {
    let len: usize = parts.iter().map(|part| part.len()).sum();
    let bands = (len / 64).clamp(2, BANDS);
    // A little over, so that despite rounding the many rules of confidence 1 have the first band alone.
    let scale = (bands as f64 - 0.999) / (1.0 - least).max(f64::EPSILON);
    let band_of = |split: &Split| (bands - 1).saturating_sub(((split.confidence - least) * scale) as u32 as usize);
    let shares: Vec<_> = parts.chunks(parts.len().div_ceil(2 * rayon::current_num_threads()).max(1)).collect();
    let tally = |share: &&[&[Split]]| {
        let mut sizes = vec![0; bands];
        for part in *share {
            control.check()?;
            part.iter().for_each(|split| sizes[band_of(split)] += 1);
        }
        Ok(sizes)
    };
    let sizes: Vec<Vec<usize>> = shares.par_iter().map(tally).collect::<Result<_>>()?;
    let sizes_in = |band: usize| sizes.iter().map(move |share| share[band]);

    claim.add::<Split>(len)?;
    let mut splits: Vec<Split> = rayon::iter::repeat_n(Split::default(), len).with_min_len(BLOCK).collect();
    let mut places: Vec<Vec<_>> = shares.iter().map(|_| Vec::with_capacity(bands)).collect();
    for (at, piece) in carve(&mut splits, (0..bands).flat_map(sizes_in)).into_iter().enumerate() {
        places[at % shares.len()].push(piece.iter_mut());
    }
    (places, shares).into_par_iter().try_for_each(|(mut places, share)| {
        share.iter().try_for_each(|part| {
            part.iter().for_each(|split| *places[band_of(split)].next().expect("the tally made room") = *split);
            control.check()
        })
    })?;

    // Positive doubles sort as their bits do.
    let key = |split: &Split| {
        u128::from(!split.confidence.to_bits()) << 64 | u128::from(split.itemset) << 32 | u128::from(split.consequent)
    };
    carve(&mut splits, (0..bands).map(|band| sizes_in(band).sum()))
        .into_par_iter()
        .filter(|band| !band.is_sorted_by_key(key))
        .try_for_each(|band| sort_by(band, &|a, b| key(a).cmp(&key(b)), control))?;
    Ok(splits)
}

/// `long` holds the consequents of several items.
pub(super) fn lay_out(
    splits: &[Split],
    itemsets: &Itemsets,
    long: &Itemsets,
    item_counts: &[u64],
    control: &Control,
) -> Result<Rules> {
    let mut claim = control.empty_claim();
    let mut column = |cell: &(dyn Fn(&Split) -> u64 + Sync)| {
        claim.add::<u64>(splits.len())?;
        control.check().map(|()| splits.par_iter().with_min_len(BLOCK).map(cell).collect::<Vec<u64>>())
    };
    let counts = column(&|split| itemsets.counts[split.itemset as usize])?;
    let antecedent_counts = column(&|split| split.antecedent_count)?;
    let consequent_counts = column(&|split| match split.consequent.checked_sub(LONG) {
        Some(position) => long.counts[position as usize],
        None => item_counts[split.consequent as usize],
    })?;

    let whole = |split: &Split| itemsets.lists.get(split.itemset as usize);
    let antecedent_size = |split: &Split| whole(split).len() - split.consequent(&long.lists).len();
    let antecedents =
        write_lists(splits, antecedent_size, control, |split, cells| match split.consequent(&long.lists) {
            &[item] => cells
                .iter_mut()
                .zip(whole(split).windows(2))
                .for_each(|(cell, next)| *cell = next[usize::from(next[0] >= item)]),
            consequent => cells
                .iter_mut()
                .zip(whole(split).iter().filter(|item| !consequent.contains(item)))
                .for_each(|(cell, &item)| *cell = item),
        })?;
    claim.add::<u8>(antecedents.bytes())?;
    let consequents = write_lists(
        splits,
        |split| split.consequent(&long.lists).len(),
        control,
        |split, cells| match split.consequent(&long.lists) {
            &[item] => cells[0] = item,
            consequent => {
                cells.copy_from_slice(consequent);
                cells.sort_unstable();
            }
        },
    )?;
    Ok(Rules { antecedents, consequents, counts, antecedent_counts, consequent_counts })
}

/// A list for each split, of `size(split)` cells that `write` fills.
fn write_lists(
    splits: &[Split],
    size: impl Fn(&Split) -> usize + Sync,
    control: &Control,
    write: impl Fn(&Split, &mut [u32]) + Sync,
) -> Result<Lists<'static>> {
    let mut claim = control.empty_claim();
    let mut offsets: Vec<usize> = claim.zeroed(splits.len() + 1)?;
    let measure = |(sizes, splits): (&mut [usize], &[Split])| {
        sizes.iter_mut().zip(splits).for_each(|(cell, split)| *cell = size(split));
        sizes.iter().sum()
    };
    let lengths: Vec<usize> = offsets[1..].par_chunks_mut(BLOCK).zip(splits.par_chunks(BLOCK)).map(measure).collect();
    let starts: Vec<usize> = lengths.iter().scan(0, |end, len| Some(std::mem::replace(end, *end + len))).collect();
    let mut items = claim.zeroed(lengths.iter().sum())?;
    let blocks = (offsets[1..].par_chunks_mut(BLOCK), splits.par_chunks(BLOCK), carve(&mut items, lengths), starts);
    blocks.into_par_iter().try_for_each(|(ends, splits, cells, start)| {
        let mut filled = 0;
        for (end, split) in ends.iter_mut().zip(splits) {
            write(split, &mut cells[filled..filled + *end]);
            filled += *end;
            *end = start + filled;
        }
        control.check()
    })?;
    Ok(Lists::new(offsets, items))
}
