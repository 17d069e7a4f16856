//! Whether two items go together more strongly, or less, in the group.
//!
//! Every half has a table of its own, so the items' popularity and the sizes of baskets may differ freely between the
//! sides. Each class of size has its own odds ratio. The size counts the link's items, which biases both sides alike.

use rayon::prelude::*;

use super::{Difference, group_of, number_halves, sum_of, two_sided};
use crate::data::{Taxonomy, Transactions};
use crate::statistics::{
    Table, TwoGroups, expected_and_excess, log_p_stratified, odds_ratio_residuals, test_odds_ratios,
};
use crate::strata::{Comparison, Customers, Design, Population, Profiles, size_class};
use crate::{Control, Result};

/// The factor by which the odds ratios must differ. A change in an item's popularity moves them a little by itself.
const MARGIN: f64 = 1.25;
/// A link holds on a side if its p-value there is at most this. That only names a change, and proves nothing.
const HOLDS: f64 = 0.05;

/// Tests each of `links`. The design's groups are the periods and whatever else is adjusted for.
pub fn compare_links(
    data: &Transactions,
    design: Design,
    in_group: &[bool],
    links: &[[u32; 2]],
    log_critical: f64,
    control: &Control,
) -> Result<Vec<Difference>> {
    let mut claim = control.claim::<Difference>(links.len())?;
    let class_of = |row: usize| size_class(design.sizes.get(row).copied().unwrap_or(0));
    let key_of = |row: usize| group_of(design.groups, row).map(|group| (class_of(row), group));
    let (groups, halves) = number_halves(in_group, key_of, &mut claim, control)?;
    let by_half = Design { groups: &groups, sizes: &[], taxonomy: &Taxonomy::default(), ..design };
    let population = Population::with_items(data, by_half, links.as_flattened().iter().copied(), control)?;
    // The strata of each class of size, by side.
    let mut strata: Vec<[Vec<usize>; 2]> = Vec::new();
    for (stratum, half) in halves.iter().enumerate() {
        let class = half.key.0 as usize;
        strata.resize(strata.len().max(class + 1), Default::default());
        strata[class][half.side].push(stratum);
    }

    let compare = |(profiles, customers): &mut (Profiles, Customers), &[x, y]: &[u32; 2]| {
        control.check()?;
        let comparison = Comparison { among: &[], antecedent: &[x], consequent: &[y], tested: None };
        let tables = profiles.tables(comparison);
        let tables_of = |strata: &Vec<usize>| strata.iter().map(|&stratum| tables[stratum]).collect();
        let classes: Vec<TwoGroups> = strata.iter().map(|sides| sides.each_ref().map(tables_of)).collect();
        let (excess, log_tail) = test_odds_ratios(&classes, MARGIN.ln(), log_critical);
        let may_differ = two_sided(log_tail, 1.0) <= log_critical;
        let mut effect = 1.0;
        if may_differ && population.has_customers() {
            let mut residuals = vec![[0.0; 4]; tables.len()];
            for (class, sides) in classes.iter().zip(&strata) {
                let own = odds_ratio_residuals(class).into_iter().flatten();
                sides.iter().flatten().zip(own).for_each(|(&stratum, own)| residuals[stratum] = own);
            }
            effect = customers.design_effect_with(comparison, tables, residuals);
        }
        control.finish_steps(1);
        let sides: [Vec<Table>; 2] =
            [0, 1].map(|side| classes.iter().flat_map(|class| &class[side]).copied().collect());
        Ok(Difference {
            counts: sides.each_ref().map(|tables| sum_of(tables, &[0])),
            totals: sides.each_ref().map(|tables| sum_of(tables, &[0, 1, 2, 3])),
            expected: sides.each_ref().map(|tables| expected_and_excess(tables.iter().copied()).0),
            excess,
            log_p: two_sided(log_tail, effect),
            holds: sides.each_ref().map(|tables| may_differ && log_p_stratified(tables, 0.0) <= HOLDS.ln()),
        })
    };
    control.begin_steps(links.len());
    links.par_iter().map_init(|| (Profiles::new(&population), Customers::new(&population)), compare).collect()
}
