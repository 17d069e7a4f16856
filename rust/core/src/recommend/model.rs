//! Serving from a fitted recommender.
//!
//! An item's score is the sum of its popularity, the customer's habit, and the rules that lead to it. The items of
//! one basket say much the same, so the strengths of their rules are added as squares.

use std::cmp::Reverse;
use std::sync::Mutex;

use rayon::prelude::*;

use super::Associates;
use crate::data::NONE;
use crate::lists::blocks;
use crate::{Control, Lists, Result, TopK};

/// The baskets that one thread serves at a time.
const BLOCK: usize = 256;

#[derive(Clone, Copy)]
pub struct Policy {
    /// Whether to rank by bare counts instead: first the customer's, and then everyone's.
    pub is_baseline: bool,
    /// Whether to leave out all that the customer has had before.
    pub new_only: bool,
}

/// The largest part of an offer's score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// With the item of the basket whose rule is strongest.
    Rule(u32),
    Habit,
    Popular,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Offer {
    pub basket: u32,
    /// From 1.
    pub rank: u32,
    pub item: u32,
    pub score: f64,
    pub reason: Reason,
    /// The item is in `count` of the `total` transactions that the reason is about.
    pub count: u64,
    pub total: u64,
}

/// What is known of one item for one basket.
#[derive(Clone, Copy, Default)]
struct Evidence {
    squares: f32,
    habit: f32,
    /// The strongest rule, and its cell among the associates. Then the cell of the habit.
    strongest: f32,
    rule_cell: u32,
    habit_cell: u32,
    is_listed: bool,
    is_excluded: bool,
}

/// The evidence by id, which is blank between baskets, and the items that have any.
struct EvidenceTable {
    evidence: Vec<Evidence>,
    listed: Vec<u32>,
}

impl EvidenceTable {
    #[inline(always)]
    fn on(&mut self, item: u32) -> &mut Evidence {
        let evidence = &mut self.evidence[item as usize];
        if !std::mem::replace(&mut evidence.is_listed, true) {
            self.listed.push(item);
        }
        evidence
    }

    #[inline(always)]
    fn parts(&self, item: u32, popularity: &Popularity) -> [f32; 3] {
        let evidence = &self.evidence[item as usize];
        [evidence.squares.sqrt(), evidence.habit, popularity.scores[item as usize]]
    }

    /// Higher score first, and then lower id.
    fn best(&mut self, n: usize, popularity: &Popularity) -> Vec<u32> {
        // An item with no evidence but its popularity can only beat one that is less popular.
        let mut open = 0;
        for &item in &popularity.order {
            if open == n {
                break;
            }
            open += usize::from(!self.on(item).is_excluded);
        }
        let (mut best, mut least) = (TopK::new(n.max(1), n), 0);
        for &item in &self.listed {
            let score = self.parts(item, popularity).iter().sum::<f32>().to_bits();
            if score >= least && !self.evidence[item as usize].is_excluded {
                best.offer((Reverse(score), item));
                least = best.last().map_or(0, |(Reverse(score), _)| *score);
            }
        }
        best.into_sorted().into_iter().take(n).map(|(_, item)| item).collect()
    }
}

/// A score for each item, and the items from the highest down.
struct Popularity {
    scores: Vec<f32>,
    order: Vec<u32>,
}

impl Popularity {
    fn new(scores: impl Iterator<Item = f64>) -> Self {
        let scores: Vec<f32> = scores.map(|score| score as f32).collect();
        let mut order: Vec<u32> = (0..scores.len() as u32).collect();
        order.sort_by_key(|&item| Reverse(scores[item as usize].to_bits()));
        Self { scores, order }
    }
}

pub struct Model {
    associates: Associates,
    /// That of the model, and that of the baseline.
    popularities: [Popularity; 2],
    total: u64,
    /// Tables that are not in use. A new one costs more than serving a basket.
    idle: Mutex<Vec<EvidenceTable>>,
}

impl Model {
    /// The model of `total` transactions of so many `items`.
    pub fn new(associates: Associates, items: usize, total: u64) -> Self {
        let supports = associates.totals[..items].iter().map(|&count| count as f64 / total as f64);
        let popularities =
            [Popularity::new(associates.popularities[..items].iter().copied()), Popularity::new(supports)];
        Self { associates, popularities, total, idle: Mutex::default() }
    }

    pub fn items(&self) -> usize {
        self.popularities[0].order.len()
    }

    pub fn customers(&self) -> usize {
        self.associates.totals.len() - self.items()
    }

    /// The `n` best items for each basket. `customers` has a number or [`NONE`] for each, or is empty.
    pub fn serve(
        &self,
        baskets: &Lists,
        customers: &[u32],
        n: usize,
        policy: Policy,
        control: &Control,
    ) -> Result<Vec<Offer>> {
        let n = n.min(self.items());
        let _claim = control.claim::<[Offer; 3]>(baskets.len().saturating_mul(n))?;
        control.begin_steps(baskets.len());
        let popularity = &self.popularities[usize::from(policy.is_baseline)];
        let serve_block = |block: std::ops::Range<usize>| {
            let idle = || self.idle.lock().expect("no thread panics here");
            let blank = || EvidenceTable { evidence: vec![Evidence::default(); self.items()], listed: Vec::new() };
            let kept = idle().pop();
            let (mut table, mut offers) = (kept.unwrap_or_else(blank), Vec::with_capacity(block.len() * n));
            for basket in block.clone() {
                control.check()?;
                let customer = customers.get(basket).filter(|&&customer| customer != NONE);
                let source = customer.map(|&customer| self.items() + customer as usize);
                self.gather(baskets.get(basket), source, policy, &mut table);
                for (item, rank) in table.best(n, popularity).into_iter().zip(1..) {
                    let parts = table.parts(item, popularity);
                    let (reason, count, total) = self.reason(item, parts, source, &table.evidence[item as usize]);
                    let score = parts.iter().sum::<f32>().into();
                    offers.push(Offer { basket: basket as u32, rank, item, score, reason, count, total });
                }
                table.listed.drain(..).for_each(|item| table.evidence[item as usize] = Evidence::default());
            }
            idle().push(table);
            control.finish_steps(block.len());
            Ok(offers)
        };
        if baskets.len() <= BLOCK {
            return serve_block(0..baskets.len());
        }
        Ok(blocks(baskets.len(), BLOCK).map(serve_block).collect::<Result<Vec<_>>>()?.concat())
    }

    fn cells(&self, source: usize) -> impl Iterator<Item = (u32, f32, u32)> {
        let (lists, start) = (&self.associates.lists, self.associates.lists.offsets[source]);
        let cells = lists.get(source).iter().zip(&self.associates.strengths[start..]).zip(start as u32..);
        cells.map(|((&item, &strength), cell)| (item, strength as f32, cell))
    }

    /// `basket` is ascending and may have [`NONE`]s. `customer` is a source.
    fn gather(&self, basket: &[u32], customer: Option<usize>, policy: Policy, table: &mut EvidenceTable) {
        for &held in basket.iter().filter(|&&held| held != NONE) {
            table.on(held).is_excluded = true;
            for (item, strength, cell) in self.cells(held as usize).take_while(|_| !policy.is_baseline) {
                let evidence = table.on(item);
                evidence.squares += strength * strength;
                evidence.rule_cell = if strength > evidence.strongest { cell } else { evidence.rule_cell };
                evidence.strongest = evidence.strongest.max(strength);
            }
        }
        for (item, habit, cell) in customer.into_iter().flat_map(|customer| self.cells(customer)) {
            let habit = if policy.is_baseline { self.associates.counts[cell as usize] as f32 } else { habit };
            let evidence = table.on(item);
            (evidence.habit, evidence.habit_cell) = (habit, cell);
            evidence.is_excluded |= policy.new_only;
        }
    }

    /// The largest of the `parts` of a score, with its count and its total.
    fn reason(&self, item: u32, parts: [f32; 3], customer: Option<usize>, evidence: &Evidence) -> (Reason, u64, u64) {
        let (Associates { totals, lists, counts, .. }, [rules, habit, popularity]) = (&self.associates, parts);
        match customer {
            Some(customer) if habit > rules.max(popularity) => {
                (Reason::Habit, counts[evidence.habit_cell as usize], totals[customer])
            }
            _ if rules > popularity => {
                let source = lists.offsets.partition_point(|&start| start <= evidence.rule_cell as usize) - 1;
                (Reason::Rule(source as u32), counts[evidence.rule_cell as usize], totals[source])
            }
            _ => (Reason::Popular, totals[item as usize], self.total),
        }
    }
}
