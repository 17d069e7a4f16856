//! Families of itemsets, packed end to end until they are expanded.

use std::ops::RangeInclusive;

use crate::search::Family;
use crate::{Claim, Control, Result};

/// A stored family has at most this many optional items, so that none is a long job to expand.
const MAX_OPTIONAL: usize = 12;
const HEADER: usize = 3;
/// Itemsets in a run, roughly.
const RUN: usize = 1 << 14;

/// Each family is its count in two words, its two lengths in one, and its items.
pub(super) struct Families<'c> {
    words: Vec<u32>,
    /// Where each run of families ends. Runs are the unit of parallel work.
    run_ends: Vec<usize>,
    itemsets_in_run: usize,
    claim: Claim<'c>,
}

impl<'c> Families<'c> {
    pub fn new(control: &'c Control) -> Self {
        Self { words: Vec::new(), run_ends: Vec::new(), itemsets_in_run: 0, claim: control.empty_claim() }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.words)
    }

    /// Stores the members of `family` whose size is in `sizes`.
    #[inline]
    pub fn push_within(&mut self, family: Family, sizes: &RangeInclusive<usize>, control: &Control) -> Result<()> {
        let Family { count, base, optional } = family;
        let largest = base.len() + optional.len();
        if base.len() > *sizes.end() || largest < *sizes.start() {
            Ok(())
        } else if base.len() >= *sizes.start() && largest <= *sizes.end() && optional.len() <= MAX_OPTIONAL {
            self.push(family)
        } else if base.len() == *sizes.end() {
            self.push(Family { count, base, optional: &[] })
        } else if largest == *sizes.start() {
            self.push(Family { count, base: &[base, optional].concat(), optional: &[] })
        } else {
            self.split(family, sizes, control)
        }
    }

    /// Stores a family as smaller ones: one for each optional item that could come first.
    #[cold]
    fn split(&mut self, family: Family, sizes: &RangeInclusive<usize>, control: &Control) -> Result<()> {
        let mut base = family.base.to_vec();
        for (index, &first) in family.optional.iter().enumerate() {
            control.check()?;
            base.push(first);
            self.push_within(
                Family { base: &base, optional: &family.optional[index + 1..], ..family },
                sizes,
                control,
            )?;
            base.pop();
        }
        self.push_within(Family { optional: &[], ..family }, sizes, control)
    }

    #[inline]
    pub fn push(&mut self, Family { count, base, optional }: Family) -> Result<()> {
        self.claim.reserve(&mut self.words, HEADER + base.len() + optional.len())?;
        self.words.extend_from_slice(&[count as u32, (count >> 32) as u32, (base.len() << 4 | optional.len()) as u32]);
        self.words.extend_from_slice(base);
        if !optional.is_empty() {
            self.words.extend_from_slice(optional);
        }
        self.itemsets_in_run += 1 << optional.len();
        if self.itemsets_in_run >= RUN {
            self.run_ends.push(self.words.len());
            self.itemsets_in_run = 0;
        }
        Ok(())
    }

    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        let ends = self.run_ends.iter().copied().chain([self.words.len()]);
        ends.scan(0, |start, end| Some(Run(&self.words[std::mem::replace(start, end)..end])))
    }
}

/// Iterates over consecutive stored families.
#[derive(Clone, Copy)]
pub(super) struct Run<'a>(&'a [u32]);

impl<'a> Iterator for Run<'a> {
    type Item = Family<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Family<'a>> {
        let (&[low, high, lengths], rest) = self.0.split_first_chunk()?;
        let (base, rest) = rest.split_at(lengths as usize >> 4);
        let (optional, rest) = rest.split_at(lengths as usize & 15);
        self.0 = rest;
        Some(Family { count: u64::from(high) << 32 | u64::from(low), base, optional })
    }
}

/// The number of members of `family` whose size is in `sizes`, and the items in them. Exact to 2^53.
#[inline]
pub(super) fn measure(family: Family, sizes: &RangeInclusive<usize>) -> (f64, f64) {
    let (base, optional) = (family.base.len(), family.optional.len());
    if base >= *sizes.start() && base + optional <= *sizes.end() && optional < 63 {
        let members = (1_i64 << optional) as f64;
        return (members, members * (base as f64 + 0.5 * optional as f64));
    }
    let (mut members, mut items) = (0.0, 0.0);
    for size in base.max(*sizes.start())..=(base + optional).min(*sizes.end()) {
        let ways = binomial(optional, size - base);
        (members, items) = (members + ways, items + ways * size as f64);
        if members.is_infinite() {
            break;
        }
    }
    (members, items)
}

/// `n` choose `k`, which is infinite where a double cannot hold it.
pub(crate) fn binomial(n: usize, k: usize) -> f64 {
    let mut ways = 1.0_f64;
    for chosen in 0..k.min(n - k) {
        ways = ways * (n - chosen) as f64 / (chosen + 1) as f64;
        if ways.is_infinite() {
            break;
        }
    }
    ways
}
