//! Itemsets of one size as integers that sort in the itemsets' order.

use std::ops::{BitAnd, BitOr, BitXor, Not, Shl};

use rayon::prelude::*;

use crate::sort::sort_by;
use crate::{Control, Result};

/// Rows that one thread converts at a time.
pub(super) const BLOCK: usize = 1 << 13;

pub(super) trait Key:
    Copy
    + Default
    + Ord
    + Send
    + Sync
    + From<u32>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
{
    fn trailing_zeros(self) -> u32;
    fn without_lowest_bit(self) -> Self;
}

macro_rules! key {
    ($type:ty) => {
        impl Key for $type {
            #[inline(always)]
            fn trailing_zeros(self) -> u32 {
                self.trailing_zeros()
            }

            #[inline(always)]
            fn without_lowest_bit(self) -> Self {
                self & self.wrapping_sub(1)
            }
        }
    };
}
key!(u64);
key!(u128);

/// Sorts rows of `size` ids, each of at most `bits` bits.
pub(super) fn sort_rows(rows: &mut [u32], size: usize, bits: u32, control: &Control) -> Result<()> {
    let per_word = (u64::BITS / bits) as usize;
    if rows.len() == size {
        Ok(())
    } else if size <= per_word {
        sort_packed(rows, size, |row| pack(row, bits), |key, row| unpack(key, bits, row), control)
    } else if size <= 2 * per_word {
        let unpack_wide = |key: u128, row: &mut [u32]| {
            unpack((key >> u64::BITS) as u64, bits, &mut row[..per_word]);
            unpack(key as u64, bits, &mut row[per_word..]);
        };
        sort_packed(rows, size, |row| pack_wide(row, per_word, bits), unpack_wide, control)
    } else {
        sort_long(rows, size, bits, control)
    }
}

#[inline(always)]
fn pack(row: &[u32], bits: u32) -> u64 {
    row.iter().fold(0, |key, &item| key << bits | u64::from(item))
}

/// Each word is packed alone, since a shift across both costs several times as much.
#[inline(always)]
fn pack_wide(row: &[u32], per_word: usize, bits: u32) -> u128 {
    u128::from(pack(&row[..per_word], bits)) << u64::BITS | u128::from(pack(&row[per_word..], bits))
}

#[inline(always)]
fn unpack(mut key: u64, bits: u32, row: &mut [u32]) {
    for item in row.iter_mut().rev() {
        *item = key as u32 & ((1 << bits) - 1);
        key >>= bits;
    }
}

fn sort_packed<K: Key>(
    rows: &mut [u32],
    size: usize,
    pack: impl Fn(&[u32]) -> K + Send + Sync,
    unpack: impl Fn(K, &mut [u32]) + Sync,
    control: &Control,
) -> Result<()> {
    let _claim = control.claim::<K>(rows.len() / size)?;
    let mut keys: Vec<K> = rows.par_chunks_exact(size).with_min_len(BLOCK).map(pack).collect();
    sort_by(&mut keys, &K::cmp, control)?;
    rows.par_chunks_exact_mut(size).zip(keys).with_min_len(BLOCK).for_each(|(row, key)| unpack(key, row));
    Ok(())
}

/// Sorts by as many items as fit in a key, and compares the rest only where those tie.
fn sort_long(rows: &mut [u32], size: usize, bits: u32, control: &Control) -> Result<()> {
    let mut claim = control.claim::<u32>(rows.len())?;
    claim.add::<(u128, usize)>(rows.len() / size)?;
    let (unsorted, prefix) = (rows.to_vec(), 2 * (u64::BITS / bits) as usize);
    let row = |index: usize| &unsorted[index * size..][..size];
    let key = |index| (pack_wide(&row(index)[..prefix], prefix / 2, bits), index);
    let mut keys: Vec<(u128, usize)> = (0..rows.len() / size).into_par_iter().with_min_len(BLOCK).map(key).collect();
    sort_by(&mut keys, &|a, b| a.0.cmp(&b.0).then_with(|| row(a.1)[prefix..].cmp(&row(b.1)[prefix..])), control)?;
    rows.par_chunks_exact_mut(size)
        .zip(keys)
        .with_min_len(BLOCK)
        .for_each(|(sorted, key)| sorted.copy_from_slice(row(key.1)));
    Ok(())
}
