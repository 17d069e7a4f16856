//! Which items occur with which. Discovery, the test of order, Apriori and the recommender all count pairs here.
//!
//! The pairs of one item are counted from its rows, into one array by id that stays in the cache. What does not stay
//! there is the rows, which lie all over the data: [`Transactions::visit_rows`] hides most of that wait.

use std::cmp::Reverse;
use std::ops::AddAssign;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::data::{NONE, Transactions};
use crate::sort::sort_into_bins;
use crate::{Claim, Control, Result};

/// [`CommonPairs`] keeps a pair for every so many lines of the data, or this many if that is more.
const LINES_PER_PAIR: usize = 16;
const FEW_PAIRS: usize = 1 << 16;
/// It takes no more than this share of the budget.
const MEMORY_SHARE: u64 = 8;

/// The items in some rows, each with the sum of a weight over those that hold it. Reused from one set of rows to the next.
pub(crate) struct Neighbours<T = u64> {
    /// The first `len` are the items. There is room for all, and one more.
    items: Vec<u32>,
    len: usize,
    /// By id.
    sums: Vec<T>,
}

impl<T: Copy + Default + PartialEq + AddAssign> Neighbours<T> {
    pub fn new(items: usize) -> Self {
        Self { items: vec![0; items + 1], len: 0, sums: vec![T::default(); items] }
    }

    /// Sums `weight` of each row for the ids under `below`.
    pub fn add_up(
        &mut self,
        data: &Transactions,
        rows: &[u32],
        below: u32,
        weight: impl Fn(usize) -> T,
        control: &Control,
    ) -> Result<()> {
        self.clear();
        data.visit_rows(rows, control, |row, held| {
            let weight = weight(row);
            self.add(held.iter().take_while(|&&item| item < below).map(|&item| (item, weight)));
        })
    }

    /// Adds each weight to the sum of its item. No weight may bring a sum back to the default.
    #[inline(always)]
    pub fn add(&mut self, weighted: impl Iterator<Item = (u32, T)>) {
        let (items, sums, mut len) = (&mut self.items[..], &mut self.sums[..], self.len);
        // An item that was seen before is overwritten by the next, which spares a branch.
        for (item, weight) in weighted {
            let sum = &mut sums[item as usize];
            items[len] = item;
            len += usize::from((*sum == T::default()) & (weight != T::default()));
            *sum += weight;
        }
        self.len = len;
    }

    pub fn clear(&mut self) {
        self.items[..self.len].iter().for_each(|&item| self.sums[item as usize] = T::default());
        self.len = 0;
    }

    /// In no particular order.
    pub fn items(&self) -> &[u32] {
        &self.items[..self.len]
    }

    #[inline]
    pub fn of(&self, item: u32) -> T {
        self.sums[item as usize]
    }
}

impl Neighbours {
    /// Counts every item of `rows`.
    pub fn count(&mut self, data: &Transactions, rows: &[u32], control: &Control) -> Result<()> {
        self.add_up(data, rows, NONE, |row| data.frequency(row), control)
    }

    /// Takes counts that are already known.
    pub fn set(&mut self, counts: &[(u32, u64)]) {
        self.clear();
        for (place, &(item, count)) in counts.iter().enumerate() {
            (self.items[place], self.sums[item as usize]) = (item, count);
        }
        self.len = counts.len();
    }
}

/// All the pairs with at least some count, which is as low as a fixed amount of memory allows.
pub(crate) struct CommonPairs<'c> {
    pub least: u64,
    /// By id, where its pairs start.
    offsets: Vec<usize>,
    pairs: Vec<(u32, u64)>,
    _claim: Claim<'c>,
}

impl<'c> CommonPairs<'c> {
    /// The pairs of `sources`, and perhaps of other items, with a count of `least` or more if they fit.
    pub fn count(data: &Transactions, sources: &[u32], least: u64, control: &'c Control) -> Result<Self> {
        let (index, counts, lines) = (data.index(control)?, data.item_counts(), data.rows().items.len());
        // Counting each pair from its higher id alone halves the work, but takes the rows of every item.
        let is_halved = 2 * sources.iter().map(|&item| index.rows(item).len()).sum::<usize>() > lines;
        let mut firsts = if is_halved { data.frequent_items(least) } else { sources.to_vec() };
        firsts.sort_unstable_by_key(|&item| Reverse(counts[item as usize]));

        // A pair is held once while it is counted, and then for each of its items.
        let affordable = (control.available() / MEMORY_SHARE) as usize / size_of::<[Pair; 3]>();
        let capacity = (lines / LINES_PER_PAIR).max(FEW_PAIRS).min(affordable);
        let kept = KeptPairs { pairs: Mutex::default(), least: AtomicU64::new(least), capacity };
        let (mut claim, next) = (control.claim::<usize>(counts.len())?, AtomicUsize::new(0));
        // The commonest come first, so that `least` has risen by the turn of the rare, which it then spares.
        (0..rayon::current_num_threads()).into_par_iter().try_for_each(|_| {
            let mut neighbours = Neighbours::new(counts.len());
            while let Some(&first) = firsts.get(next.fetch_add(1, Relaxed)) {
                let least = kept.least.load(Relaxed);
                if counts[first as usize] < least {
                    break;
                }
                let below = if is_halved { first } else { NONE };
                neighbours.add_up(data, index.rows(first), below, |row| data.frequency(row), control)?;
                let pairs = neighbours.items().iter().map(|&second| (first, second, neighbours.of(second)));
                kept.add(pairs.filter(|&(_, second, count)| count >= least && second != first).collect());
            }
            Ok(())
        })?;

        let (least, found) = (kept.least.into_inner(), kept.pairs.into_inner().expect("no thread panics here"));
        let ends = 1 + usize::from(is_halved);
        let entries = |place: usize| {
            let (first, second, count) = found[place];
            [(first as usize, (second, count)), (second as usize, (first, count))].into_iter().take(ends)
        };
        let _found = control.claim::<Pair>(found.len())?;
        let mut pairs = claim.zeroed(ends * found.len())?;
        let offsets = sort_into_bins(found.len(), entries, counts.len(), &mut pairs, control)?;
        let lists = crate::lists::split_into(&mut pairs, offsets.windows(2).map(|ends| ends[1] - ends[0]));
        lists.into_par_iter().for_each(|list| list.sort_unstable_by_key(|&(item, count)| (Reverse(count), item)));
        Ok(Self { least, offsets, pairs, _claim: claim })
    }

    /// The other item and the count of each pair of a source, commonest first.
    pub fn of(&self, source: u32) -> &[(u32, u64)] {
        &self.pairs[self.offsets[source as usize]..self.offsets[source as usize + 1]]
    }

    /// Those of them that have one of these `counts`.
    pub fn within(&self, source: u32, counts: std::ops::Range<u64>) -> &[(u32, u64)] {
        let pairs = self.of(source);
        let place = |least: u64| pairs.partition_point(|&(_, count)| count >= least);
        &pairs[place(counts.end)..place(counts.start)]
    }
}

type Pair = (u32, u32, u64);

/// The pairs so far that have a count of `least` or more.
struct KeptPairs {
    pairs: Mutex<Vec<Pair>>,
    least: AtomicU64,
    capacity: usize,
}

impl KeptPairs {
    fn add(&self, more: Vec<Pair>) {
        let mut pairs = self.pairs.lock().expect("no thread panics here");
        let mut least = self.least.load(Relaxed);
        pairs.extend(more.into_iter().filter(|pair| pair.2 >= least));
        while pairs.len() > self.capacity {
            least += least.div_ceil(2);
            pairs.retain(|pair| pair.2 >= least);
        }
        self.least.store(least, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bitmap::Kernel;
    use crate::{Lists, MemoryInUse};

    #[test]
    fn common_pairs_are_all_those_that_reach_their_least() {
        let mut rng = fastrand::Rng::with_seed(11);
        for (budget, sources) in [(u64::MAX, 60), (u64::MAX, 5), (300_000, 60), (300_000, 20)] {
            let rows: Lists =
                (0..400).map(|_| (0..60).filter(|&item| rng.u32(..6 + item) < 3).collect::<Vec<_>>()).collect();
            let frequencies = (0..400).map(|_| rng.u64(1..4)).collect();
            let data = Transactions::new(rows, 60, frequencies, &Control::unlimited()).unwrap();
            let (control, sources) =
                (Control::new(budget, MemoryInUse::default(), Kernel::best()), Vec::from_iter(0..sources));
            let pairs = CommonPairs::count(&data, &sources, 2, &control).unwrap();
            assert_eq!(pairs.least > 2, budget < u64::MAX);
            for &first in &sources {
                let holds = |row: &usize, item: u32| data.rows().get(*row).contains(&item);
                let count = |second| {
                    (0..400).filter(|row| holds(row, first) && holds(row, second)).map(|row| data.frequency(row)).sum()
                };
                let mut expected: Vec<(u32, u64)> = (0..60).map(|second| (second, count(second))).collect();
                expected.retain(|&(second, count)| second != first && count >= pairs.least);
                expected.sort_by_key(|&(_, count)| Reverse(count));
                assert_eq!(pairs.of(first), expected);
            }
        }
    }
}
