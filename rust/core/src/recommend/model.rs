//! Serving from a fitted recommender.
//!
//! An item's score is the sum of its popularity, the customer's habit, the coefficients of the rules that lead to it,
//! and the strength of those rules. An item that both the basket and the habit point to gets more than their sum.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Mutex;

use rayon::prelude::*;

use super::best::Best;
use crate::data::NONE;
use crate::lists::blocks;
use crate::{Control, Lists, Result};

/// The baskets that one thread serves at a time.
const BLOCK: usize = 256;
/// What the geometric mean of the habit and the coefficients is multiplied by.
const AGREEMENT: f32 = 2.0;

/// The bulk of a model's [`Associates`](super::Associates), which is read where the caller keeps it.
pub struct Cells<'c> {
    pub totals: &'c [u64],
    pub lists: Lists<'c>,
    pub counts: &'c [u64],
    pub strengths: &'c [f64],
    pub coefficients: &'c [f64],
}

/// How the strengths of the rules that lead to one item are combined.
#[derive(Clone, Copy)]
pub enum Pooling {
    Strongest,
    /// The root of the sum of their squares, for a stored model that has no coefficients to add up.
    Squares,
}

#[derive(Clone, Copy)]
pub struct Policy<'p> {
    /// Whether to rank by bare counts instead: first the customer's, and then everyone's.
    pub is_baseline: bool,
    /// Whether to leave out all that the customer has had before.
    pub new_only: bool,
    /// By id, whether the item may be offered. Empty if all may.
    pub is_allowed: &'p [bool],
}

/// The largest part of an offer's score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// With the item of the basket whose rule adds the most.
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
    coefficients: f32,
    strongest: f32,
    squares: f32,
    habit: f32,
    /// The most that a rule with a strength adds by itself, and its cell among the associates. Then that of the habit.
    leading: f32,
    rule_cell: u32,
    habit_cell: u32,
    is_listed: bool,
    is_excluded: bool,
}

impl Evidence {
    #[inline(always)]
    fn rules(&self, pooling: Pooling) -> f32 {
        match pooling {
            Pooling::Strongest => self.coefficients + self.strongest,
            Pooling::Squares => self.coefficients + self.squares.sqrt(),
        }
    }

    #[inline(always)]
    fn score(&self, pooling: Pooling, popularity: f32) -> f32 {
        self.rules(pooling) + self.habit + popularity + AGREEMENT * (self.coefficients * self.habit).sqrt()
    }
}

/// The evidence by id, which is blank between baskets, and the items that have any: the first `len` of `listed`.
struct EvidenceTable {
    evidence: Vec<Evidence>,
    listed: Vec<u32>,
    len: usize,
}

impl EvidenceTable {
    fn new(items: usize) -> Self {
        Self { evidence: vec![Evidence::default(); items], listed: vec![0; items + 1], len: 0 }
    }

    #[inline(always)]
    fn on(&mut self, item: u32) -> &mut Evidence {
        let evidence = &mut self.evidence[item as usize];
        // Written either way, since whether the item is new cannot be predicted.
        self.listed[self.len] = item;
        self.len += usize::from(!std::mem::replace(&mut evidence.is_listed, true));
        evidence
    }

    fn clear(&mut self) {
        let listed = &self.listed[..std::mem::take(&mut self.len)];
        listed.iter().for_each(|&item| self.evidence[item as usize] = Evidence::default());
    }

    /// The `n` best of the items that `is_allowed`, as in [`Policy`].
    fn best(&mut self, n: usize, popularity: &Popularity, pooling: Pooling, is_allowed: &[bool]) -> Vec<u32> {
        // An item with no evidence but its popularity can only beat one that is less popular.
        let mut open = 0;
        for &item in &*popularity.order {
            if open == n {
                break;
            }
            open += usize::from(!self.on(item).is_excluded);
        }
        let mut best = Best::new(n, 0.0);
        for &item in &self.listed[..self.len] {
            let evidence = &self.evidence[item as usize];
            let score = evidence.score(pooling, popularity.scores[item as usize]).into();
            if score >= best.least && !evidence.is_excluded && is_allowed.get(item as usize) != Some(&false) {
                best.offer(item, score);
            }
        }
        best.into_items()
    }
}

/// A score for each item, and the items that may be offered from the highest down.
struct Popularity<'p> {
    scores: Cow<'p, [f32]>,
    order: Cow<'p, [u32]>,
}

impl Popularity<'_> {
    fn new(scores: impl Iterator<Item = f64>) -> Self {
        let scores: Vec<f32> = scores.map(|score| score as f32).collect();
        let mut order: Vec<u32> = (0..scores.len() as u32).collect();
        order.sort_by_key(|&item| Reverse(scores[item as usize].to_bits()));
        Self { scores: scores.into(), order: order.into() }
    }

    /// With only the first `most` of the items that `is_allowed`, as in [`Policy`].
    fn among(&self, is_allowed: &[bool], most: usize) -> Popularity<'_> {
        let allowed = self.order.iter().copied().filter(|&item| is_allowed[item as usize]).take(most);
        let order = if is_allowed.is_empty() { Cow::Borrowed(&*self.order) } else { allowed.collect() };
        Popularity { scores: Cow::Borrowed(&self.scores), order }
    }
}

pub struct Model {
    pooling: Pooling,
    /// For a basket with no known item, for any other, and for the baseline.
    popularities: [Popularity<'static>; 3],
    total: u64,
    /// Tables that are not in use. A new one costs more than serving a basket.
    idle: Mutex<Vec<EvidenceTable>>,
}

impl Model {
    /// The model of `total` transactions, from the count and the two popularities of each item.
    pub fn new(counts: &[u64], popularities: [&[f64]; 2], pooling: Pooling, total: u64) -> Self {
        let [opening, add_on] = popularities.map(|scores| Popularity::new(scores.iter().copied()));
        let baseline = Popularity::new(counts.iter().map(|&count| count as f64 / total as f64));
        Self { pooling, popularities: [opening, add_on, baseline], total, idle: Mutex::default() }
    }

    pub fn items(&self) -> usize {
        self.popularities[0].order.len()
    }

    /// The `n` best items for each basket. `customers` has a number or [`NONE`] for each, or is empty.
    pub fn serve(
        &self,
        cells: &Cells,
        baskets: &Lists,
        customers: &[u32],
        n: usize,
        policy: Policy,
        control: &Control,
    ) -> Result<Vec<Offer>> {
        let n = n.min(self.items());
        let _claim = control.claim::<[Offer; 3]>(baskets.len().saturating_mul(n))?;
        control.begin_steps(baskets.len());
        // A basket can rule out its own items and, if only new ones are wanted, any number of others.
        let longest = baskets.iter().map(<[u32]>::len).max().unwrap_or(0);
        let needed = if policy.new_only { self.items() } else { n + longest };
        let [opening, add_on, baseline] = self.popularities.each_ref().map(|all| all.among(policy.is_allowed, needed));
        let serve_block = |block: std::ops::Range<usize>| {
            let idle = || self.idle.lock().expect("no thread panics here");
            let blank = || EvidenceTable::new(self.items());
            let kept = idle().pop();
            let (mut table, mut offers) = (kept.unwrap_or_else(blank), Vec::with_capacity(block.len() * n));
            for basket in block.clone() {
                control.check()?;
                let customer = customers.get(basket).filter(|&&customer| customer != NONE);
                let source = customer.map(|&customer| self.items() + customer as usize);
                cells.gather(baskets.get(basket), source, policy, &mut table);
                let popularity = match baskets.get(basket).first() {
                    _ if policy.is_baseline => &baseline,
                    None | Some(&NONE) => &opening,
                    Some(_) => &add_on,
                };
                for (item, rank) in table.best(n, popularity, self.pooling, policy.is_allowed).into_iter().zip(1..) {
                    let (evidence, popularity) = (&table.evidence[item as usize], popularity.scores[item as usize]);
                    let (reason, count, total) = self.reason(cells, item, evidence, popularity, source);
                    let score = evidence.score(self.pooling, popularity).into();
                    offers.push(Offer { basket: basket as u32, rank, item, score, reason, count, total });
                }
                table.clear();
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

    /// The largest part of a score, with its count and its total.
    fn reason(
        &self,
        cells: &Cells,
        item: u32,
        evidence: &Evidence,
        popularity: f32,
        customer: Option<usize>,
    ) -> (Reason, u64, u64) {
        let (Cells { totals, lists, counts, .. }, habit) = (cells, evidence.habit);
        // Rules with no strength say only that the item is common, so they are no reason.
        let rules = if evidence.leading > 0.0 { evidence.rules(self.pooling) } else { 0.0 };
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

impl Cells<'_> {
    fn of(&self, source: usize) -> impl Iterator<Item = (u32, f32, u32)> {
        let (lists, start) = (&self.lists, self.lists.offsets[source]);
        let cells = lists.get(source).iter().zip(&self.strengths[start..]).zip(start as u32..);
        cells.map(|((&item, &strength), cell)| (item, strength as f32, cell))
    }

    /// `basket` is ascending and may have [`NONE`]s. `customer` is a source.
    fn gather(&self, basket: &[u32], customer: Option<usize>, policy: Policy, table: &mut EvidenceTable) {
        for &held in basket.iter().filter(|&&held| held != NONE) {
            table.on(held).is_excluded = true;
            for (item, strength, cell) in self.of(held as usize).take_while(|_| !policy.is_baseline) {
                let evidence = table.on(item);
                let coefficient = self.coefficients[cell as usize] as f32;
                evidence.coefficients += coefficient;
                evidence.strongest = evidence.strongest.max(strength);
                evidence.squares += strength * strength;
                let added = if strength > 0.0 { coefficient + strength } else { 0.0 };
                evidence.rule_cell = if added > evidence.leading { cell } else { evidence.rule_cell };
                evidence.leading = evidence.leading.max(added);
            }
        }
        for (item, habit, cell) in customer.into_iter().flat_map(|customer| self.of(customer)) {
            let habit = if policy.is_baseline { self.counts[cell as usize] as f32 } else { habit };
            let evidence = table.on(item);
            (evidence.habit, evidence.habit_cell) = (habit, cell);
            evidence.is_excluded |= policy.new_only;
        }
    }
}
