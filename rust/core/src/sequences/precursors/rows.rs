//! The rows of the test, and their counts in each stratum.
//!
//! A *row* is an element before a customer's first outcome, and is a *hit* if the next element has the outcome. Its
//! stratum is its group, crossed with the [`size_class`] of its number. A pattern holds from some row of a sequence,
//! its *onset*, to the last. The strata of a group are numbered in the order of their classes, so such a range is
//! counted by two marks, where it begins and where it ends, and one running sum over the strata fills in the rest.

use super::super::Sequences;
use crate::data::NONE;
use crate::statistics::Table;
use crate::strata::{design_effect_of, size_class};
use crate::{Claim, Control, Result};

/// A row, by its place in its sequence.
#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    pub sequence: u32,
    pub place: u32,
}

/// The rows of one stratum in which a pattern holds, and the hits among them.
#[derive(Clone, Copy)]
pub(super) struct Count {
    pub hits: u64,
    pub rows: u64,
}

/// The marks in one stratum.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    hits: u64,
    /// The rows of the ranges that begin here, less those that the ranges that end here lack.
    rows: i64,
    /// The ranges that begin here, less those that end here.
    opened: i64,
}

/// Consecutive rows of one sequence and one group.
#[derive(Clone, Copy)]
struct Run {
    start: u32,
    end: u32,
    group: u32,
}

pub(super) struct Rows<'r> {
    pub data: &'r Sequences<'r>,
    pub has_outcome: Vec<bool>,
    runs: Vec<Run>,
    /// By sequence, where its runs start.
    run_starts: Vec<usize>,
    /// By place: its class, from 0, and the first place of the next class.
    classes: Vec<(u32, u32)>,
    /// By group.
    first_strata: Vec<usize>,
    /// By stratum, the places in its class.
    widths: Vec<u32>,
    _claim: Claim<'r>,
}

impl<'r> Rows<'r> {
    /// The outcome is any of the items `outcome`. `groups` has a number for each element, or is empty.
    pub fn new(data: &'r Sequences, outcome: &[u32], groups: &[u32], control: &'r Control) -> Result<Self> {
        let mut claim = control.claim::<usize>(data.len())?;
        let (mut is_outcome, mut has_outcome) = (claim.zeroed(data.items)?, claim.zeroed(data.len())?);
        outcome.iter().for_each(|&item| is_outcome[item as usize] = true);
        let (mut runs, mut run_starts) = (Vec::<Run>::new(), vec![0]);
        let mut longest = vec![0; groups.iter().max().map_or(1, |&group| group as usize + 1)];
        for (sequence, has_outcome) in has_outcome.iter_mut().enumerate() {
            control.check()?;
            let span = data.span(sequence);
            let first = span.clone().find(|&at| data.elements.get(at).iter().any(|&item| is_outcome[item as usize]));
            let (end, mut start) = (first.unwrap_or(span.end), span.start);
            *has_outcome = first.is_some() && end > start;
            while start < end {
                let group = groups.get(start).copied().unwrap_or(0);
                let change = groups.get(start..end).and_then(|rest| rest.iter().position(|&other| other != group));
                let next = change.map_or(end, |len| start + len);
                let run = Run { start: (start - span.start) as u32, end: (next - span.start) as u32, group };
                claim.reserve(&mut runs, 1)?;
                runs.push(run);
                longest[group as usize] = longest[group as usize].max(run.end);
                start = next;
            }
            run_starts.push(runs.len());
        }

        let (mut classes, mut class_widths) = (Vec::new(), Vec::new());
        let places = longest.iter().copied().max().unwrap_or(0) as usize;
        claim.add::<(u32, u32)>(places)?;
        while classes.len() < places {
            let (start, class) = (classes.len() as u32, class_widths.len() as u32);
            let width = (start + 1..).take_while(|&number| size_class(number) == class + 1).count();
            classes.resize(classes.len() + width, (class, start + width as u32));
            class_widths.push(width as u32);
        }
        let (mut first_strata, mut widths) = (Vec::new(), Vec::new());
        for len in longest {
            first_strata.push(widths.len());
            widths.extend_from_slice(&class_widths[..size_class(len) as usize]);
        }
        Ok(Self { data, has_outcome, runs, run_starts, classes, first_strata, widths, _claim: claim })
    }

    pub fn strata(&self) -> usize {
        self.widths.len()
    }

    #[inline]
    fn runs(&self, sequence: usize) -> &[Run] {
        &self.runs[self.run_starts[sequence]..self.run_starts[sequence + 1]]
    }

    /// The number of a sequence's rows.
    #[inline]
    pub fn len_of(&self, sequence: usize) -> u32 {
        self.runs(sequence).last().map_or(0, |run| run.end)
    }

    /// The place and the items of each row of a sequence.
    #[inline]
    pub fn of(&self, sequence: usize) -> impl Iterator<Item = (u32, &[u32])> {
        (0..self.len_of(sequence)).zip(self.data.span(sequence)).map(|(place, at)| (place, self.data.elements.get(at)))
    }

    /// Marks the rows from `onset` to the last of its sequence.
    #[inline]
    pub fn mark(&self, marks: &mut [Marks], onset: Row) {
        let sequence = onset.sequence as usize;
        let (weight, mut is_hit) = (self.data.weight(sequence) as i64, self.has_outcome[sequence]);
        for run in self.runs(sequence).iter().rev().take_while(|run| run.end > onset.place) {
            let marks = &mut marks[self.first_strata[run.group as usize]..];
            let start = run.start.max(onset.place);
            let (class, class_end) = self.classes[start as usize];
            marks[class as usize].rows += weight * i64::from(class_end - start);
            marks[class as usize].opened += weight;

            let (class, class_end) = self.classes[run.end as usize - 1];
            marks[class as usize].rows -= weight * i64::from(class_end - run.end);
            marks[class as usize].opened -= weight;
            marks[class as usize].hits += weight as u64 * u64::from(std::mem::take(&mut is_hit));
        }
    }

    /// The count in each stratum, from the marks.
    pub fn counts(&self, marks: &[Marks]) -> Vec<Count> {
        let mut open = 0;
        let count = |(marks, &width): (&Marks, &u32)| {
            let rows = marks.rows + open * i64::from(width);
            open += marks.opened;
            Count { hits: marks.hits, rows: rows as u64 }
        };
        marks.iter().zip(&self.widths).map(count).collect()
    }

    /// The [design effect](crate::strata) of a pattern with these `onsets` and `tables`, in the rows from those of
    /// `among`. `owners` has the customer of each sequence, or [`NONE`].
    pub fn design_effect(&self, onsets: &[Row], among: &[Row], tables: &[Table], owners: &[u32]) -> f64 {
        let means = |&[a, b, c, d]: &Table| [a + b, a + c].map(|margin| margin as f64 / (a + b + c + d) as f64);
        let means: Vec<[f64; 2]> = tables.iter().map(means).collect();
        let customers = owners.iter().filter(|&&owner| owner != NONE).max().map_or(0, |&owner| owner as usize + 1);
        let (mut sums, mut anonymous, mut onsets) = (vec![0.0; customers], 0.0, onsets.iter().peekable());
        for first in among {
            let (sequence, mut sum) = (first.sequence as usize, 0.0);
            let onset = onsets.next_if(|onset| onset.sequence == first.sequence).map_or(NONE, |onset| onset.place);
            let hit = if self.has_outcome[sequence] { self.len_of(sequence) - 1 } else { NONE };
            for run in self.runs(sequence) {
                let means = &means[self.first_strata[run.group as usize]..];
                for place in run.start.max(first.place)..run.end {
                    let [x, y] = means[self.classes[place as usize].0 as usize];
                    sum += (f64::from(place >= onset) - x) * (f64::from(place == hit) - y);
                }
            }
            match sums.get_mut(owners[sequence] as usize) {
                Some(own) => *own += sum,
                None => anonymous += self.data.weight(sequence) as f64 * sum * sum,
            }
        }
        design_effect_of(anonymous + sums.iter().map(|sum| sum * sum).sum::<f64>(), tables)
    }
}

/// The table of a pattern against the hits in each stratum, in the rows of a more general one.
pub(super) fn tables(own: &[Count], among: &[Count]) -> Vec<Table> {
    let table = |(own, among): (&Count, &Count)| {
        let other_hits = among.hits - own.hits;
        [own.hits, own.rows - own.hits, other_hits, among.rows - own.rows - other_hits]
    };
    own.iter().zip(among).map(table).collect()
}
