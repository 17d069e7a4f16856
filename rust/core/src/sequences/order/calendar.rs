//! The test that an order is more than the calendar.
//!
//! What is sold in spring comes before what is launched in autumn, whoever buys it. So take the times of a pair as
//! given, and ask how likely it was, from each item's share of the lines in those two periods, that the items came
//! the other way round. A pair counts, for its order, as much as that chance. If the calendar is all there is to
//! the order, the sum over a sequence has a mean of 0.
//!
//! Most of an item's lines may be from those who have it in every basket, and for them it cannot rise with its season.
//! Its shares are then too flat for everyone else. So they are also taken with each sequence counting once.

use rayon::prelude::*;

use super::Order;
use crate::sequences::occurrences::{Nearby, Occurrences};
use crate::{Claim, Control, Result};

/// An item is taken to have this many more lines in a period of the mean size, times its share of all lines.
/// Its share is then never 0.
const SMOOTHING: f64 = 0.5;

/// What counts once towards an item's shares.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    Line,
    Sequence,
}

pub(super) struct Calendar<'c> {
    occurrences: &'c Occurrences<'c>,
    /// By element.
    periods: Vec<u32>,
    /// By item, [`Unit`] and period: its share of the lines. Empty for the items that are in no order.
    shares: Vec<[Vec<f64>; 2]>,
    _claim: Claim<'c>,
}

/// What one sequence says for an order, and the variance of that if its pairs were independent.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    pub score: f64,
    pub variance: f64,
}

/// Consecutive places among the elements with the first item, all in one period.
struct Run {
    start: usize,
    end: usize,
    ratio: f64,
}

impl<'c> Calendar<'c> {
    /// For the items of `orders`. `starts` are the ascending times at which a new period begins.
    pub fn new(occurrences: &'c Occurrences, starts: &[i64], orders: &[Order], control: &'c Control) -> Result<Self> {
        let data = occurrences.data;
        let mut claim = control.claim::<u32>(data.times.len())?;
        let periods: Vec<u32> =
            data.times.par_iter().map(|time| starts.partition_point(|start| start <= time) as u32).collect();
        let mut lines = vec![0.0; starts.len() + 1];
        for sequence in 0..data.len() {
            for element in data.span(sequence) {
                lines[periods[element] as usize] +=
                    data.weight(sequence) as f64 * data.elements.get(element).len() as f64;
            }
        }
        let total: f64 = lines.iter().sum();
        let mean_lines = total / lines.iter().filter(|&&lines| lines > 0.0).count() as f64;

        let mut is_used = vec![false; data.items];
        orders.iter().flat_map(|order| [order.first, order.second]).for_each(|item| is_used[item as usize] = true);
        claim.add::<[f64; 2]>(lines.len().saturating_mul(is_used.iter().filter(|&&is_used| is_used).count()))?;
        let shares_of = |item: u32, unit: Unit| {
            let mut counts = vec![0.0; lines.len()];
            for (sequence, elements) in occurrences.of(item) {
                let weight = match unit {
                    Unit::Line => data.weight(sequence) as f64,
                    Unit::Sequence => data.weight(sequence) as f64 / elements.len() as f64,
                };
                elements.iter().for_each(|&element| counts[periods[element as usize] as usize] += weight);
            }
            let least = SMOOTHING * counts.iter().sum::<f64>() / total / mean_lines;
            counts.iter().zip(&lines).map(|(count, lines)| count / lines + least).collect()
        };
        let shares = is_used.par_iter().enumerate().map(|(item, &is_used)| {
            control.check()?;
            Ok([Unit::Line, Unit::Sequence].map(|unit| if is_used { shares_of(item as u32, unit) } else { Vec::new() }))
        });
        let shares = shares.collect::<Result<_>>()?;
        Ok(Self { occurrences, periods, shares, _claim: claim })
    }

    /// The evidence of a sequence that has the two items of `order` in these elements.
    pub fn evidence(
        &self,
        order: &Order,
        unit: Unit,
        [firsts, seconds]: [&[u32]; 2],
        within: Option<u64>,
        control: &Control,
    ) -> Result<Evidence> {
        let period = |element: u32| self.periods[element as usize] as usize;
        let [first_shares, second_shares] =
            [order.first, order.second].map(|item| &self.shares[item as usize][unit as usize]);
        let ratio = |element: u32| first_shares[period(element)] / second_shares[period(element)];
        // Pairs from the same two periods have the same chance, so a long sequence does not cost its square.
        let mut runs: Vec<Run> = Vec::with_capacity(firsts.len().min(first_shares.len()));
        for together in firsts.chunk_by(|&a, &b| period(a) == period(b)) {
            let start = runs.last().map_or(0, |run| run.end);
            runs.push(Run { start, end: start + together.len(), ratio: ratio(together[0]) });
        }
        let (mut nearby, mut sum) = (Nearby::new(self.occurrences.data, firsts, within), Evidence::default());
        for &second in seconds {
            control.check()?;
            let own_ratio = ratio(second);
            for (places, sign) in nearby.around(second as usize).into_iter().zip([1.0, -1.0]) {
                let reached = &runs[runs.partition_point(|run| run.end <= places.start)..];
                for run in reached.iter().take_while(|run| run.start < places.end) {
                    let pairs = (run.end.min(places.end) - run.start.max(places.start)) as f64;
                    let chance = own_ratio / (own_ratio + run.ratio);
                    sum.score += sign * pairs * chance;
                    sum.variance += pairs * chance * (1.0 - chance);
                }
            }
        }
        let pairs = firsts.len() as f64 * seconds.len() as f64;
        Ok(Evidence { score: sum.score / pairs, variance: sum.variance / (pairs * pairs) })
    }
}
