//! Given rules, of any shape, within strata. None is negated: that changes no design effect, and only mirrors a table.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::customers::{of_association, of_confidence};
use super::{Comparison, Customers, Design, Population, Profiles};
use crate::bitmap::digits;
use crate::counting::Counter;
use crate::data::{Transactions, check_capacity};
use crate::statistics::{Table, expected_and_excess, log_p_greater, negated};
use crate::{Control, Lists, Result};

/// The subsets of an antecedent are numbered in one word.
const LONGEST: u64 = 62;

pub struct StratifiedRules<'d> {
    population: Population<'d>,
    antecedents: Lists<'d>,
    consequents: Lists<'d>,
}

/// The design effects of one rule.
pub struct Effects {
    /// Of the association within all the strata together.
    pub overall: f64,
    /// Of the association, and of the confidence, in each stratum.
    pub association: Vec<f64>,
    pub confidence: Vec<f64>,
}

impl<'d> StratifiedRules<'d> {
    pub fn new(
        data: &'d Transactions,
        design: Design<'d>,
        antecedents: Lists<'d>,
        consequents: Lists<'d>,
        control: &'d Control,
    ) -> Result<Self> {
        let items = antecedents.iter().chain(consequents.iter()).flatten().copied();
        Ok(Self { population: Population::with_items(data, design, items, control)?, antecedents, consequents })
    }

    /// The group and the size class of each stratum, ascending. A stratum may be empty.
    pub fn strata(&self) -> impl Iterator<Item = (u32, u32)> {
        self.population.groups_and_classes()
    }

    /// Each rule's table in each stratum.
    pub fn tables(&self) -> Result<Vec<Vec<Table>>> {
        let _claim = self.population.control.claim::<[Table; 2]>(self.antecedents.len() * self.population.strata())?;
        // Counting in a batch takes an index of all the items for each stratum, which only many rules repay.
        if !self.population.has_size_classes() && self.antecedents.len() > self.population.data().item_counts().len() {
            return self.tables_in_batches();
        }
        self.each(|profiles, _, _, whole| Ok(profiles.tables(whole).to_vec()))
    }

    /// The same, where each cell is a stratum.
    fn tables_in_batches(&self) -> Result<Vec<Vec<Table>>> {
        let (population, control, rules) = (&self.population, self.population.control, self.antecedents.len());
        let sides = || self.antecedents.iter().zip(self.consequents.iter());
        let _claim = control.claim::<u8>(2 * (self.antecedents.bytes() + self.consequents.bytes()))?;
        let both: Lists = sides().map(|(x, y)| Vec::from_iter(BTreeSet::from_iter([x, y].concat()))).collect();
        let mut tables = vec![vec![[0; 4]; population.strata()]; rules];
        for cell in &population.cells {
            let rows = Vec::from_iter(cell.rows.clone().map(|row| row as u32));
            let part = population.data().select(&rows, &[], control)?;
            let [both, x, y] = [&both, &self.antecedents, &self.consequents].map(|lists| part.count(lists, control));
            for (own, ((both, x), y)) in tables.iter_mut().zip(both?.into_iter().zip(x?).zip(y?)) {
                own[cell.lacking as usize] = [both, x - both, y - both, part.total() + both - x - y];
            }
        }
        Ok(tables)
    }

    /// What each rule's count would be if its sides were independent within each stratum, and its excess over that.
    pub fn expectations(&self) -> Result<Vec<(f64, f64)>> {
        self.each(|profiles, _, _, whole| Ok(expected_and_excess(profiles.tables(whole).iter().copied())))
    }

    /// The design effects of each rule, among the transactions with its list in `among`, or else among all.
    pub fn design_effects(&self, among: Option<&Lists>) -> Result<Vec<Effects>> {
        let _claim = self.population.control.claim::<[f64; 4]>(self.antecedents.len() * self.population.strata())?;
        self.each(|profiles, customers, rule, whole| {
            let comparison = Comparison { among: among.map_or(&[], |lists| lists.get(rule)), ..whole };
            let tables = profiles.tables(comparison);
            let [association, confidence] = customers.by_stratum(comparison, tables, [of_association, of_confidence]);
            let overall = match association[..] {
                [only] => only,
                _ => customers.design_effect(comparison, tables, 0.0..=f64::INFINITY),
            };
            Ok(Effects { overall, association, confidence })
        })
    }

    /// For each rule, the largest ln p of Fisher's test against a generalisation, divided by its design effect.
    /// There must be one stratum.
    pub fn productivities(&self, is_negated: &[bool]) -> Result<Vec<f64>> {
        self.each(|profiles, customers, rule, whole| {
            let size = whole.antecedent.len();
            check_capacity("items in an antecedent, where there are customers", size as u128, LONGEST)?;
            let mut log_p = f64::NEG_INFINITY;
            // The longest generalisations are the likeliest to end the loop.
            for subset in (0..(1_u64 << size) - 1).rev() {
                self.population.control.check()?;
                let among: Vec<u32> = digits(subset).map(|position| whole.antecedent[position]).collect();
                let comparison = Comparison { among: &among, ..whole };
                let tables = profiles.tables(comparison);
                let plain = log_p_greater(if is_negated[rule] { negated(tables[0]) } else { tables[0] });
                if plain == 0.0 {
                    return Ok(0.0);
                }
                let effect = customers.design_effect(comparison, tables, 0.0..=f64::INFINITY);
                log_p = log_p.max(plain / effect);
            }
            Ok(log_p)
        })
    }

    /// Calls `work` with the place of each rule, and its comparison among all transactions.
    fn each<T: Send>(
        &self,
        work: impl Fn(&mut Profiles, &mut Customers, usize, Comparison) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        // Rules with one consequent share half of their profiles, so they are taken together.
        let mut order: Vec<usize> = (0..self.antecedents.len()).collect();
        order.par_sort_by_key(|&rule| self.consequents.get(rule));
        let state = || (Profiles::new(&self.population), Customers::new(&self.population));
        let one = |(profiles, customers): &mut _, &rule: &usize| {
            self.population.control.check()?;
            let (antecedent, consequent) = (self.antecedents.get(rule), self.consequents.get(rule));
            let whole = Comparison { among: &[], antecedent, consequent, tested: None };
            Ok((rule, work(profiles, customers, rule, whole)?))
        };
        let mut results: Vec<(usize, T)> = order.par_iter().map_init(state, one).collect::<Result<_>>()?;
        results.par_sort_unstable_by_key(|result| result.0);
        Ok(results.into_iter().map(|result| result.1).collect())
    }
}
