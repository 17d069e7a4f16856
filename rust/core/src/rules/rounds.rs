//! The rules of any itemsets, in rounds. Each round tries consequents one item longer than the last, and asks
//! the data once for the counts that are not among the itemsets.

use std::ops::Range;

use rayon::prelude::*;

use super::sides::{Roles, Sides};
use super::{BLOCK, LONG, Part, RuleQuery, Split, confidence};
use crate::counting::{Counter, Lookup, fingerprint};
use crate::data::{MAX_LINES, check_capacity, normalise};
use crate::lists::{blocks, next_combination, split_into};
use crate::{Claim, Control, Itemsets, Lists, Result, ResultSize};

/// The itemsets whose subsets are brought into the cache together.
const GROUP: usize = 32;
/// This many stay in the cache by themselves.
const CACHED: usize = 1 << 19;

/// The confident splits of `itemsets`, and the consequents of several items that they refer to.
pub(super) fn split<'c>(
    itemsets: &'c Itemsets,
    counter: &'c dyn Counter,
    query: &'c RuleQuery,
    sides: &'c Sides,
    size: &'c ResultSize,
    control: &'c Control,
) -> Result<(Vec<Part<'c>>, Itemsets<'static>)> {
    let lookup = Lookup::new(&itemsets.lists, control)?;
    let generator = Generator { itemsets, lookup, counter, query, sides, size, control };

    let seeds: Vec<_> = blocks(itemsets.lists.len(), BLOCK).collect();
    let mut batches = generator.round(&seeds, Trial::seed)?;
    let mut newest = 0;
    while query.max_consequent_size > 1 && newest < batches.len() {
        let grown = generator.round(&batches[newest..], Trial::grow)?;
        newest = batches.len();
        batches.extend(grown);
    }

    if query.taxonomy.is_some() {
        batches.par_iter_mut().for_each(|Batch { splits, long, .. }| {
            splits.retain(|split| generator.is_allowed(split.itemset as usize, split.consequent(long)));
        });
    }

    let mut claim = control.empty_claim();
    let long = Lists::concat(batches.iter().map(|batch| &batch.long), &mut claim)?;
    check_capacity("rules with several items in the consequent", long.len() as u128, MAX_LINES)?;
    let mut first = 0;
    for batch in &mut batches {
        if !batch.long.is_empty() {
            batch
                .splits
                .iter_mut()
                .filter(|split| split.consequent >= LONG)
                .for_each(|split| split.consequent += first);
            first += batch.long.len() as u32;
        }
    }
    let long = normalise(long, control)?;
    let long = Itemsets { counts: generator.count_all(&long)?.into(), lists: long };
    drop(generator);
    Ok((by_block(batches, itemsets.lists.len().div_ceil(BLOCK))?, long))
}

/// Joins what all the rounds found for each of the `blocks` of itemsets.
fn by_block<'c>(batches: Vec<Batch<'c>>, blocks: usize) -> Result<Vec<Part<'c>>> {
    let mut rounds: Vec<Vec<Part>> = (0..blocks).map(|_| Vec::new()).collect();
    for Batch { splits, claim, .. } in batches {
        if let Some(first) = splits.first() {
            rounds[first.itemset as usize / BLOCK].push(Part { splits, claim });
        }
    }
    let join = |mut rounds: Vec<Part<'c>>| {
        let mut part = rounds.remove(0);
        if !rounds.is_empty() {
            part.claim.reserve(&mut part.splits, rounds.iter().map(|round| round.splits.len()).sum())?;
            rounds.into_iter().for_each(|round| part.splits.extend(round.splits));
            part.splits.sort_by_key(|split| split.itemset);
        }
        Ok(part)
    };
    rounds.into_par_iter().filter(|rounds| !rounds.is_empty()).map(join).collect()
}

struct Generator<'c> {
    itemsets: &'c Itemsets<'c>,
    lookup: Lookup<'c>,
    counter: &'c dyn Counter,
    query: &'c RuleQuery,
    sides: &'c Sides<'c>,
    size: &'c ResultSize<'c>,
    control: &'c Control,
}

/// The rules that one task found in one round, by itemset and then by consequent.
struct Batch<'c> {
    splits: Vec<Split>,
    /// Each has the items that must be in the consequent first, and then the chosen ones, ascending.
    long: Lists<'static>,
    /// The antecedents whose counts were not known. If there are any, `splits` is incomplete.
    missing: Lists<'static>,
    claim: Claim<'c>,
}

impl<'c> Generator<'c> {
    /// Has `propose` try the rules of each source. Where counts are missing it runs twice: once to
    /// list them, and once more, after one pass over the data, with the answers in the same order.
    fn round<'g, T: Sync>(
        &'g self,
        sources: &[T],
        propose: impl Fn(&mut Trial<'g, 'c>, &T) -> Result<()> + Sync,
    ) -> Result<Vec<Batch<'c>>> {
        self.control.begin_steps(sources.len());
        let attempt = |source: &T, answers: Option<Vec<u64>>| {
            let batch = Batch {
                splits: Vec::new(),
                long: Lists::default(),
                missing: Lists::default(),
                claim: self.control.empty_claim(),
            };
            let mut trial = Trial {
                generator: self,
                batch,
                answers: answers.map(Vec::into_iter),
                antecedent: Vec::new(),
                rows: 0,
                items: 0,
            };
            propose(&mut trial, source)?;
            if trial.batch.missing.is_empty() {
                self.control.finish_steps(1);
                self.size.add(trial.rows as f64, trial.items as f64)?;
            }
            Ok(trial.batch)
        };
        let mut batches: Vec<Batch> = sources.par_iter().map(|source| attempt(source, None)).collect::<Result<_>>()?;
        let mut claim = self.control.empty_claim();
        let missing = Lists::concat(batches.iter().map(|batch| &batch.missing), &mut claim)?;
        if !missing.is_empty() {
            let mut counts = self.counter.count(&missing, self.control)?;
            let answers = split_into(&mut counts, batches.iter().map(|batch| batch.missing.len()));
            (&mut batches, sources, answers).into_par_iter().filter(|(.., answers)| !answers.is_empty()).try_for_each(
                |(batch, source, answers)| attempt(source, Some(answers.to_vec())).map(|complete| *batch = complete),
            )?;
        }
        batches.retain(|batch| !batch.splits.is_empty());
        Ok(batches)
    }

    #[inline]
    fn is_allowed(&self, position: usize, consequent: &[u32]) -> bool {
        let taxonomy = self.query.taxonomy.as_ref();
        taxonomy.is_none_or(|taxonomy| taxonomy.allows_split(self.itemsets.lists.get(position), consequent))
    }

    #[inline]
    fn known_count(&self, ascending: &[u32]) -> Option<u64> {
        match ascending {
            &[item] => Some(self.counter.item_counts()[item as usize]),
            _ => self.lookup.find(ascending).map(|position| self.itemsets.counts[position]),
        }
    }

    /// Prepares for looking up the itemsets at `positions`, each without each of its items.
    fn warm_subsets(&self, positions: Range<usize>) {
        let itemsets = positions.map(|position| self.itemsets.lists.get(position));
        let subsets = itemsets.filter(|itemset| self.sides.start_anywhere(itemset.len())).flat_map(|itemset| {
            let whole = fingerprint(itemset);
            itemset.chunks(1).map(move |item| whole.wrapping_sub(fingerprint(item)))
        });
        self.lookup.warm(&subsets.collect::<Vec<_>>(), |position| self.itemsets.counts[position]);
    }

    /// The counts of the ascending `lists`.
    fn count_all(&self, lists: &Lists) -> Result<Vec<u64>> {
        let known = |list: &[u32]| self.known_count(list).unwrap_or(0);
        let mut counts: Vec<u64> =
            lists.par_iter().map(|list| if self.control.check().is_ok() { known(list) } else { 1 }).collect();
        let missing: Lists =
            lists.iter().zip(&counts).filter_map(|(list, &count)| (count == 0).then_some(list)).collect();
        if !missing.is_empty() {
            let found = self.counter.count(&missing, self.control)?;
            counts.iter_mut().filter(|count| **count == 0).zip(found).for_each(|(count, found)| *count = found);
        }
        self.control.check().map(|()| counts)
    }
}

/// One task's attempt at one round.
struct Trial<'g, 'c> {
    generator: &'g Generator<'c>,
    batch: Batch<'c>,
    answers: Option<std::vec::IntoIter<u64>>,
    antecedent: Vec<u32>,
    /// The rules that passed, and the items in them.
    rows: u64,
    items: u64,
}

impl Trial<'_, '_> {
    /// Tries the smallest consequents that each itemset allows.
    fn seed(&mut self, block: &Range<usize>) -> Result<()> {
        let Generator { itemsets, lookup, sides, .. } = self.generator;
        let (mut roles, mut consequent) = (Roles::default(), Vec::new());
        for position in block.clone() {
            if position % GROUP == 0 && itemsets.lists.len() > CACHED {
                self.generator.warm_subsets(position..block.end.min(position + GROUP));
            }
            let itemset = itemsets.lists.get(position);
            if sides.start_anywhere(itemset.len()) {
                let whole = fingerprint(itemset);
                for gap in 0..itemset.len() {
                    match lookup.find_without(itemset, whole, gap) {
                        Some(found) => self.judge(position, &itemset[gap..=gap], itemsets.counts[found])?,
                        None => self.attempt(position, &itemset[gap..=gap])?,
                    }
                }
            } else if let Some(moved) = sides.assign(itemset, &mut roles) {
                // A consequent that moves no item has no sibling to grow with, so the next size starts too.
                for size in moved.clone().take(if *moved.start() == 0 { 2 } else { 1 }) {
                    let mut chosen: Vec<usize> = (0..size).collect();
                    loop {
                        consequent.clone_from(&roles.right_only);
                        consequent.extend(chosen.iter().map(|&index| roles.either[index]));
                        self.attempt(position, &consequent)?;
                        if !next_combination(&mut chosen, roles.either.len()) {
                            break;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Tries the union of each two consequents of one itemset that differ only in their last item.
    fn grow(&mut self, passed: &Batch) -> Result<()> {
        let Generator { itemsets, sides, .. } = self.generator;
        let prefix = |split| Split::consequent(split, &passed.long).split_last().map(|(_, prefix)| prefix);
        let mut union = Vec::new();
        let mut splits = &passed.splits[..];
        while let Some((first, later)) = splits.split_first() {
            splits = later;
            let (position, consequent) = (first.itemset as usize, first.consequent(&passed.long));
            if consequent.len() < sides.largest_consequent(itemsets.lists.get(position).len()) {
                for sibling in
                    later.iter().take_while(|&other| other.itemset == first.itemset && prefix(other) == prefix(first))
                {
                    union.clear();
                    union.extend(consequent.iter().chain(sibling.consequent(&passed.long).last()));
                    self.attempt(position, &union)?;
                }
            }
        }
        Ok(())
    }

    fn attempt(&mut self, position: usize, consequent: &[u32]) -> Result<()> {
        self.generator.control.check()?;
        self.antecedent.clear();
        self.antecedent
            .extend(self.generator.itemsets.lists.get(position).iter().filter(|item| !consequent.contains(item)));
        let known = self.generator.known_count(&self.antecedent);
        match known.or_else(|| self.answers.as_mut()?.next()) {
            Some(antecedent_count) => self.judge(position, consequent, antecedent_count),
            None => {
                self.batch.missing.reserve(self.antecedent.len(), &mut self.batch.claim)?;
                self.batch.missing.push(self.antecedent.iter().copied());
                Ok(())
            }
        }
    }

    #[inline(always)]
    fn judge(&mut self, position: usize, consequent: &[u32], antecedent_count: u64) -> Result<()> {
        let (Generator { itemsets, query, .. }, Batch { splits, long, claim, .. }) = (self.generator, &mut self.batch);
        let confidence = confidence(itemsets.counts[position], antecedent_count);
        let is_allowed = self.generator.is_allowed(position, consequent);
        // A consequent that has only part of a category may yet grow into one that has it all.
        if confidence >= query.min_confidence && (is_allowed || query.max_consequent_size > 1) {
            let consequent = if let &[item] = consequent {
                item
            } else {
                long.reserve(consequent.len(), claim)?;
                long.push(consequent.iter().copied());
                LONG + (long.len() - 1) as u32
            };
            claim.reserve(splits, 1)?;
            splits.push(Split { antecedent_count, itemset: position as u32, consequent });
            self.rows += u64::from(is_allowed);
            self.items += u64::from(is_allowed) * itemsets.lists.get(position).len() as u64;
        }
        Ok(())
    }
}
