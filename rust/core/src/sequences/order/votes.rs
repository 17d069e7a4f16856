//! The sign test, for all pairs of items.
//!
//! A sequence votes for a → b if it has more pairs of elements with a first than with b first. If time could as
//! well run backwards, each vote is the toss of a coin, however often either item is bought.

use std::cmp::Reverse;
use std::f64::consts::LN_2;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::windows::{Window, for_each_run};
use super::{Order, OrderQuery};
use crate::bitmap::{prefetch, prefetch_range};
use crate::counting::Neighbours;
use crate::lists::concat_slices;
use crate::sequences::occurrences::Occurrences;
use crate::sort::sort_by;
use crate::statistics::{least_log_p_heads, log_p_heads};
use crate::{Claim, Control, Result};

/// The votes on a pair are summed as one number, with those backward in its high half.
const BACKWARD: u64 = 1 << 32;
/// How many windows ahead the cells are fetched.
const AHEAD: usize = 8;

/// The orders that pass, in the order of the result. They count against `claim`.
pub(super) fn significant_orders(
    occurrences: &Occurrences,
    query: &OrderQuery,
    claim: &mut Claim,
    control: &Control,
) -> Result<Vec<Order>> {
    // Even if all agree, each vote only halves the p-value.
    let least_votes = ((-query.log_critical / LN_2) as u64).max(1);
    let [firsts, seconds] = [&query.antecedent, &query.consequent].map(|side| {
        let elements = |item: u32| occurrences.elements_of(item).len() as u64;
        let mut items: Vec<u32> = side.iter().copied().filter(|&item| elements(item) >= least_votes).collect();
        items.sort_unstable_by_key(|&item| (Reverse(elements(item)), item));
        items
    });
    let mut own_claim = control.claim::<u32>(occurrences.data.items)?;
    let mut ranks = vec![u32::MAX; occurrences.data.items];
    seconds.iter().zip(0..).for_each(|(&item, rank)| ranks[item as usize] = rank);
    let windows = Window::all(occurrences.data, query.within, &mut own_claim, control)?;
    let is_symmetric = firsts == seconds;
    let test = SignTest { occurrences, windows, query, least_votes, seconds, ranks, is_symmetric, control };

    control.begin_steps(firsts.len());
    let next = AtomicUsize::new(0);
    let share_of_thread = |_| {
        let (mut tallies, mut orders) = (Tallies::new(test.seconds.len(), control)?, Vec::new());
        while let Some(&first) = firsts.get(next.fetch_add(1, Relaxed)) {
            test.count_votes(first, &mut tallies)?;
            for order in test.orders_of(first, &tallies.votes) {
                tallies.claim.reserve(&mut orders, 1)?;
                orders.push(order);
            }
            control.finish_steps(1);
        }
        Ok((orders, tallies.claim))
    };
    let threads = rayon::current_num_threads().min(firsts.len());
    let parts: Vec<_> = (0..threads).into_par_iter().map(share_of_thread).collect::<Result<_>>()?;
    let mut orders = concat_slices(parts.iter().map(|(orders, _)| &orders[..]), claim)?;
    let rank = |order: &Order| (Reverse(order.forward - order.backward), order.backward, order.first, order.second);
    sort_by(&mut orders, &|a, b| rank(a).cmp(&rank(b)), control)?;
    Ok(orders)
}

struct SignTest<'t> {
    occurrences: &'t Occurrences<'t>,
    /// By element.
    windows: Vec<Window>,
    query: &'t OrderQuery,
    least_votes: u64,
    /// The items that may be second, commonest first. They are tallied by their *rank* here, which keeps the busiest
    /// tallies together in the cache.
    seconds: Vec<u32>,
    /// By item.
    ranks: Vec<u32>,
    /// Whether both sides allow the same items. The votes of a pair are then counted once, from its rarer item.
    is_symmetric: bool,
    control: &'t Control,
}

/// One thread's buffers.
struct Tallies<'c> {
    /// Those of the current first item.
    windows: Vec<Window>,
    /// By rank: the current sequence's pairs in which the item is second, less those in which it is first.
    leads: Vec<i64>,
    /// The ranks whose lead may not be 0, with repeats.
    met: Vec<u32>,
    votes: Neighbours,
    claim: Claim<'c>,
}

impl<'c> Tallies<'c> {
    fn new(ranks: usize, control: &'c Control) -> Result<Self> {
        let claim = control.claim::<[u64; 3]>(ranks)?;
        Ok(Self { windows: Vec::new(), leads: vec![0; ranks], met: Vec::new(), votes: Neighbours::new(ranks), claim })
    }
}

impl SignTest<'_> {
    fn count_votes(&self, first: u32, Tallies { windows, leads, met, votes, claim }: &mut Tallies) -> Result<()> {
        let (cells, ranks) = (&self.occurrences.data.elements.items[..], &self.ranks[..]);
        let below = if self.is_symmetric { ranks[first as usize] } else { u32::MAX };
        let windows = self.windows_of(first, windows, claim)?;
        let mut upcoming = windows.iter().skip(AHEAD);
        votes.clear();
        for own in windows.chunk_by(|a, b| a.sequence == b.sequence) {
            self.control.check()?;
            for window in upcoming.by_ref().take(own.len()) {
                window.runs().into_iter().for_each(|run| prefetch_range::<3, _>(cells, run));
            }
            claim.fit(met, own[own.len() - 1].runs()[1].end - own[0].runs()[0].start)?;
            let (met, leads, mut len) = (&mut met[..], &mut leads[..], 0);
            for_each_run(own, |run, lead| {
                let start = len;
                // An item that is not counted is overwritten by the next, which spares a branch.
                for rank in cells[run].iter().map(|&item| ranks[item as usize]) {
                    met[len] = rank;
                    len += usize::from(rank < below);
                }
                met[start..len].iter().for_each(|&rank| leads[rank as usize] += lead);
            });
            votes.add(met[..len].iter().map(|&rank| {
                let lead = std::mem::take(&mut leads[rank as usize]);
                (rank, u64::from(lead > 0) + u64::from(lead < 0) * BACKWARD)
            }));
        }
        Ok(())
    }

    /// The windows of the elements that have `item`, less the empty ones.
    fn windows_of<'b>(&self, item: u32, buffer: &'b mut Vec<Window>, claim: &mut Claim) -> Result<&'b [Window]> {
        let (elements, mut len) = (self.occurrences.elements_of(item), 0);
        claim.fit(buffer, elements.len())?;
        for (place, &element) in elements.iter().enumerate() {
            prefetch(&self.windows, elements.get(place + 4 * AHEAD).map_or(0, |&later| later as usize));
            buffer[len] = self.windows[element as usize];
            len += usize::from(!self.windows[element as usize].is_empty());
        }
        Ok(&buffer[..len])
    }

    fn orders_of(&self, first: u32, votes: &Neighbours) -> impl Iterator<Item = Order> {
        let counts = move |&rank: &u32| (rank, votes.of(rank) % BACKWARD, votes.of(rank) / BACKWARD);
        let has_enough = |&(_, forward, backward): &(u32, u64, u64)| forward.max(backward) >= self.least_votes;
        votes.items().iter().map(counts).filter(has_enough).filter_map(move |(rank, forward, backward)| {
            let second = self.seconds[rank as usize];
            if self.is_symmetric && backward > forward {
                self.tested([second, first], backward, forward)
            } else {
                self.tested([first, second], forward, backward)
            }
        })
    }

    fn tested(&self, [first, second]: [u32; 2], forward: u64, backward: u64) -> Option<Order> {
        let is_possible = forward > backward && least_log_p_heads(forward, backward) <= self.query.log_critical;
        let log_p = is_possible.then(|| log_p_heads(forward, backward))?;
        (log_p <= self.query.log_critical).then_some(Order { first, second, forward, backward, median_gap: 0.0, log_p })
    }
}
