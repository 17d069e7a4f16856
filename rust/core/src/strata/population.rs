//! The transactions that a rule is judged on, sorted into *cells*.
//!
//! The rows of a cell have one group, one class of size, and one class of that size less one. So for any item, those
//! that hold it are in one stratum, and the others in the same or the next. Strata ascend with the cells.

use std::ops::Range;
use std::sync::OnceLock;

use super::customers::{AllVisits, Visits};
use super::shares::SharesByItem;
use super::{Design, log_margin, size_class};
use crate::bitmap::{count_within, ones_within};
use crate::data::{Index, NONE, Taxonomy, Transactions, skip_below};
use crate::lists::offsets_of;
use crate::sort::sort_into_bins;
use crate::{Claim, Control, Result};

#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub rows: Range<usize>,
    /// The stratum, for an item, of the rows that hold it.
    pub having: u32,
    /// That of the other rows.
    pub lacking: u32,
}

pub(crate) struct Population<'d> {
    whole: &'d Transactions,
    /// Unless the whole data is wanted, in the order that it has.
    sorted: Option<Transactions>,
    /// None is empty.
    pub cells: Vec<Cell>,
    /// The transactions in each cell, frequencies included.
    pub totals: Vec<u64>,
    /// By row.
    pub cell_of: Vec<u32>,
    sizes: Vec<u32>,
    /// By group, its first stratum, which is that of the size 0; then the number of strata.
    pub first_strata: Vec<usize>,
    /// As in [`Design`], but numbered from 0 without gaps.
    pub customer_of: Vec<u32>,
    pub customers: usize,
    pub(super) all_visits: OnceLock<AllVisits>,
    pub(super) least_shares: SharesByItem,
    pub log_margin: f64,
    design: Design<'d>,
    /// By id, whether other items belong to it. Empty if none do.
    is_group: Vec<bool>,
    /// By id, for a group: the stratum for it of each row that holds it.
    group_strata: Vec<OnceLock<Box<[u32]>>>,
    /// By id, for a group: the count in each of its strata of all the rows, and of its own.
    group_profiles: Vec<[OnceLock<Box<[u64]>>; 2]>,
    /// A bitmap for each of `design.is_known`; empty if all the rows here have a value.
    known: Vec<Vec<u64>>,
    pub control: &'d Control,
    _claim: Claim<'d>,
}

impl<'d> Population<'d> {
    /// The rows of `whole` that have a value in `column`, a place in `design.is_known`; or all of them. They lack
    /// the items that are `unused`, though their sizes do not.
    pub fn new(
        whole: &'d Transactions,
        design: Design<'d>,
        column: Option<usize>,
        unused: &[u32],
        control: &'d Control,
    ) -> Result<Self> {
        let mut claim = control.claim::<[u32; 6]>(whole.rows().len())?;
        let (rows, cells, first_strata) = sort_into_cells(whole.rows().len(), design, column, &mut claim, control)?;

        let mut sorted = None;
        if rows.len() < whole.rows().len() || !rows.is_sorted() || !(unused.is_empty() || whole.has_index()) {
            let copy = whole.select(&rows, unused, control)?;
            // The copy, and its index.
            claim.add::<u8>(2 * copy.rows().bytes())?;
            sorted = Some(copy);
        }
        let data = sorted.as_ref().unwrap_or(whole);
        let index = data.index(control)?;

        let (customer_of, customers) = renumbered(design.customers, &rows);
        // The visits of all customers, and as many again for their baselines and for the comparisons in progress.
        claim.add::<[Visits; 3]>(customer_of.len())?;
        claim.add::<u64>(design.is_known.len() * rows.len().div_ceil(64))?;
        let mut is_group = vec![false; design.taxonomy.ancestors.len()];
        design.taxonomy.ancestors.items.iter().for_each(|&group| is_group[group as usize] = true);
        // A stratum for each row of each group, and at most as much again for the groups' profiles.
        claim.add::<[u32; 2]>(
            is_group.iter().zip(0..).filter(|(is, _)| **is).map(|(_, id)| index.rows(id).len()).sum(),
        )?;
        Ok(Self {
            totals: cells.iter().map(|cell| cell.rows.clone().map(|row| data.frequency(row)).sum()).collect(),
            cell_of: (0..).zip(&cells).flat_map(|(place, cell)| std::iter::repeat_n(place, cell.rows.len())).collect(),
            sizes: rows.iter().map_while(|&row| design.sizes.get(row as usize).copied()).collect(),
            known: design.is_known.iter().map(|is_known| bitmap_of(is_known, &rows)).collect(),
            log_margin: log_margin(!design.sizes.is_empty()),
            all_visits: OnceLock::new(),
            least_shares: SharesByItem::new(whole.item_counts().len(), control),
            whole,
            sorted,
            cells,
            first_strata,
            customer_of,
            customers,
            design,
            group_strata: vec![OnceLock::new(); is_group.len()],
            group_profiles: vec![Default::default(); is_group.len()],
            is_group,
            control,
            _claim: claim,
        })
    }

    /// All the rows, for tests of rules that have only these `items`.
    pub fn with_items(
        whole: &'d Transactions,
        design: Design<'d>,
        items: impl Iterator<Item = u32>,
        control: &'d Control,
    ) -> Result<Self> {
        // Where there are groups, a test looks at the other items of a row too.
        let unused = if design.taxonomy.ancestors.is_empty() { whole.items_other_than(items) } else { Vec::new() };
        Self::new(whole, design, None, &unused, control)
    }

    #[inline]
    pub fn data(&self) -> &Transactions {
        self.sorted.as_ref().unwrap_or(self.whole)
    }

    #[inline]
    pub fn index(&self) -> &Index {
        self.data().index(self.control).expect("the index was built in `new`")
    }

    #[inline]
    pub fn taxonomy(&self) -> &Taxonomy {
        self.design.taxonomy
    }

    pub fn has_customers(&self) -> bool {
        !self.customer_of.is_empty()
    }

    /// The number of strata, some of which may be empty.
    #[inline]
    pub fn strata(&self) -> usize {
        self.first_strata[self.first_strata.len() - 1]
    }

    /// The group and the size class of each stratum, ascending.
    pub fn groups_and_classes(&self) -> impl Iterator<Item = (u32, u32)> {
        let classes = self.first_strata.windows(2).map(|ends| 0..(ends[1] - ends[0]) as u32);
        (0..).zip(classes).flat_map(|(group, classes)| classes.map(move |class| (group, class)))
    }

    /// Can the stratum of a row depend on the item?
    #[inline]
    pub fn has_size_classes(&self) -> bool {
        self.strata() >= self.first_strata.len()
    }

    /// Is the test within the strata just Fisher's?
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.strata() <= 1 && self.log_margin == 0.0
    }

    /// Does leaving `items` out of the size make the strata that the cells tell? Not if it can take off more than one.
    #[inline]
    pub fn follows_cells(&self, items: &[u32]) -> bool {
        !self.has_size_classes() || matches!(*items, [item] if !self.is_group(item))
    }

    #[inline]
    fn is_group(&self, item: u32) -> bool {
        self.is_group.get(item as usize) == Some(&true)
    }

    /// Gives the stratum of rows that have any of `uncounted`, by their size without those. The rows must ascend.
    pub fn strata_without(&self, uncounted: &[u32]) -> impl FnMut(usize) -> usize {
        // A group's items are slow to find in a row, and the same rows are asked about again and again.
        let (mut rows, strata): (&[u32], &[u32]) = match *uncounted {
            [group] if self.is_group(group) => {
                let rows = self.index().rows(group);
                let find = || rows.iter().map(|&row| self.stratum_without(row as usize, uncounted) as u32).collect();
                (rows, self.group_strata[group as usize].get_or_init(find))
            }
            _ => (&[], &[]),
        };
        move |row| {
            if strata.is_empty() {
                return self.stratum_without(row, uncounted);
            }
            rows = skip_below(rows, row as u32);
            strata[strata.len() - rows.len()] as usize
        }
    }

    /// Where all threads keep this profile, if it is one that every rule for a common group needs.
    pub(super) fn shared_profile(&self, itemset: &[u32], uncounted: &[u32]) -> Option<&OnceLock<Box<[u64]>>> {
        let &[group] = uncounted else { return None };
        let is_common = self.is_group(group) && self.index().rows(group).len() >= 4 * self.strata();
        (is_common && (itemset.is_empty() || itemset == uncounted))
            .then(|| &self.group_profiles[group as usize][itemset.len()])
    }

    /// The stratum of a row, by its size without `uncounted`. A group stands for all the items that belong to it.
    fn stratum_without(&self, row: usize, uncounted: &[u32]) -> usize {
        let (cell, items) = (&self.cells[self.cell_of[row] as usize], self.data().rows().get(row));
        let Some(&size) = self.sizes.get(row) else { return cell.lacking as usize };
        let own = if uncounted.iter().any(|&item| self.is_group(item)) {
            let belongs = |&&item: &&u32| {
                let is_named = |id: &u32| uncounted.contains(id);
                !self.is_group(item) && (is_named(&item) || self.taxonomy().ancestors(item).iter().any(is_named))
            };
            items.iter().filter(belongs).count()
        } else {
            uncounted.iter().filter(|item| items.binary_search(item).is_ok()).count()
        };
        (cell.lacking - size_class(size) + size_class(size.saturating_sub(own as u32))) as usize
    }

    /// If the column of `item` has nulls here, a *condition* that stands for its having a value. That is an id
    /// past those of the items, and an itemset may have some at its end.
    pub fn is_known(&self, item: u32) -> Option<u32> {
        let column = self.design.column(item).filter(|&column| !self.known[column].is_empty())?;
        Some((self.whole.item_counts().len() + column) as u32)
    }

    /// Makes `rows` the bitmap of the rows that meet all of `itemset`. Bits past the last row mean nothing.
    #[inline(always)]
    pub fn mark_rows(&self, itemset: &[u32], rows: &mut Vec<u64>) {
        let (items, conditions) = self.split(itemset);
        self.index().mark_rows(items, rows);
        for &condition in conditions {
            let known = &self.known[condition as usize - self.whole.item_counts().len()];
            rows.iter_mut().zip(known).for_each(|(rows, known)| *rows &= known);
        }
    }

    /// Makes `rows` the bitmap of the rows that hold any of `items`. `marks` is any buffer.
    pub fn mark_any(&self, items: &[u32], rows: &mut Vec<u64>, marks: &mut Vec<u64>) {
        rows.clear();
        rows.resize(self.cell_of.len().div_ceil(64), 0);
        for &item in items {
            self.mark_rows(&[item], marks);
            rows.iter_mut().zip(&*marks).for_each(|(rows, marks)| *rows |= marks);
        }
    }

    #[inline(always)]
    fn split<'i>(&self, itemset: &'i [u32]) -> (&'i [u32], &'i [u32]) {
        itemset.split_at(itemset.partition_point(|&id| (id as usize) < self.whole.item_counts().len()))
    }

    /// The cell of one of some ascending rows. `last` is that of the one before: `cell_of` would miss the cache.
    #[inline]
    pub(super) fn follow_cell(&self, last: &mut usize, row: usize) -> usize {
        while row >= self.cells[*last].rows.end {
            *last += 1;
        }
        *last
    }

    /// Adds some ascending rows to the `counts` of their cells.
    pub(super) fn count_rows_by_cell(&self, rows: impl Iterator<Item = u32>, counts: &mut [u64]) {
        let (data, mut cell) = (self.data(), 0);
        rows.for_each(|row| counts[self.follow_cell(&mut cell, row as usize)] += data.frequency(row as usize));
    }

    /// Puts the count of one itemset in each cell into `counts`, which are zeros. `rows` is any buffer.
    pub fn count_by_cell(&self, itemset: &[u32], counts: &mut [u64], rows: &mut Vec<u64>) {
        let (data, index) = (self.data(), self.index());
        if itemset.is_empty() {
            return counts.copy_from_slice(&self.totals);
        }
        if let (items, []) = self.split(itemset)
            && let Some(listed) = index.few_rows(items)
        {
            return self.count_rows_by_cell(listed.iter().copied(), counts);
        }
        self.control.kernel.run(
            #[inline(always)]
            || {
                self.mark_rows(itemset, rows);
                for (count, cell) in counts.iter_mut().zip(&self.cells) {
                    *count = if data.is_weighted() {
                        ones_within(|word| rows[word], cell.rows.clone()).map(|row| data.frequency(row)).sum()
                    } else {
                        count_within(rows, cell.rows.clone())
                    };
                }
            },
        );
    }
}

/// The rows that are wanted, cell by cell; the cells; and the first stratum of each group.
fn sort_into_cells(
    len: usize,
    design: Design,
    column: Option<usize>,
    claim: &mut Claim,
    control: &Control,
) -> Result<(Vec<u32>, Vec<Cell>, Vec<usize>)> {
    let size = |row: usize| design.sizes.get(row).copied().unwrap_or(0);
    let group = |row: usize| {
        let is_wanted = column.is_none_or(|column| design.is_known[column][row]);
        Some(design.groups.get(row).copied().unwrap_or(0)).filter(|&group| is_wanted && group != NONE)
    };
    let (mut largest, mut wanted) = (vec![0], 0);
    for (row, group) in (0..len).filter_map(|row| Some((row, group(row)? as usize))) {
        largest.resize(largest.len().max(group + 1), 0);
        largest[group] = size(row).max(largest[group]);
        wanted += 1;
    }
    let first_strata = offsets_of(largest.iter().map(|&size| size_class(size) as usize + 1));

    // The sum of a cell's two strata tells both of them, and ascends as the cells do.
    let bins = 2 * first_strata[largest.len()];
    claim.add::<[usize; 4]>(bins)?;
    let entry = |row: usize| {
        let classes = size_class(size(row)) + size_class(size(row).saturating_sub(1));
        group(row).map(|group| (2 * first_strata[group as usize] + classes as usize, row as u32)).into_iter()
    };
    let mut rows = vec![0; wanted];
    let offsets = sort_into_bins(len, entry, bins, &mut rows, control)?;
    let cell = |bin: usize| Cell {
        rows: offsets[bin]..offsets[bin + 1],
        having: (bin / 2) as u32,
        lacking: bin.div_ceil(2) as u32,
    };
    let cells = (0..bins).map(cell).filter(|cell| !cell.rows.is_empty()).collect();
    Ok((rows, cells, first_strata))
}

/// Which of `rows` are known; empty if all are.
fn bitmap_of(is_known: &[bool], rows: &[u32]) -> Vec<u64> {
    if rows.iter().all(|&row| is_known[row as usize]) {
        return Vec::new();
    }
    let word = |rows: &[u32]| rows.iter().rev().fold(0, |word, &row| word << 1 | u64::from(is_known[row as usize]));
    rows.chunks(64).map(word).collect()
}

/// The customers of `rows`, numbered as they appear, and how many there are.
fn renumbered(customers: &[u32], rows: &[u32]) -> (Vec<u32>, usize) {
    if customers.is_empty() {
        return (Vec::new(), 0);
    }
    let (mut new_number, mut seen) = (vec![NONE; customers.len()], 0);
    let mut renumber = |customer: u32| {
        let Some(number) = new_number.get_mut(customer as usize) else { return NONE };
        if *number == NONE {
            *number = seen;
            seen += 1;
        }
        *number
    };
    (rows.iter().map(|&row| renumber(customers[row as usize])).collect(), seen as usize)
}
