//! Which of two items comes first, beyond chance.
//!
//! All pairs take a sign test ([`votes`]). Those that pass are then checked one by one, best first, until there are
//! enough: the order must not rest on the many sessions of a few customers, nor on the [`calendar`]. Both checks can
//! only raise a p-value, so no pair that failed the sign test needs them.

mod calendar;
mod votes;
mod windows;

use calendar::{Calendar, Evidence, Unit};
use rayon::prelude::*;

use super::Sequences;
use super::occurrences::{Nearby, Occurrences};
use crate::data::NONE;
use crate::statistics::log_normal_tail;
use crate::{Control, Price, Result, ResultSize};

/// The orders that are checked at a time: enough to give every thread work, and few to waste past the last one wanted.
const BATCH: usize = 256;
/// The second test of the calendar is noisier than the first, and only confirms it, so its p may be twice as large.
const LOG_SLACK: f64 = std::f64::consts::LN_2;

#[derive(Clone, Debug)]
pub struct OrderQuery {
    /// The most time between the two elements of a pair.
    pub within: Option<u64>,
    pub log_critical: f64,
    pub antecedent: Vec<u32>,
    pub consequent: Vec<u32>,
    /// The ascending times at which a new period begins, if the calendar is to be allowed for.
    pub period_starts: Option<Vec<i64>>,
    pub top_k: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Order {
    pub first: u32,
    pub second: u32,
    pub forward: u64,
    pub backward: u64,
    /// Over the sequences that voted forward: from the earliest `first` that `second` follows, to that `second`.
    pub median_gap: f64,
    pub log_p: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Orders {
    /// By descending `forward − backward`, then by fewer `backward`, then by their items.
    pub accepted: Vec<Order>,
    /// How many passed the sign test and failed each check. Complete only if fewer than `top_k` were accepted.
    pub due_to_customers: usize,
    pub due_to_calendar: usize,
}

enum Verdict {
    Accepted(Order),
    DueToCustomers,
    DueToCalendar,
}

/// If the sequences are sessions, `owners` has the customer of each, or [`NONE`]. Otherwise it is empty.
pub fn discover(
    data: &Sequences,
    owners: &[u32],
    query: &OrderQuery,
    price: Price,
    control: &Control,
) -> Result<Orders> {
    let (occurrences, mut claim) = (Occurrences::new(data, control)?, control.empty_claim());
    let candidates = votes::significant_orders(&occurrences, query, &mut claim, control)?;
    let starts = query.period_starts.as_ref().filter(|_| !candidates.is_empty());
    let calendar = starts.map(|starts| Calendar::new(&occurrences, starts, &candidates, control));
    let checks = Checks { occurrences: &occurrences, owners, calendar: calendar.transpose()?, query, control };

    let (top_k, mut found, mut rest) = (query.top_k.unwrap_or(usize::MAX), Orders::default(), &candidates[..]);
    control.begin_steps(candidates.len());
    while found.accepted.len() < top_k && !rest.is_empty() {
        let batch;
        (batch, rest) = rest.split_at(rest.len().min(BATCH));
        for verdict in batch.par_iter().map(|order| checks.verdict(*order)).collect::<Result<Vec<_>>>()? {
            match verdict {
                Verdict::Accepted(order) => found.accepted.push(order),
                Verdict::DueToCustomers => found.due_to_customers += 1,
                Verdict::DueToCalendar => found.due_to_calendar += 1,
            }
        }
        found.accepted.truncate(top_k);
        let rows = found.accepted.len() as f64;
        ResultSize::new(price, control).require(rows, 2.0 * rows)?;
        control.finish_steps(batch.len());
    }
    found.accepted.par_iter_mut().try_for_each(|order| checks.median_gap(order).map(|gap| order.median_gap = gap))?;
    Ok(found)
}

struct Checks<'c> {
    occurrences: &'c Occurrences<'c>,
    owners: &'c [u32],
    calendar: Option<Calendar<'c>>,
    query: &'c OrderQuery,
    control: &'c Control,
}

impl Checks<'_> {
    fn verdict(&self, mut order: Order) -> Result<Verdict> {
        if !self.owners.is_empty() {
            let holders = self.occurrences.of_both([order.first, order.second]);
            let votes = holders.map(|(sequence, elements)| (sequence, self.vote(elements) as f64));
            let design_effect = self.squares_by_customer(votes)? / (order.forward + order.backward) as f64;
            order.log_p /= design_effect.max(1.0);
            if order.log_p > self.query.log_critical {
                return Ok(Verdict::DueToCustomers);
            }
        }
        if let Some(calendar) = &self.calendar {
            let critical = self.query.log_critical;
            order.log_p = order.log_p.max(self.log_p_given(calendar, Unit::Line, &order)?);
            if order.log_p > critical || self.log_p_given(calendar, Unit::Sequence, &order)? > critical + LOG_SLACK {
                return Ok(Verdict::DueToCalendar);
            }
        }
        Ok(Verdict::Accepted(order))
    }

    fn log_p_given(&self, calendar: &Calendar, unit: Unit, order: &Order) -> Result<f64> {
        let (mut sum, mut squares, mut scores) = (Evidence::default(), 0.0, Vec::new());
        for (sequence, elements) in self.occurrences.of_both([order.first, order.second]) {
            let Evidence { score, variance } =
                calendar.evidence(order, unit, elements, self.query.within, self.control)?;
            sum = Evidence { score: sum.score + score, variance: sum.variance + variance };
            squares += score * score;
            if !self.owners.is_empty() {
                scores.push((sequence, score));
            }
        }
        let variance = sum.variance.max(squares).max(self.squares_by_customer(scores.into_iter())?);
        Ok(log_normal_tail(sum.score / variance.sqrt()))
    }

    /// 1 if a sequence with the two items in these elements is forward, −1 if it is backward, and otherwise 0.
    fn vote(&self, [firsts, seconds]: [&[u32]; 2]) -> i64 {
        let mut nearby = Nearby::new(self.occurrences.data, firsts, self.query.within);
        seconds.iter().map(|&second| nearby.lead(second as usize)).sum::<i64>().signum()
    }

    /// The variance of a sum of terms, each given with its session, if only customers are independent.
    fn squares_by_customer(&self, terms: impl Iterator<Item = (usize, f64)>) -> Result<f64> {
        self.control.check()?;
        let mut terms: Vec<(u32, f64)> = terms.map(|(session, term)| (self.owners[session], term)).collect();
        terms.sort_by_key(|&(owner, _)| owner);
        let customers = terms.chunk_by(|a, b| a.0 == b.0 && a.0 != NONE);
        Ok(customers.map(|own| own.iter().map(|(_, term)| term).sum::<f64>().powi(2)).sum())
    }

    fn median_gap(&self, order: &Order) -> Result<f64> {
        let (data, mut gaps) = (self.occurrences.data, Vec::new());
        for (_, elements @ [firsts, seconds]) in self.occurrences.of_both([order.first, order.second]) {
            self.control.check()?;
            let mut nearby = Nearby::new(data, seconds, self.query.within);
            let gap_after = |&first: &u32| {
                let [_, mut later] = nearby.around(first as usize);
                later.next().map(|place| data.times[seconds[place] as usize].abs_diff(data.times[first as usize]))
            };
            if self.vote(elements) > 0 {
                gaps.extend(firsts.iter().find_map(gap_after));
            }
        }
        gaps.sort_unstable();
        Ok((gaps[(gaps.len() - 1) / 2] as f64).midpoint(gaps[gaps.len() / 2] as f64))
    }
}
