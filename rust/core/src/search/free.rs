//! Telling whether an itemset is free.
//!
//! An item *matters* to an itemset if the count is higher without it, that is, if some row lacks that item
//! and holds all the others. Such a row is a *witness*. An itemset is free if each of its items has one.
//! Witnesses are outside the itemset's own rows, so they are sought in the index of the whole data.

use super::Column;
use crate::bitmap::digits;
use crate::data::{BitmapBlock as Block, Index, Transactions};
use crate::{Control, Result};

#[derive(Clone, Copy)]
pub(super) struct Witnesses<'a> {
    pub data: &'a Transactions,
    pub index: &'a Index,
}

impl<'a> Witnesses<'a> {
    /// Does each of the first `untested` items of `itemset` have a witness?
    pub fn all_matter(self, itemset: &[u32], untested: usize) -> bool {
        // The later items are the commoner, and so the likelier to fail.
        itemset[..untested].iter().rev().all(|&item| {
            let others = itemset.iter().copied().filter(|&other| other != item);
            self.index.first_row(self.data, others, Some(item)).is_some()
        })
    }

    /// Keeps the candidates with which each of the first `untested` items of `base` still has a witness.
    pub fn keep_free(
        self,
        base: &mut Vec<u32>,
        untested: usize,
        candidates: &mut Vec<Column>,
        control: &Control,
    ) -> Result<()> {
        if untested == 0 || candidates.is_empty() {
            return Ok(());
        }
        let items = base.iter().copied().chain(candidates.iter().map(|candidate| candidate.item));
        if untested <= u64::BITS as usize && items.clone().all(|item| self.index.bitmap(item).is_some()) {
            let bitmaps: Vec<&[Block]> = items.map(|item| self.blocks(item)).collect();
            let (held, joining) = bitmaps.split_at(base.len());
            let failures = control.kernel.run(
                #[inline(always)]
                || find_failures(held, untested, joining, control),
            )?;
            // The order of the others must stay, so a failure is marked, with a count that no candidate has.
            failures.iter().for_each(|failure| candidates[failure.candidate].count = 0);
            candidates.retain(|candidate| candidate.count > 0);
            return Ok(());
        }
        candidates.retain(|candidate| {
            base.push(candidate.item);
            let is_free = control.check().is_ok() && self.all_matter(base, untested);
            base.pop();
            is_free
        });
        control.check()
    }

    fn blocks(self, item: u32) -> &'a [Block] {
        self.index.bitmap(item).unwrap_or_default().as_chunks().0
    }
}

/// A candidate, by its position, with a bit for each item of the base that has no witness yet.
struct Undecided {
    candidate: usize,
    unseen: u64,
}

/// The candidates that leave one of the first `untested` items of a base without a witness.
///
/// One scan serves every candidate and every item, since a witness is a row that lacks just one item of the
/// base. It ends when every candidate is decided, which on dense data is mostly after one block.
#[inline(always)]
fn find_failures(
    base: &[&[Block]],
    untested: usize,
    candidates: &[&[Block]],
    control: &Control,
) -> Result<Vec<Undecided>> {
    let unseen = u64::MAX >> (64 - untested);
    let mut undecided: Vec<Undecided> =
        (0..candidates.len()).map(|candidate| Undecided { candidate, unseen }).collect();
    for block in 0..base[0].len() {
        control.check()?;
        // The rows that hold all of the base, and those that lack at most one item.
        let (mut all, mut nearly_all): (Block, Block) = ([!0; _], [!0; _]);
        for held in base {
            for ((all, nearly_all), held) in all.iter_mut().zip(&mut nearly_all).zip(held[block]) {
                *nearly_all = *nearly_all & held | *all;
                *all &= held;
            }
        }
        // A candidate that is decided is overwritten by the next.
        let mut open = 0;
        for position in 0..undecided.len() {
            let Undecided { candidate, mut unseen } = undecided[position];
            let rows: Block = std::array::from_fn(|word| nearly_all[word] & candidates[candidate][block][word]);
            for item in digits(unseen) {
                let witnesses = rows.iter().zip(base[item][block]).fold(0, |any, (rows, held)| any | rows & !held);
                unseen ^= u64::from(witnesses != 0) << item;
            }
            undecided[open] = Undecided { candidate, unseen };
            open += usize::from(unseen != 0);
        }
        undecided.truncate(open);
        if undecided.is_empty() {
            break;
        }
    }
    Ok(undecided)
}
