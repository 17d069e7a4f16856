//! The estimates that choose how a table is held. They change the speed, never the answer.
//!
//! Costs are in rough nanoseconds, fitted on the benchmark's workloads.

use super::bitmaps::Bitmaps;
use super::{Columns, Kind};

/// The size of a table held as rows.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub rows: usize,
    pub cells: usize,
    /// Pairs of cells that share a row.
    pub pairs: usize,
}

/// The fewest candidates that a row must hold to matter below a node. The candidates' own counts
/// are known, so that is two, unless guards must be tested against single candidates.
pub(super) fn candidates_needed(kind: Kind) -> usize {
    if kind.has_guards() { 1 } else { 2 }
}

/// The intersections that the children of a node make.
fn child_intersections(columns: &Columns, kind: Kind) -> f64 {
    let (candidates, guards) = (columns.candidates.len() as f64, columns.guards.len() as f64);
    if kind.has_guards() { candidates * (0.75 * candidates + 0.5 * guards) } else { 0.5 * candidates * candidates }
}

pub(super) fn prefers_bitmaps(shape: Shape, columns: &Columns, kind: Kind) -> bool {
    let words = shape.rows.div_ceil(64) as f64;
    // Guards go down into every node below, so with them both kinds of work cost double.
    let (per_intersection, per_pair) = if kind.has_guards() { (2.0, 6.0) } else { (1.0, 3.0) };
    let as_bitmaps = child_intersections(columns, kind) * (per_intersection + 0.6 * words);
    as_bitmaps < 50.0 * columns.candidates.len() as f64 + 10.0 * shape.cells as f64 + per_pair * shape.pairs as f64
}

/// The intersections to expect below a node, unless they are plainly too few to repack for.
#[inline]
pub(super) fn repacking_prospect(table: Bitmaps, count: u64, min_count: u64, kind: Kind) -> Option<f64> {
    let candidates = &table.columns.candidates;
    if table.words == 1 || candidates.len() < 8 {
        return None;
    }
    // Were the candidates independent and equally common, all sets of them up to some size would be
    // frequent, and all those of the next size would be tried.
    let len = candidates.len() as f64;
    let share = candidates.iter().map(|candidate| candidate.count as f64).sum::<f64>() / (len * count as f64);
    let mut level = child_intersections(table.columns, kind);
    let (mut work, mut size, mut expected) = (level, 2.0, count as f64 * share * share);
    while expected >= min_count as f64 && size < len && work < 1e9 {
        level *= (len - size) / (size + 1.0);
        (work, size, expected) = (work + level, size + 1.0, expected * share);
    }
    Some(work)
}

pub(super) fn merging_pays(table: Bitmaps, rows: usize, work: f64) -> bool {
    table.columns.len() <= 64 && rows >= 512 && work >= 20_000.0
}

pub(super) fn squeezing_pays(table: Bitmaps, rows: usize, work: f64) -> bool {
    let saved = table.words.saturating_sub(rows.div_ceil(64).max(1)) as f64;
    saved > 0.3 * table.words as f64 && work * saved * 0.6 > (table.columns.len() * table.words) as f64
}

/// How many of a node's first branches are worth the cost of offering them to other threads.
#[inline]
pub(super) fn heavy_branches(table: Bitmaps) -> usize {
    let light = match table.words {
        0..8 => 24,
        8..256 => 10,
        _ => 2,
    };
    table.columns.candidates.len().saturating_sub(light)
}
