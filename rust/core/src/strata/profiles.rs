//! The *profile* of an itemset, which is its count in each cell, and the tables that follow from four of them.
//! One thread remembers the profiles that it has taken.

use foldhash::HashMap;

use super::shares::Shares;
use super::{Comparison, Population};
use crate::bitmap::ones_within;
use crate::data::NONE;
use crate::statistics::Table;

/// A thread forgets its profiles when they take its part of this share of the budget, or this many bytes.
const MEMORY_SHARE: u64 = 16;
const MEMORY_BYTES: u64 = 8 << 20;
/// What a remembered itemset takes besides its counts.
const ENTRY_BYTES: usize = 80;

pub(crate) struct Profiles<'s> {
    population: &'s Population<'s>,
    /// Where in `counts` each profile starts. After an itemset, a key may have [`NONE`] and then the items that
    /// the size does not count; that profile is by stratum.
    starts: HashMap<Box<[u32]>, usize>,
    counts: Vec<u64>,
    most_bytes: usize,
    key: Vec<u32>,
    bitmaps: [Vec<u64>; 2],
    tables: Vec<Table>,
    pivot: Pivot,
}

/// The commoner item of the last pair. If it is in several pairs in turn, a bitmap of its rows pays for itself.
#[derive(Default)]
struct Pivot {
    item: u32,
    /// Empty until the second pair.
    rows: Vec<u64>,
}

impl Pivot {
    /// The rows that hold `itemset`, if that is a pair of rare items with the same commoner one as the last.
    fn rows_with<'p>(&'p mut self, itemset: &[u32], population: &'p Population) -> Option<impl Iterator<Item = u32>> {
        let (index, items) = (population.index(), population.data().item_counts().len());
        let mut pair: [u32; 2] = itemset.try_into().ok().filter(|pair: &[u32; 2]| (pair[1] as usize) < items)?;
        pair.sort_by_key(|&item| index.rows(item).len());
        let [rarer, commoner] = pair;
        if index.bitmap(commoner).is_some() {
            return None;
        }
        if std::mem::replace(&mut self.item, commoner) != commoner {
            self.rows.clear();
            return None;
        }
        if self.rows.is_empty() {
            index.mark_rows(&[commoner], &mut self.rows);
        }
        Some(index.rows(rarer).iter().copied().filter(|&row| self.rows[row as usize / 64] >> (row % 64) & 1 == 1))
    }
}

impl<'s> Profiles<'s> {
    pub fn new(population: &'s Population<'s>) -> Self {
        let share = population.control.available() / MEMORY_SHARE / rayon::current_num_threads() as u64;
        Self {
            population,
            starts: HashMap::default(),
            counts: Vec::new(),
            most_bytes: MEMORY_BYTES.min(share) as usize,
            key: Vec::new(),
            bitmaps: Default::default(),
            tables: Vec::new(),
            pivot: Pivot::default(),
        }
    }

    /// The table of a comparison in each stratum.
    pub fn tables(&mut self, comparison: Comparison) -> &[Table] {
        let Comparison { among, antecedent, consequent, tested } = comparison;
        self.make_room();
        let population = self.population;
        let uncounted = Some(comparison.uncounted()).filter(|items| !population.follows_cells(items));
        let starts = [[antecedent, consequent], [antecedent, &[]], [among, consequent], [among, &[]]]
            .map(|parts| self.start(parts, uncounted));
        let len = if uncounted.is_some() { population.strata() } else { population.cells.len() };
        let [both, x, y, total] = starts.map(|start| &self.counts[start..][..len]);
        let table = |at: usize| [both[at], x[at] - both[at], y[at] - both[at], total[at] + both[at] - x[at] - y[at]];

        self.tables.clear();
        if uncounted.is_some() {
            self.tables.extend((0..len).map(table));
            return &self.tables;
        }
        self.tables.resize(population.strata(), [0; 4]);
        // The quadrants whose rows hold the item that is not counted, and then the other two.
        let [with, without] = if tested.is_some() { [[0, 1], [2, 3]] } else { [[0, 2], [1, 3]] };
        for (place, cell) in population.cells.iter().enumerate() {
            let table = table(place);
            for (stratum, quadrants) in [(cell.having, with), (cell.lacking, without)] {
                let sums = &mut self.tables[stratum as usize];
                quadrants.into_iter().for_each(|quadrant| sums[quadrant] += table[quadrant]);
            }
        }
        &self.tables
    }

    /// A floor under the expected count of a rule for `item` that has these `hits`. See [`Shares`].
    pub fn least_expected(&mut self, antecedent: &[u32], item: u32, hits: u64) -> f64 {
        let population = self.population;
        if population.strata() == 1 || !population.follows_cells(&[item]) {
            return 0.0;
        }
        let alone = Comparison { among: &[], antecedent: &[], consequent: &[item], tested: None };
        let shares = population.least_shares.of(item, || Shares::new(&population.cells, self.tables(alone)));
        self.make_room();
        let start = self.start([antecedent, &[]], None);
        shares.least_expected(&self.counts[start..], hits)
    }

    fn make_room(&mut self) {
        if self.starts.len() * ENTRY_BYTES + size_of_val(&self.counts[..]) > self.most_bytes {
            self.starts.clear();
            self.counts.clear();
        }
    }

    /// Where the profile of the union of `parts` starts: by cell, or by the strata without `uncounted`.
    fn start(&mut self, parts: [&[u32]; 2], uncounted: Option<&[u32]>) -> usize {
        self.key.clear();
        parts.iter().for_each(|part| self.key.extend_from_slice(part));
        self.key.sort_unstable();
        self.key.dedup();
        let len = self.key.len();
        if let Some(uncounted) = uncounted {
            self.key.push(NONE);
            self.key.extend_from_slice(uncounted);
        }
        if let Some(&start) = self.starts.get(&self.key[..]) {
            return start;
        }
        let (population, start) = (self.population, self.counts.len());
        self.starts.insert(self.key[..].into(), start);
        let itemset = &self.key[..len];
        let Some(uncounted) = uncounted else {
            self.counts.resize(start + population.cells.len(), 0);
            match self.pivot.rows_with(itemset, population) {
                Some(rows) => population.count_rows_by_cell(rows, &mut self.counts[start..]),
                None => population.count_by_cell(itemset, &mut self.counts[start..], &mut self.bitmaps[0]),
            }
            return start;
        };
        let mut count = || count_by_stratum(population, itemset, uncounted, &mut self.bitmaps);
        match population.shared_profile(itemset, uncounted) {
            Some(shared) => self.counts.extend_from_slice(shared.get_or_init(count)),
            None => self.counts.extend_from_slice(&count()),
        }
        start
    }
}

/// The count of `itemset` in each stratum, by the size without `uncounted`. `held` and `moved` are any buffers.
fn count_by_stratum(
    population: &Population,
    itemset: &[u32],
    uncounted: &[u32],
    [held, moved]: &mut [Vec<u64>; 2],
) -> Box<[u64]> {
    let (mut by_cell, mut counts) = (vec![0; population.cells.len()], vec![0; population.strata()]);
    population.count_by_cell(itemset, &mut by_cell, held);
    population.cells.iter().zip(by_cell).for_each(|(cell, count)| counts[cell.lacking as usize] += count);
    population.mark_any(uncounted, moved, held);
    population.mark_rows(itemset, held);
    let mut stratum_of = population.strata_without(uncounted);
    for row in ones_within(|word| held[word] & moved[word], 0..population.cell_of.len()) {
        let (cell, frequency) = (population.cell_of[row] as usize, population.data().frequency(row));
        counts[population.cells[cell].lacking as usize] -= frequency;
        counts[stratum_of(row)] += frequency;
    }
    counts.into()
}
