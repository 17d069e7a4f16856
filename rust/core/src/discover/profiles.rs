//! The *profile* of an itemset, which is its count in each stratum. One thread remembers those that it has taken.

use foldhash::HashMap;

use crate::Control;
use crate::data::Population;

/// A thread forgets its profiles when they take its part of this share of the budget, or this many bytes.
const MEMORY_SHARE: u64 = 16;
const MEMORY_BYTES: u64 = 8 << 20;
/// What a remembered itemset takes besides its counts.
const ENTRY_BYTES: usize = 80;

pub(super) struct Profiles<'s> {
    population: &'s Population<'s>,
    /// Where in `counts` each profile starts.
    starts: HashMap<Box<[u32]>, usize>,
    counts: Vec<u64>,
    capacity: usize,
    itemset: Vec<u32>,
    rows: Vec<u64>,
}

impl<'s> Profiles<'s> {
    pub fn new(population: &'s Population<'s>, control: &Control) -> Self {
        let bytes = MEMORY_BYTES.min(control.max_memory() / MEMORY_SHARE / rayon::current_num_threads() as u64);
        let capacity = bytes as usize / (ENTRY_BYTES + size_of_val(&population.sizes[..]));
        Self {
            population,
            starts: HashMap::default(),
            counts: Vec::new(),
            capacity,
            itemset: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// The profiles of some itemsets, each given as items in any order and perhaps one more.
    pub fn of<const N: usize>(&mut self, itemsets: [(&[u32], Option<u32>); N]) -> [&[u64]; N] {
        if self.starts.len() > self.capacity {
            self.starts.clear();
            self.counts.clear();
        }
        let starts = itemsets.map(|(items, another)| self.start(items, another));
        starts.map(|start| &self.counts[start..][..self.population.strata.len()])
    }

    fn start(&mut self, items: &[u32], another: Option<u32>) -> usize {
        self.itemset.clear();
        self.itemset.extend(items.iter().copied().chain(another));
        self.itemset.sort_unstable();
        if let Some(&start) = self.starts.get(&self.itemset[..]) {
            return start;
        }
        let start = self.counts.len();
        self.counts.resize(start + self.population.strata.len(), 0);
        self.population.count_by_stratum(&self.itemset, &mut self.counts[start..], &mut self.rows);
        self.starts.insert(self.itemset[..].into(), start);
        start
    }
}
