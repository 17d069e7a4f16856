//! The log-rank test again, by the time since a sequence began instead of by its steps.
//!
//! Someone who does little takes few steps in a month, so each of them is likelier to be the last before the outcome.
//! An event that comes by the calendar, such as an invoice, is a large part of just those steps, and so passes for a
//! precursor. By the clock it does not. Whoever has no outcome stays at risk until the log ends, since to end with the
//! last event would leave only those who have one.

use super::rows::{Row, Rows};
use crate::statistics::log_normal_tail;
use crate::{Claim, Control, Result};

/// A group, and a time since the start of a sequence.
type Moment = (u32, u64);

pub(super) struct Clock<'c> {
    rows: &'c Rows<'c>,
    groups: &'c [u32],
    end_of_log: i64,
    /// Those at which someone has the outcome, ascending.
    moments: Vec<Moment>,
    /// By moment: how many have the outcome then, and how many are at risk.
    outcomes: Vec<f64>,
    at_risk: Vec<f64>,
    _claim: Claim<'c>,
}

impl<'c> Clock<'c> {
    /// `groups` has a number for each element, or is empty. A sequence stays in the group of its first.
    pub fn new(rows: &'c Rows, groups: &'c [u32], control: &'c Control) -> Result<Self> {
        let (data, end_of_log) = (rows.data, rows.data.times.iter().copied().max().unwrap_or(0));
        let with_outcome = || (0..data.len()).filter(|&sequence| rows.has_outcome[sequence]);
        // A moment has its two counts here, and one in each thread.
        let claim = control.claim::<u64>(with_outcome().count() * (4 + rayon::current_num_threads()))?;
        let (moments, outcomes, at_risk) = Default::default();
        let mut clock = Self { rows, groups, end_of_log, moments, outcomes, at_risk, _claim: claim };

        let mut exits: Vec<Moment> = with_outcome().map(|sequence| clock.exit(sequence)).collect();
        exits.sort_unstable();
        exits.dedup();
        (clock.outcomes, clock.moments) = (vec![0.0; exits.len()], exits);
        for sequence in with_outcome() {
            let place = clock.up_to(clock.exit(sequence)) - 1;
            clock.outcomes[place] += data.weight(sequence) as f64;
        }
        let everyone = (0..data.len()).filter(|&sequence| rows.len_of(sequence) > 0);
        clock.at_risk = clock.at_risk_from(everyone.map(|sequence| Row { sequence: sequence as u32, place: 0 }));
        control.check().map(|()| clock)
    }

    /// ln of the p-value that those with these `onsets`, of whom `hits` have the outcome, have it no sooner than others.
    pub fn log_p(&self, onsets: &[Row], hits: u64) -> f64 {
        let (mut expected, mut variance) = (0.0, 0.0);
        let own = self.at_risk_from(onsets.iter().copied());
        for ((own, all), outcomes) in own.iter().zip(&self.at_risk).zip(&self.outcomes) {
            let share = own / all;
            expected += outcomes * share;
            variance += outcomes * share * (1.0 - share) * (all - outcomes) / (all - 1.0).max(1.0);
        }
        if variance > 0.0 { log_normal_tail((hits as f64 - expected) / variance.sqrt()) } else { 0.0 }
    }

    /// By moment, how many are past their onset and not past their exit.
    fn at_risk_from(&self, onsets: impl Iterator<Item = Row>) -> Vec<f64> {
        let mut counts = vec![0.0; self.moments.len() + 1];
        for Row { sequence, place } in onsets {
            let (sequence, data) = (sequence as usize, self.rows.data);
            let onset = self.moment(sequence, data.times[data.span(sequence).start + place as usize]);
            counts[self.up_to(onset)] += data.weight(sequence) as f64;
            counts[self.up_to(self.exit(sequence))] -= data.weight(sequence) as f64;
        }
        (1..counts.len()).for_each(|place| counts[place] += counts[place - 1]);
        counts
    }

    fn exit(&self, sequence: usize) -> Moment {
        let (rows, data) = (self.rows, self.rows.data);
        let outcome = data.span(sequence).start + rows.len_of(sequence) as usize;
        self.moment(sequence, if rows.has_outcome[sequence] { data.times[outcome] } else { self.end_of_log })
    }

    fn moment(&self, sequence: usize, time: i64) -> Moment {
        let first = self.rows.data.span(sequence).start;
        (self.groups.get(first).copied().unwrap_or(0), time.abs_diff(self.rows.data.times[first]))
    }

    /// The number of moments that are not after this one.
    fn up_to(&self, moment: Moment) -> usize {
        self.moments.partition_point(|&other| other <= moment)
    }
}
