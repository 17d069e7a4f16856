//! Itemsets of one size as integers that sort in the itemsets' order.

use std::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};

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
    + Shr<u32, Output = Self>
{
    fn low_bits(self) -> u32;
    fn trailing_zeros(self) -> u32;
    fn without_lowest_bit(self) -> Self;
}

macro_rules! key {
    ($type:ty) => {
        impl Key for $type {
            #[inline(always)]
            fn low_bits(self) -> u32 {
                self as u32
            }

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
    match size * bits as usize {
        _ if rows.len() == size => Ok(()),
        0..=64 => sort_packed::<u64>(rows, size, bits, control),
        65..=128 => sort_packed::<u128>(rows, size, bits, control),
        _ => sort_long(rows, size, bits, control),
    }
}

fn pack<K: Key>(row: &[u32], bits: u32) -> K {
    row.iter().fold(K::default(), |key, &item| key << bits | K::from(item))
}

fn sort_packed<K: Key>(rows: &mut [u32], size: usize, bits: u32, control: &Control) -> Result<()> {
    let _claim = control.claim::<K>(rows.len() / size)?;
    let mut keys: Vec<K> = rows.par_chunks_exact(size).with_min_len(BLOCK).map(|row| pack(row, bits)).collect();
    sort_by(&mut keys, &K::cmp, control)?;
    rows.par_chunks_exact_mut(size).zip(keys).with_min_len(BLOCK).for_each(|(row, mut key)| {
        for item in row.iter_mut().rev() {
            *item = key.low_bits() & ((1 << bits) - 1);
            key = key >> bits;
        }
    });
    Ok(())
}

/// Sorts by as many items as fit in a key, and compares the rest only where those tie.
fn sort_long(rows: &mut [u32], size: usize, bits: u32, control: &Control) -> Result<()> {
    let mut claim = control.claim::<u32>(rows.len())?;
    claim.add::<(u128, usize)>(rows.len() / size)?;
    let (unsorted, prefix) = (rows.to_vec(), (128 / bits) as usize);
    let row = |index: usize| &unsorted[index * size..][..size];
    let key = |index| (pack(&row(index)[..prefix], bits), index);
    let mut keys: Vec<(u128, usize)> = (0..rows.len() / size).into_par_iter().with_min_len(BLOCK).map(key).collect();
    sort_by(&mut keys, &|a, b| a.0.cmp(&b.0).then_with(|| row(a.1)[prefix..].cmp(&row(b.1)[prefix..])), control)?;
    rows.par_chunks_exact_mut(size)
        .zip(keys)
        .with_min_len(BLOCK)
        .for_each(|(sorted, key)| sorted.copy_from_slice(row(key.1)));
    Ok(())
}
