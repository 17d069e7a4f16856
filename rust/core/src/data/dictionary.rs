//! Dictionary encoding: a dense code for each distinct key of a column.
//!
//! Items are coded in the order of their keys, so that sorting ids sorts labels. Transactions are
//! coded in order of first appearance, which needs no sort. Items that are strings have a [`Coder`].

use std::cmp::Ordering::{Equal, Greater, Less};
use std::hash::Hash;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Coder, Text};
use crate::lists::{blocks, offsets_of, split_into};
use crate::sort::sort_by;
use crate::{Control, Result};

/// The code of a missing key.
pub const NONE: u32 = u32::MAX;
pub(super) const BLOCK: usize = 1 << 16;
const FIRST_KEYS: usize = 256;
/// Texts whose runs are found at a time, and which stay in the cache until they are looked up.
const RUN_BLOCK: usize = 1 << 10;

/// A coded column of fewer than 2^32 - 1 values.
#[derive(Debug, PartialEq)]
pub struct Dictionary {
    pub codes: Vec<u32>,
    /// For each code, a position in the column that holds its key.
    pub examples: Vec<u32>,
}

impl Dictionary {
    /// Codes the integers whose positions are `is_valid`, in order of first appearance.
    pub fn of_integers<K>(keys: &[K], is_valid: impl Fn(usize) -> bool + Sync, control: &Control) -> Result<Self>
    where
        K: Hash + Ord + Copy + Send + Sync + Into<i128>,
    {
        let key = |at: usize| is_valid(at).then_some(keys[at]);
        if let Some(dictionary) = Self::of_ascending(keys.len(), &key, control)? {
            return Ok(dictionary);
        }
        let Some((low, slots)) = small_range(keys) else { return Self::hashed(keys.len(), key, control) };
        let (mut codes, mut examples, mut seen) = (vec![0; keys.len()], Vec::new(), vec![NONE; slots]);
        for (first, codes) in (0..).step_by(BLOCK).zip(codes.chunks_mut(BLOCK)) {
            control.check()?;
            for (position, code) in (first..).zip(codes) {
                *code = key(position).map_or(NONE, |key| {
                    let known = &mut seen[(key.into() - low) as usize];
                    if *known == NONE {
                        *known = examples.len() as u32;
                        examples.push(position as u32);
                    }
                    *known
                });
            }
        }
        Ok(Self { codes, examples })
    }

    /// Codes `text(0..len)` in order of first appearance.
    ///
    /// The lines of a transaction are mostly together, so only the first text of each run of equal ones is looked up.
    /// `repeats` says whether a text is the same as the one before, and may say no when that is slow to tell.
    pub fn of_texts<'a>(
        len: usize,
        text: impl Fn(usize) -> Option<Text<'a>>,
        repeats: impl Fn(usize) -> bool,
        control: &Control,
    ) -> Result<Self> {
        let (mut codes, mut examples, mut coder) = (vec![0; len], Vec::new(), Coder::default());
        let (mut starts, mut run_codes) = ([0; RUN_BLOCK + 1], [0; RUN_BLOCK]);
        for (first, codes) in (0..).step_by(RUN_BLOCK).zip(codes.chunks_mut(RUN_BLOCK)) {
            control.check()?;
            // Until the runs have their codes, each cell holds the number of its run.
            let mut runs = 0;
            for (position, run) in (first..).zip(codes.iter_mut()) {
                starts[runs] = position;
                runs += usize::from(position == first || !repeats(position));
                *run = runs as u32 - 1;
            }
            coder.code(
                #[inline(always)]
                |run| text(starts[run]),
                0,
                &mut run_codes[..runs],
            );
            for (&start, &code) in starts.iter().zip(&run_codes[..runs]) {
                if code as usize == examples.len() {
                    examples.push(start as u32);
                }
            }
            codes.iter_mut().for_each(|run| *run = run_codes[*run as usize]);
        }
        Ok(Self { codes, examples })
    }

    /// Codes the pairs of this column's codes and those of `other`, in order of first appearance.
    pub fn paired_with(self, other: &Self, control: &Control) -> Result<Self> {
        // One column often follows from the other, as an item's aisle does.
        let implied: Vec<u32> = self.examples.iter().map(|&at| other.codes[at as usize]).collect();
        let follows =
            |(&own, &theirs): (&u32, &u32)| own == NONE || (theirs != NONE && implied[own as usize] == theirs);
        if self.codes.par_chunks(BLOCK).zip(other.codes.par_chunks(BLOCK)).all(|(a, b)| a.iter().zip(b).all(follows)) {
            return Ok(self);
        }
        let both = |at: usize| Some((self.codes[at], other.codes[at])).filter(|&(a, b)| a != NONE && b != NONE);
        let ascending = Self::of_ascending(self.codes.len(), &both, control)?;
        ascending.map_or_else(|| Self::hashed(self.codes.len(), both, control), Ok)
    }

    /// As [`paired_with`](Self::paired_with) some integers, if those of each code only rise or fall, as the times of a
    /// customer do in a log. A pair is then new if its integer is beyond all of that code's so far, and nothing is hashed.
    pub fn paired_with_ordered<K: Ord + Copy>(
        &self,
        keys: &[K],
        is_valid: impl Fn(usize) -> bool,
        control: &Control,
    ) -> Result<Option<Self>> {
        // By code: its least and its greatest integer, and the code of the pair with each.
        let mut extremes: Vec<Option<[(K, u32); 2]>> = vec![None; self.examples.len()];
        let (mut codes, mut examples) = (Vec::with_capacity(keys.len()), Vec::new());
        for (position, (&own, &key)) in self.codes.iter().zip(keys).enumerate() {
            if position % BLOCK == 0 {
                control.check()?;
            }
            if own == NONE || !is_valid(position) {
                codes.push(NONE);
                continue;
            }
            let new = (key, examples.len() as u32);
            let [least, greatest] = extremes[own as usize].get_or_insert([new; 2]);
            let (known, is_beyond) = match (key.cmp(&least.0), key.cmp(&greatest.0)) {
                (_, order @ (Equal | Greater)) => (greatest, order == Greater),
                (order @ (Equal | Less), _) => (least, order == Less),
                _ => return Ok(None),
            };
            if is_beyond {
                *known = new;
            }
            if known.1 == new.1 {
                examples.push(position as u32);
            }
            codes.push(known.1);
        }
        Ok(Some(Self { codes, examples }))
    }

    /// How many positions have each code.
    pub fn counts(&self) -> Vec<u64> {
        let mut counts = vec![0; self.examples.len()];
        self.codes.iter().filter(|&&code| code != NONE).for_each(|&code| counts[code as usize] += 1);
        counts
    }

    fn hashed<K: Hash + Eq + Copy>(len: usize, key: impl Fn(usize) -> Option<K>, control: &Control) -> Result<Self> {
        let (mut codes, mut examples) = (vec![NONE; len], Vec::new());
        let mut seen: HashMap<K, u32> = HashMap::default();
        // The lines of a transaction are mostly together, and only the first of them needs a look-up.
        let mut last: Option<(K, u32)> = None;
        for (position, code) in codes.iter_mut().enumerate() {
            if position % BLOCK == 0 {
                control.check()?;
            }
            let Some(this) = key(position) else { continue };
            *code = match last {
                Some((previous, code)) if previous == this => code,
                // Nearly every key is known, and `get` is quicker than `entry`.
                _ => seen.get(&this).copied().unwrap_or_else(|| {
                    seen.insert(this, examples.len() as u32);
                    examples.push(position as u32);
                    examples.len() as u32 - 1
                }),
            };
            last = Some((this, *code));
        }
        Ok(Self { codes, examples })
    }

    /// The dictionary of keys that never descend, if these do not.
    ///
    /// A key that differs from the one before is then new. So nothing is hashed, and a block needs to know
    /// only the last key before it and how many were new.
    fn of_ascending<K, F>(len: usize, key: &F, control: &Control) -> Result<Option<Self>>
    where
        K: Ord + Copy + Send + Sync,
        F: Fn(usize) -> Option<K> + Sync,
    {
        // Keys in no order show it at once.
        if !(0..len.min(FIRST_KEYS)).filter_map(key).is_sorted() {
            return Ok(None);
        }
        let lasts: Vec<Option<K>> = blocks(len, BLOCK).map(|block| block.rev().find_map(key)).collect();
        let previous: Vec<Option<K>> =
            lasts.iter().scan(None, |before, last| Some(std::mem::replace(before, last.or(*before)))).collect();
        let count_new = |(block, &(mut previous)): (Range<usize>, &Option<K>)| {
            let (mut new, mut descends) = (0, false);
            for this in block.filter_map(key).map(Some) {
                (new, descends) = (new + usize::from(this != previous), descends | (this < previous));
                previous = this;
            }
            (!descends && control.check().is_ok()).then_some(new)
        };
        let new: Option<Vec<usize>> = blocks(len, BLOCK).zip(&previous).map(count_new).collect();
        let Some(new) = new else { return control.check().map(|()| None) };

        let first_codes = offsets_of(new.iter().copied());
        let (mut codes, mut examples) = (vec![0; len], vec![0; first_codes[new.len()]]);
        let parts =
            (blocks(len, BLOCK), codes.par_chunks_mut(BLOCK), split_into(&mut examples, new), previous, first_codes);
        parts.into_par_iter().try_for_each(|(block, codes, examples, mut previous, first_code)| {
            let mut found = 0;
            for (position, code) in block.zip(codes) {
                let this = key(position);
                // The position stays only if its key is new, which spares a branch.
                if let Some(example) = examples.get_mut(found) {
                    *example = position as u32;
                }
                found += usize::from(this.is_some() & (this != previous));
                *code = this.map_or(NONE, |_| (first_code + found - 1) as u32);
                previous = this.or(previous);
            }
            control.check()
        })?;
        Ok(Some(Self { codes, examples }))
    }
}

/// A coded column, and its distinct keys in ascending order.
#[derive(Debug, PartialEq)]
pub struct Sorted<K> {
    pub codes: Vec<u32>,
    pub keys: Vec<K>,
}

impl<K: Hash + Ord + Copy + Send + Sync + Into<i128>> Sorted<K> {
    /// Codes the integers `key(0..len)`.
    pub fn hashed(len: usize, key: impl Fn(usize) -> Option<K> + Sync, control: &Control) -> Result<Self> {
        let mut codes = vec![0; len];
        let code_share = |(share, codes): (usize, &mut [u32])| {
            let mut seen: HashMap<K, u32> = HashMap::default();
            for (position, code) in (share * share_of(len)..).zip(codes) {
                if position % BLOCK == 0 {
                    control.check()?;
                }
                *code = key(position).map_or(NONE, |this| {
                    // Nearly every key is known, and `get` is quicker than `entry`.
                    seen.get(&this).copied().unwrap_or_else(|| {
                        seen.insert(this, seen.len() as u32);
                        seen.len() as u32 - 1
                    })
                });
            }
            Ok(seen.into_iter().map(|(key, code)| Entry { key, share: share as u32, code }).collect())
        };
        let shares = codes.par_chunks_mut(share_of(len)).enumerate().map(code_share).collect::<Result<_>>()?;
        let keys = rank_shares(&mut codes, share_of(len), shares, control)?;
        Ok(Self { codes, keys })
    }

    /// As [`hashed`](Self::hashed), with a table in place of hashing where the range is small.
    pub fn new(keys: &[K], control: &Control) -> Result<Self> {
        let Some((low, slots)) = small_range(keys) else {
            return Self::hashed(keys.len(), |position| Some(keys[position]), control);
        };
        let slot = |key: K| (key.into() - low) as usize;

        let places: Vec<AtomicU32> = (0..slots).map(|_| AtomicU32::new(NONE)).collect();
        blocks(keys.len(), BLOCK).try_for_each(|block| {
            for (position, &key) in block.clone().zip(&keys[block]) {
                // Loading first keeps the cache lines of common keys shared between cores.
                if places[slot(key)].load(Relaxed) == NONE {
                    places[slot(key)].store(position as u32, Relaxed);
                }
            }
            control.check()
        })?;
        let mut ranks: Vec<u32> = places.into_iter().map(AtomicU32::into_inner).collect();
        let mut distinct = Vec::new();
        for place in ranks.iter_mut().filter(|place| **place != NONE) {
            distinct.push(keys[std::mem::replace(place, distinct.len() as u32) as usize]);
        }
        let mut codes = vec![0; keys.len()];
        codes.par_chunks_mut(BLOCK).zip(keys.par_chunks(BLOCK)).try_for_each(|(codes, keys)| {
            codes.iter_mut().zip(keys).for_each(|(code, &key)| *code = ranks[slot(key)]);
            control.check()
        })?;
        Ok(Self { codes, keys: distinct })
    }
}

/// The least key and the length of the keys' range, if a table of that length would cost less than hashing.
fn small_range<K: Ord + Copy + Send + Sync + Into<i128>>(keys: &[K]) -> Option<(i128, usize)> {
    let extremes = |block: &[K]| block.iter().fold((block[0], block[0]), |(a, b), &key| (a.min(key), b.max(key)));
    let (low, high) = keys.par_chunks(BLOCK).map(extremes).reduce_with(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    let slots = high.into() - low.into() + 1;
    (slots <= 2 * keys.len() as i128).then(|| (low.into(), slots as usize))
}

/// Each thread codes a *share* of a column on its own. This is the length of one.
pub(super) fn share_of(len: usize) -> usize {
    len.div_ceil(rayon::current_num_threads()).max(BLOCK)
}

/// A key, and the code that one share gave it.
#[derive(Clone, Copy)]
pub(super) struct Entry<K> {
    pub key: K,
    pub share: u32,
    pub code: u32,
}

/// Ranks the keys of all the `shares` together, and replaces the codes by those ranks. Returns the distinct keys.
pub(super) fn rank_shares<K: Ord + Copy + Send + Sync>(
    codes: &mut [u32],
    share_len: usize,
    shares: Vec<Vec<Entry<K>>>,
    control: &Control,
) -> Result<Vec<K>> {
    let mut ranks: Vec<Vec<u32>> = shares.iter().map(|entries| vec![0; entries.len()]).collect();
    let mut entries = shares.concat();
    drop(shares);
    sort_by(&mut entries, &|a, b| a.key.cmp(&b.key), control)?;
    let mut keys = Vec::new();
    for copies in entries.chunk_by(|a, b| a.key == b.key) {
        copies.iter().for_each(|entry| ranks[entry.share as usize][entry.code as usize] = keys.len() as u32);
        keys.push(copies[0].key);
    }
    codes.par_chunks_mut(share_len).zip(&ranks).try_for_each(|(codes, ranks)| {
        codes.par_chunks_mut(BLOCK).try_for_each(|codes| {
            codes.iter_mut().for_each(|code| *code = ranks.get(*code as usize).copied().unwrap_or(NONE));
            control.check()
        })
    })?;
    Ok(keys)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn decoded(dictionary: &Dictionary, keys: &[i64]) -> (Vec<i64>, Vec<i64>) {
        let distinct: Vec<i64> = dictionary.examples.iter().map(|&at| keys[at as usize]).collect();
        (dictionary.codes.iter().map(|&code| distinct[code as usize]).collect(), distinct)
    }

    #[test]
    fn codes_decode_to_the_keys_in_the_promised_order() {
        let (mut rng, control) = (fastrand::Rng::with_seed(2), Control::unlimited());
        for (len, spread, ascending) in [(0, 1, 0), (9, 3, 9), (500, 1 << 62, 200), (3 * BLOCK, 999, 0)] {
            let mut keys: Vec<i64> = (0..len).map(|_| rng.i64(-spread..spread)).collect();
            keys[..ascending].sort_unstable();
            let mut seen = BTreeSet::new();
            let appearing: Vec<i64> = keys.iter().copied().filter(|&key| seen.insert(key)).collect();
            let distinct = Vec::from_iter(seen);
            let codes = keys.iter().map(|key| distinct.binary_search(key).unwrap() as u32).collect();
            let (sorted, key) = (Ok(Sorted { codes, keys: distinct }), |at: usize| Some(keys[at]));
            assert!(Sorted::hashed(len, key, &control) == sorted);
            assert!(Sorted::new(&keys, &control) == sorted);
            let strings = Vec::from_iter(keys.iter().map(i64::to_string));
            let text = |at: usize| Some(Text::at_start(strings[at].as_bytes(), strings[at].len()));
            for found in [
                Dictionary::of_integers(&keys, |_| true, &control),
                Dictionary::of_texts(len, text, |_| false, &control),
            ] {
                assert_eq!(decoded(&found.unwrap(), &keys), (keys.clone(), appearing.clone()));
            }
        }
    }

    /// The dictionary of some keys, by a plain hash map.
    fn by_appearance<K: Hash + Eq>(keys: impl Iterator<Item = Option<K>>) -> Dictionary {
        let (mut seen, mut examples) = (std::collections::HashMap::new(), Vec::new());
        let mut code_of = |at: u32, key: K| {
            *seen.entry(key).or_insert_with(|| {
                examples.push(at);
                examples.len() as u32 - 1
            })
        };
        let codes = (0..).zip(keys).map(|(at, key)| key.map_or(NONE, |key| code_of(at, key))).collect();
        Dictionary { codes, examples }
    }

    #[test]
    fn pairs_are_coded_by_first_appearance() {
        let mut rng = fastrand::Rng::with_seed(15);
        for round in 0..200 {
            let firsts = Vec::from_iter((0..rng.usize(..12)).map(|_| (rng.u8(..9) > 0).then(|| rng.u8(..4))));
            let mut second_of = |first: &Option<u8>| match rng.u8(..round % 20 + 1) {
                0 => rng.bool().then(|| rng.u8(..2)),
                _ => first.map(|first| first / 2),
            };
            let seconds = Vec::from_iter(firsts.iter().map(&mut second_of));
            let [first, second] = [&firsts, &seconds].map(|keys| by_appearance(keys.iter().copied()));
            let expected = by_appearance(firsts.iter().zip(&seconds).map(|(a, b)| a.zip(*b)));
            let integers = Vec::from_iter(seconds.iter().map(|key| key.unwrap_or(9)));
            let ordered = first.paired_with_ordered(&integers, |at| seconds[at].is_some(), &Control::unlimited());
            // With only two values, none lies between two others.
            assert_eq!(ordered.unwrap().as_ref(), Some(&expected));
            assert_eq!(first.paired_with(&second, &Control::unlimited()), Ok(expected));
        }
    }

    #[test]
    fn ordered_pairs_are_coded_by_first_appearance_and_others_may_be_declined() {
        let mut rng = fastrand::Rng::with_seed(16);
        for round in 0..300 {
            let mut pairs = Vec::from_iter((0..rng.usize(..12)).map(|_| (rng.u8(..3), rng.i8(-4..4))));
            pairs.sort_by_key(|&(_, time)| [time, -time, 0][round % 3]);
            let (first, times) =
                (by_appearance(pairs.iter().map(|pair| Some(pair.0))), Vec::from_iter(pairs.iter().map(|pair| pair.1)));
            let found = first.paired_with_ordered(&times, |_| true, &Control::unlimited()).unwrap();
            assert!(found == Some(by_appearance(pairs.iter().map(Some))) || (round % 3 == 2 && found.is_none()));
        }
    }

    #[test]
    fn runs_of_keys_with_gaps_are_coded_by_first_appearance() {
        let mut rng = fastrand::Rng::with_seed(13);
        for (run, ends_low) in [(1, false), (7, false), (3 * BLOCK, false), (7, true)] {
            // One block has no key at all.
            let is_missing = |at: usize| at / BLOCK == 1;
            let mut keys = Vec::from_iter((0..3 * BLOCK).map(|at| (!is_missing(at) && rng.bool()).then_some(at / run)));
            keys.extend(ends_low.then_some(Some(3)));
            let (expected, control) = (Ok(by_appearance(keys.iter().copied())), Control::unlimited());
            let integers = Vec::from_iter(keys.iter().map(|key| key.unwrap_or(0) as u64));
            assert!(Dictionary::of_integers(&integers, |at| keys[at].is_some(), &control) == expected);
            let strings =
                Vec::from_iter(keys.iter().map(|key| key.map(|key| format!("{key:0width$}", width = key % 20))));
            let text = |at: usize| strings[at].as_ref().map(|one| Text::at_start(one.as_bytes(), one.len()));
            assert!(Dictionary::of_texts(keys.len(), text, |at| keys[at] == keys[at - 1], &control) == expected);
        }
    }
}
