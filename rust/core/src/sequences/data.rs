//! Transactions in the order of their customers and times.

use std::ops::Range;

use rayon::prelude::*;

use crate::data::{NONE, Transactions, normalise};
use crate::lists::offsets_where;
use crate::sort::sort_by;
use crate::{Claim, Control, Lists, Result};

/// The fewest transactions that are worth handing to another thread.
const BLOCK: usize = 1 << 13;

/// The transactions of each customer, earliest first.
pub struct Events<'d> {
    data: &'d Transactions,
    /// The customer, the time and the row of each transaction.
    sorted: Vec<(u32, i64, u32)>,
    /// Where each customer's transactions start.
    starts: Vec<usize>,
    _claim: Claim<'d>,
}

impl<'d> Events<'d> {
    /// Each slice has an entry for each row. Every occurrence of a row of the customer [`NONE`] is a customer.
    pub fn new(data: &'d Transactions, customers: &[u32], times: &[i64], control: &'d Control) -> Result<Self> {
        let claim = control.claim::<[u64; 3]>(times.len())?;
        let events = (customers, times, 0..times.len() as u32).into_par_iter();
        let mut sorted: Vec<_> = events.with_min_len(BLOCK).map(|(&who, &time, row)| (who, time, row)).collect();
        // As one integer, which is compared without a branch.
        let key = |&(who, time, row): &(u32, i64, u32)| {
            u128::from(who) << 96 | u128::from(time.abs_diff(i64::MIN)) << 32 | u128::from(row)
        };
        if sorted.par_windows(2).with_min_len(BLOCK).any(|pair| key(&pair[0]) > key(&pair[1])) {
            sort_by(&mut sorted, &|a, b| key(a).cmp(&key(b)), control)?;
        }
        let starts = offsets_where(sorted.len(), |event| starts_history(&sorted, event));
        Ok(Self { data, sorted, starts, _claim: claim })
    }

    /// For each of the [`sequences`](Self::sequences), the row of its earliest transaction.
    pub fn first_rows(&self) -> Vec<u32> {
        self.starts[..self.starts.len() - 1].iter().map(|&start| self.sorted[start].2).collect()
    }

    /// From a value for each row, or none: that of the earliest transaction of each sequence.
    pub fn by_sequence(&self, values: &[u32]) -> Vec<u32> {
        let first_rows = if values.is_empty() { Vec::new() } else { self.first_rows() };
        first_rows.iter().map(|&row| values[row as usize]).collect()
    }

    /// The same for each element that is not empty: the value of its first transaction that has an item.
    pub fn by_step(&self, values: &[u32], control: &'d Control) -> Result<(Vec<u32>, Claim<'d>)> {
        let (claim, mut found) = (control.claim::<u32>(values.len())?, Vec::with_capacity(values.len()));
        for ends in self.starts.windows(2).take_while(|_| !values.is_empty()) {
            control.check()?;
            for together in self.sorted[ends[0]..ends[1]].chunk_by(|a, b| a.1 == b.1) {
                let mut rows = together.iter().map(|event| event.2 as usize);
                found.extend(rows.find(|&row| !self.data.rows().get(row).is_empty()).map(|row| values[row]));
            }
        }
        Ok((found, claim))
    }

    /// With the transactions of one customer and time as one element.
    pub fn sequences(&self, control: &'d Control) -> Result<Sequences<'d>> {
        let Self { data, sorted, .. } = self;
        let (mut claim, mut scratch) = (control.empty_claim(), control.claim::<u32>(sorted.len())?);
        let rows: Vec<u32> = sorted.par_iter().with_min_len(BLOCK).map(|event| event.2).collect();
        let mut elements = data.project(&rows, &[], control)?;
        claim.add::<u8>(elements.bytes())?;
        claim.add::<i64>(sorted.len() + 2 * self.starts.len())?;

        let starts_element = |event: usize| starts_history(sorted, event) || sorted[event - 1].1 != sorted[event].1;
        let (times, starts) = if (0..sorted.len()).into_par_iter().with_min_len(BLOCK).all(starts_element) {
            (sorted.par_iter().with_min_len(BLOCK).map(|event| event.1).collect(), self.starts.clone())
        } else {
            // Rows are joined by dropping the offsets between them.
            scratch.add::<[usize; 2]>(sorted.len())?;
            let firsts = offsets_where(sorted.len(), starts_element);
            let offsets = firsts.par_iter().with_min_len(BLOCK).map(|&event| elements.offsets[event]).collect();
            elements = normalise(Lists::new(offsets, elements.items.into_owned()), control)?;
            let times = firsts[..elements.len()].par_iter().with_min_len(BLOCK).map(|&event| sorted[event].1).collect();
            (times, offsets_where(elements.len(), |element| starts_history(sorted, firsts[element])))
        };
        let weight =
            |&start: &usize| if sorted[start].0 == NONE { data.frequency(sorted[start].2 as usize) } else { 1 };
        let weights = self.starts[..self.starts.len() - 1].par_iter().with_min_len(BLOCK).map(weight).collect();
        Ok(Sequences { elements, times, starts, weights, items: data.item_counts().len(), claim })
    }
}

/// Is this one of the `sorted` events the first of its customer?
#[inline]
fn starts_history(sorted: &[(u32, i64, u32)], event: usize) -> bool {
    event == 0 || sorted[event].0 == NONE || sorted[event - 1].0 != sorted[event].0
}

/// Sequences of elements, which are numbered through all of them.
pub struct Sequences<'c> {
    /// Each ascends.
    pub(super) elements: Lists<'static>,
    /// By element.
    pub(super) times: Vec<i64>,
    starts: Vec<usize>,
    /// The customers that each sequence stands for.
    weights: Vec<u64>,
    /// One more than the highest id.
    pub(super) items: usize,
    claim: Claim<'c>,
}

impl<'c> Sequences<'c> {
    pub(super) fn new(items: usize, control: &'c Control) -> Self {
        let (times, weights) = Default::default();
        Self { elements: Lists::default(), times, starts: vec![0], weights, items, claim: control.empty_claim() }
    }

    /// Adds an element to the sequence that is being built.
    #[inline]
    pub(super) fn push(&mut self, items: &[u32], time: i64) -> Result<()> {
        self.elements.reserve(items.len(), &mut self.claim)?;
        self.claim.reserve(&mut self.times, 1)?;
        self.elements.push(items.iter().copied());
        self.times.push(time);
        Ok(())
    }

    /// Ends the sequence that is being built.
    #[inline]
    pub(super) fn close(&mut self, weight: u64) -> Result<()> {
        self.claim.reserve(&mut self.starts, 1)?;
        self.claim.reserve(&mut self.weights, 1)?;
        self.starts.push(self.times.len());
        self.weights.push(weight);
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.weights.len()
    }

    /// The number of customers.
    pub fn total(&self) -> u64 {
        self.weights.iter().sum()
    }

    #[inline]
    pub(super) fn weight(&self, sequence: usize) -> u64 {
        self.weights[sequence]
    }

    pub(super) fn is_weighted(&self) -> bool {
        self.weights.iter().any(|&weight| weight != 1)
    }

    /// The elements of a sequence.
    #[inline]
    pub(super) fn span(&self, sequence: usize) -> Range<usize> {
        self.starts[sequence]..self.starts[sequence + 1]
    }

    /// The items of some consecutive elements, end to end.
    #[inline]
    pub(super) fn cells_in(&self, elements: Range<usize>) -> &[u32] {
        &self.elements.items[self.elements.offsets[elements.start]..self.elements.offsets[elements.end]]
    }

    #[inline]
    pub(super) fn cells(&self, sequence: usize) -> &[u32] {
        self.cells_in(self.span(sequence))
    }

    /// Whether an element holds all of `items`.
    #[inline]
    pub(super) fn holds(&self, element: usize, items: &[u32]) -> bool {
        let held = self.elements.get(element);
        items.iter().all(|item| held.binary_search(item).is_ok())
    }

    /// The first of `elements`, which are of one sequence, that is more than `limit` later than the first of them.
    #[inline]
    pub(super) fn horizon(&self, elements: Range<usize>, limit: Option<u64>) -> usize {
        let Some(limit) = limit else { return elements.end };
        let times = &self.times[elements.clone()];
        elements.start + times.partition_point(|time| time.abs_diff(times[0]) <= limit)
    }

    /// The `chosen` sequences with only the items that `min_count` of their customers have, and the old id of each
    /// of those. The new ids keep their order. The elements of `self` need not be sorted. With `keeps_places`, an
    /// element that is left empty stays, so that the two beside it do not become neighbours.
    pub(super) fn reduced<'r>(
        &self,
        chosen: &[usize],
        min_count: u64,
        keeps_places: bool,
        control: &'r Control,
    ) -> Result<(Sequences<'r>, Vec<u32>)> {
        // The count of each item, and the last sequence that added to it.
        let mut tallies = vec![(0, usize::MAX); self.items];
        for &sequence in chosen {
            control.check()?;
            for &item in self.cells(sequence) {
                let (count, last) = &mut tallies[item as usize];
                *count += u64::from(std::mem::replace(last, sequence) != sequence) * self.weights[sequence];
            }
        }
        let ids: Vec<u32> =
            (0..).zip(tallies).filter_map(|(id, (count, _))| (count >= min_count).then_some(id)).collect();
        let mut new_ids = vec![NONE; self.items];
        ids.iter().zip(0..).for_each(|(&old, new)| new_ids[old as usize] = new);

        let (mut reduced, mut kept) = (Sequences::new(ids.len(), control), Vec::new());
        for &sequence in chosen.iter().take_while(|_| !ids.is_empty()) {
            control.check()?;
            for element in self.span(sequence) {
                let (items, mut len) = (self.elements.get(element), 0);
                reduced.claim.fit(&mut kept, items.len())?;
                // An item that is dropped is overwritten by the next, which spares a branch.
                for &item in items {
                    kept[len] = new_ids[item as usize];
                    len += usize::from(kept[len] != NONE);
                }
                if len > 0 || keeps_places {
                    kept[..len].sort_unstable();
                    reduced.push(&kept[..len], self.times[element])?;
                }
            }
            if reduced.times.len() > reduced.starts[reduced.len()] {
                reduced.close(self.weights[sequence])?;
            }
        }
        Ok((reduced, ids))
    }

    /// Without the elements that are empty. With `merge_repeats`, also without those that equal the one before.
    pub fn into_steps(self, merge_repeats: bool, control: &'c Control) -> Result<Self> {
        if !merge_repeats && self.elements.iter().all(|items| !items.is_empty()) {
            return Ok(self);
        }
        let mut steps = Self::new(self.items, control);
        for sequence in 0..self.len() {
            control.check()?;
            let mut last = &[][..];
            for element in self.span(sequence) {
                let items = self.elements.get(element);
                if !(items.is_empty() || merge_repeats && items.iter().eq(last)) {
                    steps.push(items, self.times[element])?;
                    last = items;
                }
            }
            steps.close(self.weights[sequence])?;
        }
        Ok(steps)
    }

    /// The same sequences with time running backwards.
    pub(super) fn reversed(&self, control: &'c Control) -> Result<Self> {
        let mut reversed = Self::new(self.items, control);
        for sequence in 0..self.len() {
            control.check()?;
            self.span(sequence).rev().try_for_each(|at| reversed.push(self.elements.get(at), !self.times[at]))?;
            reversed.close(self.weights[sequence])?;
        }
        Ok(reversed)
    }

    /// A row for each sequence, with all that it has at any time.
    pub(super) fn merged(&self, control: &Control) -> Result<Transactions> {
        control.claim::<u32>(self.elements.items.len() + 4 * self.len())?;
        let offsets = self.starts.iter().map(|&element| self.elements.offsets[element]).collect();
        Transactions::new(Lists::new(offsets, self.elements.items.to_vec()), self.items, self.weights.clone(), control)
    }
}
