//! The sign test, for all pairs of items.
//!
//! A sequence votes for a → b if it has more pairs of elements with a first than with b first. If time could as
//! well run backwards, each vote is the toss of a coin, however often either item is bought.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::{Order, OrderQuery};
use crate::sequences::occurrences::{Nearby, Occurrences};
use crate::sort::sort_by;
use crate::statistics::log_p_heads;
use crate::{Claim, Control, Result};

/// The orders that pass, in the order of the result. They count against `claim`.
pub(super) fn significant_orders(
    occurrences: &Occurrences,
    query: &OrderQuery,
    claim: &mut Claim,
    control: &Control,
) -> Result<Vec<Order>> {
    let items = occurrences.data.items;
    let _tallies = control.claim::<[u64; 3]>(items * rayon::current_num_threads())?;
    let has_enough_votes = |&item: &u32| {
        let voters = occurrences.of(item).filter(|&(sequence, _)| occurrences.data.span(sequence).len() > 1);
        // Even if all agree, each vote only halves the p-value.
        let needed = (-query.log_critical / std::f64::consts::LN_2).floor() as usize;
        voters.take(needed).count() == needed
    };
    let [firsts, seconds]: [Vec<u32>; 2] =
        [&query.antecedent, &query.consequent].map(|side| side.par_iter().copied().filter(has_enough_votes).collect());
    let mut is_second = vec![false; items];
    seconds.iter().for_each(|&item| is_second[item as usize] = true);
    let test = SignTest { occurrences, query, is_second, is_symmetric: firsts == seconds, control };

    control.begin_steps(firsts.len());
    let orders_of = |tallies: &mut Tallies, &first: &u32| {
        let orders = test.orders_of(first, tallies)?;
        control.finish_steps(1);
        Ok((control.claim::<Order>(orders.capacity())?, orders))
    };
    let parts: Vec<_> =
        firsts.par_iter().with_max_len(16).map_init(|| Tallies::new(items), orders_of).collect::<Result<_>>()?;
    let mut orders = Vec::new();
    claim.reserve(&mut orders, parts.iter().map(|(_, part)| part.len()).sum())?;
    orders.extend(parts.into_iter().flat_map(|(_, part)| part));
    let rank = |order: &Order| (Reverse(order.forward - order.backward), order.backward, order.first, order.second);
    sort_by(&mut orders, &|a, b| rank(a).cmp(&rank(b)), control)?;
    Ok(orders)
}

struct SignTest<'t> {
    occurrences: &'t Occurrences<'t>,
    query: &'t OrderQuery,
    /// By item: whether it may be second.
    is_second: Vec<bool>,
    /// Whether both sides allow the same items. The votes of a pair are then counted once, from its lower item.
    is_symmetric: bool,
    control: &'t Control,
}

/// One thread's buffers.
struct Tallies {
    /// By item: the current sequence's pairs in which it is second, less those in which it is first.
    leads: Vec<i64>,
    /// The items whose lead may not be 0.
    met: Vec<u32>,
    /// By item: the votes forward and backward.
    votes: Vec<[u32; 2]>,
}

impl Tallies {
    fn new(items: usize) -> Self {
        Self { leads: vec![0; items], met: Vec::new(), votes: vec![[0; 2]; items] }
    }
}

impl SignTest<'_> {
    fn orders_of(&self, first: u32, Tallies { leads, met, votes }: &mut Tallies) -> Result<Vec<Order>> {
        let (data, mut voted) = (self.occurrences.data, Vec::new());
        let lowest = if self.is_symmetric { first + 1 } else { 0 };
        for (sequence, elements) in self.occurrences.of(first) {
            self.control.check()?;
            let mut nearby = Nearby::new(data, elements, self.query.within);
            for (element, lead) in data.span(sequence).map(|at| (at, nearby.lead(at))).filter(|&(_, lead)| lead != 0) {
                let counted = data.elements.get(element).iter().rev().take_while(|&&item| item >= lowest);
                for &item in counted.filter(|&&item| self.is_second[item as usize]) {
                    if leads[item as usize] == 0 {
                        met.push(item);
                    }
                    leads[item as usize] += lead;
                }
            }
            for item in met.drain(..) {
                let (lead, votes) = (std::mem::take(&mut leads[item as usize]), &mut votes[item as usize]);
                if *votes == [0; 2] && lead != 0 {
                    voted.push(item);
                }
                *votes = [votes[0] + u32::from(lead > 0), votes[1] + u32::from(lead < 0)];
            }
        }
        let tested = |second: u32| {
            let [forward, backward] = std::mem::take(&mut votes[second as usize]).map(u64::from);
            if self.is_symmetric && backward > forward {
                self.tested([second, first], backward, forward)
            } else {
                self.tested([first, second], forward, backward)
            }
        };
        Ok(voted.into_iter().filter_map(tested).collect())
    }

    fn tested(&self, [first, second]: [u32; 2], forward: u64, backward: u64) -> Option<Order> {
        // Most pairs have too few votes to pass even if all agreed, which spares working out the tail.
        let is_possible = (forward + backward + 1) as f64 * std::f64::consts::LN_2 >= -self.query.log_critical;
        let log_p = (forward > backward && is_possible).then(|| log_p_heads(forward, backward))?;
        (log_p <= self.query.log_critical).then_some(Order { first, second, forward, backward, median_gap: 0.0, log_p })
    }
}
