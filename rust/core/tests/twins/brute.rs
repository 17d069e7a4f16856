//! The slow twins: every answer by its definition, over the whole power set of a few items.

use std::cmp::Reverse;

use basketry_core::bitmap::Kernel;
use basketry_core::data::Transactions;
use basketry_core::search::Kind;
use basketry_core::{Control, Itemsets, Price};
use fastrand::Rng;

pub const PRICE: Price = Price { per_row: 40.0, per_item: 4.0 };
pub const KINDS: [Kind; 4] = [Kind::Frequent, Kind::Closed, Kind::Maximal, Kind::Free];

pub type Found = Vec<(Vec<u32>, u64)>;

/// Random transactions, with the count of every itemset, indexed by its bit mask.
pub struct Case {
    pub data: Transactions,
    pub items: u32,
    pub counts: Vec<u64>,
}

pub fn items_of(mask: usize) -> Vec<u32> {
    (0..32).filter(|item| mask >> item & 1 == 1).collect()
}

pub fn mask_of(items: &[u32]) -> usize {
    items.iter().map(|item| 1 << item).sum()
}

impl Case {
    /// Has duplicate rows, empty rows, items in every row, and often frequencies.
    pub fn random(rng: &mut Rng, rows: usize, items: u32) -> Self {
        let density = *rng.choice(&[0.1, 0.4, 0.7, 0.95]).unwrap();
        let shares: Vec<f64> =
            (0..items).map(|_| if rng.u8(..12) == 0 { 1.0 } else { density * (0.5 + rng.f64() / 2.0) }).collect();
        let mut masks: Vec<usize> = Vec::new();
        for row in 0..rows {
            let fresh =
                (0..items).filter(|&item| rng.f64() < shares[item as usize]).map(|item| 1 << item).sum::<usize>();
            // The first item implies the second, which gives perfect extensions below the root.
            let fresh = (fresh | (fresh & 1) << 1) & ((1 << items) - 1);
            masks.push(if row > 0 && rng.u8(..5) == 0 { masks[rng.usize(..row)] } else { fresh });
        }
        let heaviest = *rng.choice(&[1, 1, 5, 1 << 36]).unwrap();
        let frequencies: Vec<u64> = (0..rows).map(|_| rng.u64(1..=heaviest)).collect();

        let mut counts = vec![0; 1 << items];
        masks.iter().zip(&frequencies).for_each(|(&mask, frequency)| counts[mask] += frequency);
        for bit in (0..items).map(|item| 1 << item) {
            (0..counts.len()).filter(|mask| mask & bit == 0).for_each(|mask| counts[mask] += counts[mask | bit]);
        }
        let lists = masks.iter().map(|&mask| items_of(mask)).collect();
        Self {
            data: Transactions::new(lists, items as usize, frequencies, &Control::unlimited()).unwrap(),
            items,
            counts,
        }
    }

    pub fn random_min_count(&self, rng: &mut Rng) -> u64 {
        self.counts[rng.usize(..self.counts.len()) & rng.usize(..) | rng.usize(..self.counts.len())].max(1)
    }

    pub fn random_items(&self, rng: &mut Rng, share: f64) -> Vec<u32> {
        (0..self.items).filter(|_| rng.f64() < share).collect()
    }

    /// In canonical order.
    pub fn itemsets(&self, kind: Kind, min_count: u64) -> Found {
        let qualifies = |&mask: &usize| {
            let count = self.counts[mask];
            let neighbours = || (0..self.items).map(|item| mask ^ 1 << item);
            count >= min_count
                && match kind {
                    Kind::Frequent => true,
                    Kind::Closed => neighbours().all(|other| other < mask || self.counts[other] < count),
                    Kind::Maximal => neighbours().all(|other| other < mask || self.counts[other] < min_count),
                    Kind::Free => neighbours().all(|other| other > mask || self.counts[other] > count),
                }
        };
        let mut found: Found =
            (1..self.counts.len()).filter(qualifies).map(|mask| (items_of(mask), self.counts[mask])).collect();
        found.sort_by_cached_key(|(items, count)| (Reverse(*count), items.len(), items.clone()));
        found
    }
}

pub fn listed(itemsets: &Itemsets) -> Found {
    itemsets.lists.iter().map(<[u32]>::to_vec).zip(itemsets.counts.iter().copied()).collect()
}

/// Checks seeded cases of awkward sizes, on every kernel of this CPU, with one thread and with several.
pub fn for_each_case(seed: u64, check: impl Fn(&Case, &mut Rng, &Control) + Sync) {
    let mut rng = Rng::with_seed(seed);
    for threads in [1, 4] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        for kernel in Kernel::supported() {
            for rows in [0, 1, 2, 7, 63, 64, 65, 513, 20_000] {
                for items in [0, 1, 3, 6, 9, 9, 11, 13] {
                    pool.install(|| {
                        check(
                            &Case::random(&mut rng, rows, items),
                            &mut rng,
                            &Control::new(u64::MAX, Default::default(), kernel),
                        )
                    });
                }
            }
        }
    }
}
