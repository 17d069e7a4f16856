//! The best rules that are statistically real, by branch and bound (after Webb 2007 and 2008).
//!
//! A rule X → y is *accepted* if it beats every generalisation at the critical value for the size of
//! X, both over all transactions and within strata ([`verify`]). There is no minimum support. Instead
//! a branch is cut when no rule in it can still be significant ([`bounds`]) or can enter the best so
//! far ([`best`]), by a measure that is known only through its values ([`ranking`]).
//!
//! The search has two passes. The first ([`pairs`]) tries every single item against every target, which
//! raises the threshold for the far more numerous long rules. The second ([`grow`]) takes each item in turn as the
//! rarest of an antecedent, on bitmaps over just its rows ([`table`]). A rule that passes the cheap tests
//! waits to be scored with others ([`candidates`]), and only if its score is high enough is it verified. Where every
//! pair is wanted, and nothing longer, [`all_pairs`] takes the place of all that.

mod all_pairs;
mod best;
mod bounds;
mod candidates;
mod grow;
mod node;
mod pairs;
mod parts;
mod ranking;
mod table;
mod verify;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use best::Best;
use bounds::Bounds;
use candidates::Queue;
use foldhash::HashMap;
pub use parts::{CustomerSums, Part, TestsInParts};
use ranking::Ceilings;
pub use ranking::{Monotony, Ranking};
use rayon::prelude::*;
use verify::Verifier;

use crate::data::Transactions;
use crate::strata::{Design, Population};
use crate::{Control, Price, Result};

/// A consequent: an item, or its absence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub item: u32,
    pub negated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    /// Ascending.
    pub antecedent: Vec<u32>,
    pub target: Target,
}

#[derive(Clone, Debug)]
pub struct DiscoveryQuery {
    /// None for all that are accepted.
    pub top_k: Option<usize>,
    /// Whether only the best rule is wanted of each set of items and sign.
    pub distinct: bool,
    /// The logarithm of the critical value for 1, 2, … antecedent items. No rule is longer.
    pub log_critical: Vec<f64>,
    pub min_count: u64,
    pub min_confidence: f64,
    /// The items allowed in an antecedent.
    pub antecedent: Vec<u32>,
    pub targets: Vec<Target>,
    /// Items that every rule must hold, on either side.
    pub contains: Vec<u32>,
    /// By id: the attribute that an item is a value of. No negated rule stays within one.
    pub attributes: Vec<u32>,
    /// Rules to leave out.
    pub known: Vec<Rule>,
    /// By id, what the item is worth on average, if the ranking needs that; or else empty.
    pub values: Vec<f64>,
    /// Whether the rules need their exact p-values and their customers, which cost more than accepting them does.
    pub with_evidence: bool,
}

/// All that a measure may know of a rule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counts {
    pub count: u64,
    pub antecedent_count: u64,
    pub consequent_count: u64,
    pub total: u64,
    /// What `count` would be if the sides were independent within each stratum.
    pub expected: f64,
    /// `count` less `expected`. Without size classes it has the same bits for a rule and its mirror image.
    pub excess: f64,
    /// The item of the consequent, or one that is alike in its count and its value.
    pub item: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Discovery {
    pub rule: Rule,
    pub counts: Counts,
    /// Of the largest p-value against any generalisation.
    pub log_p: f64,
    /// The customers with a transaction that meets both sides; 0 if customers are not known.
    pub customers: u64,
}

/// The transactions that hold a set: those that meet the target, and those that do not.
#[derive(Clone, Copy, Debug)]
struct Outcomes {
    hits: u64,
    misses: u64,
}

impl Target {
    /// The outcomes of a set that `all` transactions hold, `with_item` of them with this item.
    #[inline]
    fn outcomes(self, all: u64, with_item: u64) -> Outcomes {
        let hits = if self.negated { all - with_item } else { with_item };
        Outcomes { hits, misses: all - hits }
    }
}

/// What every part of the search for one group of targets can see.
struct Search<'s> {
    population: &'s Population<'s>,
    query: &'s DiscoveryQuery,
    /// The items allowed in an antecedent. It grows from its last item in this order toward the first.
    items: Vec<u32>,
    /// Those of the antecedents in this pass.
    sizes: RangeInclusive<usize>,
    bounds: &'s Bounds<'s>,
    ranking: &'s dyn Ranking,
    ceilings: &'s Ceilings,
    queue: Queue<'s>,
    best: &'s Best<'s>,
    control: &'s Control,
}

impl Search<'_> {
    /// The outcomes of `target` over the whole population.
    #[inline]
    fn overall(&self, target: Target) -> Outcomes {
        let data = self.population.data();
        target.outcomes(data.total(), data.item_counts()[target.item as usize])
    }

    #[inline]
    fn may_predict(&self, item: u32, target: Target) -> bool {
        let attributes = &self.query.attributes;
        let is_other_value = target.negated && attributes[item as usize] == attributes[target.item as usize];
        item != target.item && !is_other_value && self.population.taxonomy().may_predict(item, target.item)
    }
}

/// The accepted rules, best first. Ties go to the larger count, then fewer items, then lower ids.
pub fn discover(
    data: &Transactions,
    design: Design,
    query: &DiscoveryQuery,
    ranking: &dyn Ranking,
    price: Price,
    control: &Control,
) -> Result<Vec<Discovery>> {
    let (bounds, best) = (Bounds::new(&query.log_critical, data.total()), Best::new(query, price, control));
    // What is kept by id: the order and the ceilings of the items, and each thread's counts.
    let _claim = control.claim::<[u64; 2]>(data.item_counts().len() * (1 + rayon::current_num_threads()))?;
    let longest = query.log_critical.len();
    // An unknown income is not a low one, so a target is judged on the rows where its column has a value.
    let mut groups: BTreeMap<Option<usize>, Vec<Target>> = BTreeMap::new();
    query.targets.iter().for_each(|&target| groups.entry(design.column(target.item)).or_default().push(target));
    let mut ceilings: Vec<Ceilings> = Vec::new();
    let (mut kept, mut common) = (None, None);
    let mut all_pairs = (query.top_k.is_none() && longest == 1).then(HashMap::default);
    for sizes in [1..=longest.min(1), 2..=longest].into_iter().filter(|sizes| !sizes.is_empty()) {
        for (place, (&column, targets)) in groups.iter().enumerate() {
            // Each population is a copy of the data, so only one is held at a time.
            if kept.is_none() || groups.len() > 1 {
                drop(kept.take());
                kept = Some(Population::new(data, design, column, &[], control)?);
            }
            let population = kept.as_ref().expect("it was just made");
            if place == ceilings.len() {
                ceilings.push(Ceilings::new(population, targets, query, ranking, control)?);
            }
            let (items, ceilings) = (search_order(population.data(), query), &ceilings[place]);
            let (bounds, best, queue) = (&bounds, &best, Queue::default());
            let search = Search {
                population,
                query,
                items,
                sizes: sizes.clone(),
                bounds,
                ranking,
                ceilings,
                queue,
                best,
                control,
            };
            if let Some(tested) = &mut all_pairs {
                tested.extend(all_pairs::try_all(&search, targets)?.into_iter().map(|one| (one.rule.clone(), one)));
            } else if *sizes.start() == 1 {
                common = pairs::try_single_items(&search, targets, control)?.filter(|_| groups.len() == 1);
            } else {
                grow::try_sizes(&search, common.take().as_ref())?;
            }
            search.process_queue()?;
        }
    }

    let rules = best.into_sorted()?;
    if let Some(mut tested) = all_pairs {
        return Ok(rules.iter().filter_map(|rule| tested.remove(rule)).collect());
    }
    let mut found = vec![None; rules.len()];
    // The last population is still at hand.
    for &column in groups.keys().rev() {
        let places: Vec<usize> =
            (0..rules.len()).filter(|&at| design.column(rules[at].target.item) == column).collect();
        let at_hand = kept.take();
        if !places.is_empty() {
            let population = at_hand.map_or_else(|| Population::new(data, design, column, &[], control), Ok)?;
            let tested = test_all(&population, places.par_iter().map(|&at| &rules[at]), query.with_evidence)?;
            places.into_iter().zip(tested).for_each(|(at, one)| found[at] = Some(one));
        }
    }
    Ok(found.into_iter().flatten().collect())
}

/// Commonest first, but the required items last: an antecedent starts from those, so that others need not be tried.
fn search_order(data: &Transactions, query: &DiscoveryQuery) -> Vec<u32> {
    let mut items = query.antecedent.clone();
    items.sort_unstable_by_key(|item| {
        (query.contains.contains(item), Reverse(data.item_counts()[*item as usize]), *item)
    });
    items
}

/// The counts and the p-value of each of `rules`, as [`discover`] finds them, but all on every row.
pub fn test_rules(data: &Transactions, design: Design, rules: &[Rule], control: &Control) -> Result<Vec<Discovery>> {
    test_all(&Population::with_items(data, design, Rule::items_of(rules), control)?, rules.par_iter(), true)
}

fn test_all<'r>(
    population: &Population,
    rules: impl ParallelIterator<Item = &'r Rule>,
    with_evidence: bool,
) -> Result<Vec<Discovery>> {
    let test =
        |verifier: &mut Verifier, rule| if with_evidence { verifier.test(rule) } else { Ok(verifier.counted(rule)) };
    rules.map_init(|| Verifier::new(population), test).collect()
}

/// Has every thread take the next of `0..len` until none is left, or until `task` returns false.
///
/// Rayon would hand out far-apart ranges, and here the first tasks are those that raise the threshold.
fn in_order<S>(
    len: usize,
    state: impl Fn() -> S + Sync,
    task: impl Fn(&mut S, usize) -> Result<bool> + Sync,
) -> Result<()> {
    let cursor = AtomicUsize::new(0);
    (0..rayon::current_num_threads().min(len)).into_par_iter().try_for_each(|_| {
        let mut state = state();
        loop {
            let next = cursor.fetch_add(1, Relaxed);
            if next >= len || !task(&mut state, next)? {
                return Ok(());
            }
        }
    })
}
