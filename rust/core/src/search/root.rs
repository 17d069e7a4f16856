//! The start of the search: the constraints on items, and the first table.

use std::ops::Range;

use rayon::prelude::*;

use super::bitmaps::Bitmaps;
use super::costs::{self, Shape};
use super::free::Witnesses;
use super::rows::{DROPPED, Flat, RowTable, Shard};
use super::walk::{Extent, Walk};
use super::worker::{Path, Worker};
use super::{Column, Columns, Kind, Query, Sink};
use crate::data::Transactions;
use crate::lists::{blocks, split_into};
use crate::workers::Workers;
use crate::{Claim, Control, Result};

/// The cells in a shard of the root, roughly: few enough to be sorted within the cache.
const SHARD_CELLS: usize = 1 << 17;

/// Reports what `query` asks for to sinks made by `new_sink`, and returns them.
pub(crate) fn search<S: Sink>(
    data: &Transactions,
    query: &Query,
    new_sink: &(dyn Fn() -> S + Sync),
    control: &Control,
) -> Result<Vec<S>> {
    let index = (query.kind == Kind::Free).then(|| data.index(control)).transpose()?;
    let witnesses = index.map(|index| Witnesses { data, index });
    let walk = Walk { witnesses, query, control, workers: Workers::new(|| Worker::new(new_sink(), control)) };
    // The required items are a node like any other, and the search starts from there.
    let narrowed;
    let rows = if query.contains.is_empty() {
        data
    } else {
        let matching = data.matching(&query.contains, control)?;
        narrowed = data.select(&matching, &query.contains, control)?;
        &narrowed
    };
    let may_start = |witnesses: Witnesses| witnesses.all_matter(&query.contains, query.contains.len());
    let is_allowed = query.taxonomy.as_ref().is_none_or(|taxonomy| taxonomy.allows_itemset(&query.contains));
    if rows.total() >= query.min_count && is_allowed && witnesses.is_none_or(may_start) {
        let path = Path { base: query.contains.clone(), optional: Vec::new() };
        walk.workers.with_worker(&path, |worker| visit_root(&walk, worker, rows))?;
    }
    Ok(walk.workers.into_all().map(|worker| worker.sink).collect())
}

fn visit_root<'c, S: Sink>(walk: &Walk<'c, S>, worker: &mut Worker<'c, S>, data: &Transactions) -> Result<()> {
    let (query, control, count) = (walk.query, walk.control, data.total());
    let mut columns = frequent_columns(data, query);
    if !walk.enter(worker, count, &mut columns, || false)? {
        return Ok(());
    }
    let extent = Extent::Root(put_wanted_first(&mut columns.candidates, &worker.path, data, query));
    columns.renumber();

    let mut claim = control.claim::<u32>(data.rows().items.len() + data.rows().len())?;
    let flats = flatten(data, &columns, query.kind, control)?;
    let shape = flats.iter().map(|flat| flat.shape).fold(Shape::default(), |sum, shape| Shape {
        rows: sum.rows + shape.rows,
        cells: sum.cells + shape.cells,
        pairs: sum.pairs + shape.pairs,
    });
    if costs::prefers_bitmaps(shape, &columns, query.kind) {
        let (words, bits, shifts) = join_bitmaps(flats, columns.len(), data.is_weighted(), &mut claim, control)?;
        walk.expand_bitmaps(worker, Bitmaps { columns: &columns, words, bits: &bits, shifts: &shifts }, count, extent)
    } else {
        let shards: Vec<Shard> =
            flats.into_par_iter().map(|flat| Shard::new(&flat, query.kind, control)).collect::<Result<_>>()?;
        drop(claim);
        walk.expand_rows(
            worker,
            &RowTable { columns: &columns, shards: &shards, has_whole_rows: query.kind.has_guards() },
            extent,
        )
    }
}

fn membership(items: &[u32], data: &Transactions) -> Vec<bool> {
    let mut members = vec![false; data.item_counts().len()];
    items.iter().for_each(|&item| members[item as usize] = true);
    members
}

/// The frequent items. Those that the query does not want still bear on what is closed, as guards.
fn frequent_columns(data: &Transactions, query: &Query) -> Columns {
    let within = query.within.as_ref().map(|items| membership(items, data));
    let columns = (0..).zip(data.item_counts()).map(|(item, &count)| Column { count, item, slot: 0 });
    let (candidates, guards) = columns
        .filter(|column| column.count >= query.min_count)
        .partition(|column| within.as_ref().is_none_or(|within| within[column.item as usize]));
    Columns { candidates, guards: if query.kind.has_guards() { guards } else { Vec::new() } }
}

/// Moves the candidates in `any_of` to the front, and returns how many branches must be searched:
/// later branches never hold the items of earlier ones.
fn put_wanted_first(candidates: &mut [Column], path: &Path, data: &Transactions, query: &Query) -> usize {
    let Some(wanted) = query.any_of.as_ref().map(|items| membership(items, data)) else { return candidates.len() };
    if path.base.iter().chain(&path.optional).any(|&item| wanted[item as usize]) {
        return candidates.len();
    }
    candidates.sort_by_key(|candidate| !wanted[candidate.item as usize]);
    candidates.partition_point(|candidate| wanted[candidate.item as usize])
}

/// The rows, cut down to `columns`, in shards.
fn flatten(data: &Transactions, columns: &Columns, kind: Kind, control: &Control) -> Result<Vec<Flat>> {
    let rows = data.rows();
    let mut slots = vec![DROPPED; data.item_counts().len()];
    columns.iter().for_each(|column| slots[column.item as usize] = column.slot);

    let flatten_shard = |range: Range<usize>| {
        control.check()?;
        Ok(Flat::of_rows(data, range, &slots, columns, kind))
    };
    // Each shard has an entry for every column, so it must have several times as many cells.
    let threads = rayon::current_num_threads();
    let shards = rows.items.len().div_ceil(SHARD_CELLS).next_multiple_of(threads);
    let shards = shards.min(rows.items.len() / (4 * columns.len()).max(1 << 14)).max(1);
    blocks(rows.len(), rows.len().div_ceil(shards)).map(flatten_shard).collect()
}

/// The words in a bitmap, the bitmaps and the shifts of all the shards' rows.
fn join_bitmaps(
    flats: Vec<Flat>,
    columns: usize,
    is_weighted: bool,
    claim: &mut Claim,
    control: &Control,
) -> Result<(usize, Vec<u64>, Vec<u64>)> {
    let write = |flat: Flat| {
        let (mut bits, mut shifts, mut claim) = (Vec::new(), Vec::new(), control.empty_claim());
        let words = flat.write_bitmaps(&mut bits, &mut shifts, &mut claim, control)?;
        shifts.resize(if is_weighted { words } else { 0 }, 0);
        Ok((words, bits, shifts, claim))
    };
    let parts: Vec<_> = flats.into_par_iter().map(write).collect::<Result<_>>()?;
    let words = parts.iter().map(|part| part.0).sum();
    let mut bits = claim.zeroed(columns * words)?;
    bits.par_chunks_mut(words).enumerate().try_for_each(|(slot, bitmap)| {
        let pieces = split_into(bitmap, parts.iter().map(|part| part.0));
        for (piece, (words, part, ..)) in pieces.into_iter().zip(&parts) {
            piece.copy_from_slice(&part[slot * words..][..*words]);
        }
        control.check()
    })?;
    Ok((words, bits, parts.into_iter().flat_map(|part| part.2).collect()))
}
