//! The full test of a rule that looks good enough, against every one of its generalisations.

use foldhash::HashMap;

use super::best::Bar;
use super::bounds::log_p;
use super::{Discovery, Outcomes, Search, Target};
use crate::Result;
use crate::bitmap::digits;

/// A thread forgets its counts when it has this many, which bounds their memory.
const REMEMBERED: usize = 1 << 18;

/// One thread's state.
pub(super) struct Verifier<'s, 'c> {
    search: &'s Search<'c>,
    pub bar: Bar,
    counts: HashMap<Box<[u32]>, u64>,
    subset: Vec<u32>,
}

impl<'s, 'c> Verifier<'s, 'c> {
    pub fn new(search: &'s Search<'c>) -> Self {
        let mut verifier = Self { search, bar: Bar::LOWEST, counts: HashMap::default(), subset: Vec::new() };
        search.best.refresh(&mut verifier.bar);
        verifier
    }

    /// Offers a rule to the best if it is accepted. `nearby` are generalisations whose outcomes the
    /// caller has at hand: most rules fail against one of those.
    #[inline]
    pub fn consider(&mut self, antecedent: &[u32], target: Target, rule: Outcomes, nearby: &[Outcomes]) -> Result<()> {
        let Search { bounds, query, .. } = self.search;
        let is_plausible = rule.hits >= query.min_count.max(1)
            && nearby.iter().all(|&general| bounds.may_be_significant(antecedent.len(), rule, general))
            && rule.hits as f64 / (rule.hits + rule.misses) as f64 >= query.min_confidence;
        if is_plausible { self.verify(antecedent, target, rule) } else { Ok(()) }
    }

    fn verify(&mut self, antecedent: &[u32], target: Target, rule: Outcomes) -> Result<()> {
        let Search { bounds, query, best, control, .. } = self.search;
        let overall = self.search.overall(target);
        let score = bounds.score(rule, overall);
        if !self.bar.admits(score, rule.hits) {
            return Ok(());
        }
        let mut antecedent = antecedent.to_vec();
        antecedent.sort_unstable();
        let mut generals = Vec::new();
        for subset in 0..(1_u64 << antecedent.len()) - 1 {
            control.check()?;
            let items = digits(subset).map(|position| antecedent[position]);
            let general = target.outcomes(self.count(items.clone()), self.count(items.chain([target.item])));
            if !bounds.may_be_significant(antecedent.len(), rule, general) {
                return Ok(());
            }
            generals.push(general);
        }
        let log_p = generals.into_iter().map(|general| log_p(rule, general)).fold(f64::NEG_INFINITY, f64::max);
        if log_p <= query.log_critical[antecedent.len() - 1] {
            let (count, antecedent_count) = (rule.hits, rule.hits + rule.misses);
            best.offer(
                score,
                Discovery { antecedent, target, count, antecedent_count, consequent_count: overall.hits, log_p },
            )?;
            best.refresh(&mut self.bar);
        }
        Ok(())
    }

    fn count(&mut self, items: impl Iterator<Item = u32>) -> u64 {
        let Search { data, index, control, .. } = self.search;
        self.subset.clear();
        self.subset.extend(items);
        self.subset.sort_unstable();
        match self.subset[..] {
            [] => data.total(),
            [item] => data.item_counts()[item as usize],
            _ => self.counts.get(&self.subset[..]).copied().unwrap_or_else(|| {
                if self.counts.len() >= REMEMBERED {
                    self.counts.clear();
                }
                let count = index.count(data, &self.subset, control.kernel);
                self.counts.insert(self.subset[..].into(), count);
                count
            }),
        }
    }
}
