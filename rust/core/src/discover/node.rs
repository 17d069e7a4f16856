//! What the search holds for one antecedent. A node's buffers are reused for every antecedent of its size.

use super::ranking::NEVER;
use super::table::{LANES, Table};
use crate::bitmap::count_within;
use crate::data::NONE;
use crate::statistics::Moments;
use crate::{Claim, Result};

/// An item, among the rows of a node.
#[derive(Clone, Copy)]
pub(super) struct Column {
    pub item: u32,
    pub count: u64,
    /// The hits that a rule below the node needs, to predict the item and to predict its absence.
    pub fewest: [u64; 2],
}

impl Column {
    #[inline(always)]
    pub fn is_target(&self) -> bool {
        self.fewest[0].min(self.fewest[1]) != NEVER
    }
}

#[derive(Default)]
pub(super) struct Node {
    pub count: u64,
    /// The least that each margin of a significant table among these rows must be.
    pub margin: u64,
    /// The targets come first.
    pub columns: Vec<Column>,
    pub targets: usize,
    /// Columns, in the order of the search. Each is extended by those before it.
    pub partners: Vec<u32>,
    pub table: Table,
    /// What each column was in the parent.
    pub sources: Vec<u32>,
    /// The reverse of that, for the targets.
    place_of: Vec<u32>,
    pub screen: Screen,
    pub by_cell: CellCounts,
    /// The rows of the current partner, and its count with each column.
    pub mask: Vec<u64>,
    pub together: Vec<u64>,
    /// The partners so far that some target can still use.
    pub useful: Vec<u32>,
}

impl Node {
    #[inline(always)]
    pub fn reset(&mut self, count: u64, margin: u64) {
        (self.count, self.margin) = (count, margin);
        self.columns.clear();
        self.partners.clear();
        self.sources.clear();
        self.useful.clear();
        self.by_cell.starts.clear();
        self.by_cell.counts.clear();
    }

    #[inline(always)]
    pub fn add(&mut self, column: Column, source: usize) -> u32 {
        self.columns.push(column);
        self.sources.push(source as u32);
        self.columns.len() as u32 - 1
    }

    /// Adds the partners of `parent` that it can still use, if `count_of` says that they have enough rows here.
    /// The targets must have been added.
    #[inline(always)]
    pub fn add_partners(&mut self, parent: &Node, count_of: impl Fn(usize) -> u64) {
        self.targets = self.columns.len();
        self.place_of.clear();
        self.place_of.resize(parent.columns.len(), NONE);
        self.sources.iter().zip(0..).for_each(|(&source, place)| self.place_of[source as usize] = place);
        let wanted = self.least_hits().max(self.margin)..=self.count - self.margin;
        for source in parent.useful.iter().map(|&source| source as usize) {
            let (count, place) = (count_of(source), self.place_of[source]);
            if wanted.contains(&count) {
                let column = Column { item: parent.columns[source].item, count, fewest: [NEVER; 2] };
                let place = if place == NONE { self.add(column, source) } else { place };
                self.partners.push(place);
            }
        }
    }

    /// The hits that the least demanding target needs.
    #[inline(always)]
    pub fn least_hits(&self) -> u64 {
        self.columns.iter().flat_map(|column| column.fewest).min().unwrap_or(NEVER)
    }
}

/// The targets of a node as arrays of floats, padded to whole vectors.
#[derive(Default)]
pub(super) struct Screen {
    /// The share of the node's rows that hold the item, and its standard deviation.
    share: Vec<f64>,
    deviation: Vec<f64>,
    /// For each sign; empty if no target has it.
    pub fewest: [Vec<f64>; 2],
}

impl Screen {
    #[inline(always)]
    pub fn prepare(&mut self, targets: &[Column], count: u64) {
        let (padded, inverse) = (targets.len().next_multiple_of(LANES), 1.0 / count as f64);
        self.share.clear();
        self.share.extend(targets.iter().map(|column| column.count as f64 * inverse));
        self.share.resize(padded, 0.0);
        self.deviation.clear();
        // Rounding must not make the screen stricter than it is.
        self.deviation.extend(self.share.iter().map(|share| (share * (1.0 - 1e-12 - share)).max(0.0).sqrt()));
        for (sign, fewest) in self.fewest.iter_mut().enumerate() {
            fewest.clear();
            if targets.iter().any(|column| column.fewest[sign] != NEVER) {
                fewest.extend(targets.iter().map(|column| column.fewest[sign] as f64));
                fewest.resize(padded, f64::INFINITY);
            }
        }
    }

    /// A bit for each target of one block that has enough hits, and `margin` deviations more than expected,
    /// with a partner of this `count`.
    #[inline(always)]
    pub fn passing<const NEGATED: bool>(&self, block: usize, together: &[u64], count: f64, margin: f64) -> u32 {
        let lanes = block * LANES..(block + 1) * LANES;
        let (share, deviation) = (&self.share[lanes.clone()], &self.deviation[lanes.clone()]);
        let (fewest, together) = (&self.fewest[usize::from(NEGATED)][lanes.clone()], &together[lanes]);
        let mut passing = 0;
        for lane in 0..LANES {
            let (together, expected) = (together[lane] as f64, count * share[lane]);
            let (hits, excess) =
                if NEGATED { (count - together, expected - together) } else { (together, together - expected) };
            passing |= u32::from((hits >= fewest[lane]) & (excess + count * 1e-12 >= margin * deviation[lane])) << lane;
        }
        passing
    }
}

/// The count of each column in each cell of a node, taken when it is first asked for.
#[derive(Default)]
pub(super) struct CellCounts {
    /// By column: where its counts start, or [`NONE`].
    starts: Vec<u32>,
    counts: Vec<u32>,
    words: Vec<u64>,
}

impl CellCounts {
    #[inline(always)]
    fn start(&mut self, table: &Table, column: usize, claim: &mut Claim) -> Result<usize> {
        if self.starts.len() <= column {
            self.starts.resize(column + 1, NONE);
        }
        if self.starts[column] == NONE {
            self.starts[column] = self.counts.len() as u32;
            table.column(column, &mut self.words);
            claim.reserve(&mut self.counts, table.cells.len())?;
            self.counts.extend(table.cells.iter().map(|cell| count_within(&self.words, cell.rows.clone()) as u32));
        }
        Ok(self.starts[column] as usize)
    }

    /// The moments of the count of the columns `x` and `y` together, if they are independent within each stratum
    /// for `y`. `x_rows` is the first of them, which is needed only if there are size classes.
    #[inline(always)]
    pub fn moments(
        &mut self,
        table: &Table,
        [x, y]: [usize; 2],
        x_rows: Option<&[u64]>,
        negated: bool,
        claim: &mut Claim,
    ) -> Result<Moments> {
        let (x_start, y_start) = (self.start(table, x, claim)?, self.start(table, y, claim)?);
        if let Some(x_rows) = x_rows {
            table.column(y, &mut self.words);
            self.words.iter_mut().zip(x_rows).for_each(|(word, x_rows)| *word &= x_rows);
        }

        let mut moments = Moments::default();
        let mut add = |[x, y, n]: [u32; 3]| {
            if x > 0 {
                moments.add(x.into(), if negated { n - y } else { y }.into(), n.into());
            }
        };
        // The rows with x, with y and in all, of the stratum that is not yet complete.
        let (mut stratum, mut sums) = (NONE, [0; 3]);
        for ((cell, &x), &y) in table.cells.iter().zip(&self.counts[x_start..]).zip(&self.counts[y_start..]) {
            if cell.having != stratum {
                add(std::mem::take(&mut sums));
            }
            let n = cell.rows.len() as u32;
            if cell.having == cell.lacking {
                sums = [sums[0] + x, sums[1] + y, sums[2] + n];
            } else {
                let both = count_within(&self.words, cell.rows.clone()) as u32;
                add([sums[0] + both, sums[1] + y, sums[2] + y]);
                sums = [x - both, 0, n - y];
            }
            stratum = cell.lacking;
        }
        add(sums);
        Ok(moments)
    }
}
