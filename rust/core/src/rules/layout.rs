//! Sorting the rules and writing their columns, in parallel.

use rayon::prelude::*;

use super::{LONG, Rules, Split};
use crate::lists::split_into;
use crate::sort::{sort_by, sort_into_bins};
use crate::{Claim, Control, Itemsets, Lists, Result};

const BLOCK: usize = 1 << 13;
const BANDS: usize = 1 << 11;

/// The splits of all `parts`, in canonical order.
///
/// They are sorted into narrow bands of confidence, keeping their order. That is already the final
/// one within a band that has a single confidence, as most rules' bands do; the others are small.
pub(super) fn in_order(parts: &[&[Split]], least: f64, claim: &mut Claim, control: &Control) -> Result<Vec<Split>> {
    let len: usize = parts.iter().map(|part| part.len()).sum();
    let bands = (len / 64).clamp(2, BANDS);
    // A little over, so that despite rounding the many rules of confidence 1 have the first band alone.
    let scale = (bands as f64 - 0.999) / (1.0 - least).max(f64::EPSILON);
    let band_of = |split: &Split| (bands - 1).saturating_sub(((split.confidence - least) * scale) as u32 as usize);
    claim.add::<Split>(len)?;
    let mut splits: Vec<Split> = rayon::iter::repeat_n(Split::default(), len).with_min_len(BLOCK).collect();
    let banded = |part: usize| parts[part].iter().map(|split| (band_of(split), *split));
    let offsets = sort_into_bins(parts.len(), banded, bands, &mut splits, control)?;

    // Positive doubles sort as their bits do.
    let key = |split: &Split| {
        u128::from(!split.confidence.to_bits()) << 64 | u128::from(split.itemset) << 32 | u128::from(split.consequent)
    };
    split_into(&mut splits, offsets.windows(2).map(|ends| ends[1] - ends[0]))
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

    let whole = |rule: usize| itemsets.lists.get(splits[rule].itemset as usize);
    let consequent = |rule: usize| splits[rule].consequent(&long.lists);
    let write_antecedent = |rule: usize, cells: &mut [u32]| match consequent(rule) {
        &[item] => {
            let neighbours = whole(rule).windows(2);
            cells.iter_mut().zip(neighbours).for_each(|(cell, next)| *cell = next[usize::from(next[0] >= item)]);
        }
        consequent => {
            let others = whole(rule).iter().filter(|item| !consequent.contains(item));
            cells.iter_mut().zip(others).for_each(|(cell, &item)| *cell = item);
        }
    };
    let write_consequent = |rule: usize, cells: &mut [u32]| match consequent(rule) {
        &[item] => cells[0] = item,
        consequent => {
            cells.copy_from_slice(consequent);
            cells.sort_unstable();
        }
    };
    let antecedent_size = |rule: usize| whole(rule).len() - consequent(rule).len();
    let antecedents = Lists::build(splits.len(), antecedent_size, write_antecedent, control)?;
    claim.add::<u8>(antecedents.bytes())?;
    let consequents = Lists::build(splits.len(), |rule| consequent(rule).len(), write_consequent, control)?;
    Ok(Rules { antecedents, consequents, counts, antecedent_counts, consequent_counts })
}
