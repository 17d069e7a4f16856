//! Counts that are asked for again and again, taken from the data only once.

use rayon::prelude::*;

use super::{Counter, Lookup};
use crate::{Claim, Control, Lists, Result};

const BLOCK: usize = 1 << 12;
const UNKNOWN: u64 = u64::MAX;

pub(crate) struct Memo<'c> {
    counter: &'c dyn Counter,
    control: &'c Control,
    itemsets: Lists<'static>,
    counts: Vec<u64>,
    claim: Claim<'c>,
}

impl<'c> Memo<'c> {
    pub fn new(counter: &'c dyn Counter, control: &'c Control) -> Self {
        Self { counter, control, itemsets: Lists::default(), counts: Vec::new(), claim: control.empty_claim() }
    }

    /// The counts of `len` itemsets, in at most one pass over the data. `write(i, items)` pushes the
    /// `i`-th itemset, ascending, onto the empty `items`.
    pub fn counts(&mut self, len: usize, write: impl Fn(usize, &mut Vec<u32>) + Sync) -> Result<Vec<u64>> {
        let (counter, control) = (self.counter, self.control);
        let mut claim = control.empty_claim();
        let mut counts: Vec<u64> = claim.zeroed(len)?;
        let known = Lookup::new(&self.itemsets, control)?;
        let recall = |(block, counts): (usize, &mut [u64])| {
            control.check()?;
            let (mut items, mut requests) = (Vec::new(), Lists::default());
            for (request, count) in (block * BLOCK..).zip(&mut *counts) {
                items.clear();
                write(request, &mut items);
                *count = match items[..] {
                    [] => counter.total(),
                    [item] => counter.item_counts()[item as usize],
                    _ => {
                        requests.push(items.iter().copied());
                        UNKNOWN
                    }
                };
            }
            let (mut missing, mut claim) = (Lists::default(), control.empty_claim());
            let mut unknown = counts.iter_mut().filter(|count| **count == UNKNOWN);
            known.find_each(&requests, 0..requests.len(), |itemset, position| {
                match (unknown.next(), position) {
                    (Some(count), Some(position)) => *count = self.counts[position],
                    _ => {
                        missing.reserve(itemset.len(), &mut claim)?;
                        missing.push(itemset.iter().copied());
                    }
                }
                Ok(())
            })?;
            Ok((missing, claim))
        };
        let parts: Vec<_> = counts.par_chunks_mut(BLOCK).enumerate().map(recall).collect::<Result<_>>()?;
        let missing = Lists::concat(parts.iter().map(|part| &part.0), &mut claim)?;
        drop((known, parts));
        if !missing.is_empty() {
            let found = self.learn(&missing)?;
            counts.iter_mut().filter(|count| **count == UNKNOWN).zip(found).for_each(|(count, found)| *count = found);
        }
        Ok(counts)
    }

    /// Counts and remembers `itemsets`, which may repeat.
    fn learn(&mut self, itemsets: &Lists) -> Result<Vec<u64>> {
        let lookup = Lookup::new(itemsets, self.control)?;
        let mut originals = vec![0; itemsets.len()];
        originals.par_chunks_mut(BLOCK).enumerate().try_for_each(|(block, originals)| {
            let (first, len, mut originals) = (block * BLOCK, originals.len(), originals.iter_mut());
            lookup.find_each(itemsets, first..first + len, |_, position| {
                *originals.next().expect("there is one for each itemset") = position.expect("it was just put in");
                self.control.check()
            })
        })?;
        let distinct = || (0..itemsets.len()).filter(|&position| originals[position] == position);
        let batch: Lists = distinct().map(|position| itemsets.get(position)).collect();
        let found = self.counter.count(&batch, self.control)?;

        let mut counts = vec![0; itemsets.len()];
        distinct().zip(&found).for_each(|(position, &count)| counts[position] = count);
        self.claim.add::<u8>(batch.bytes() + size_of_val(&*found))?;
        batch.iter().for_each(|itemset| self.itemsets.push(itemset.iter().copied()));
        self.counts.extend(found);
        Ok(originals.iter().map(|&original| counts[original]).collect())
    }
}
