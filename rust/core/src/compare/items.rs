//! Whether an item is commoner or rarer in the group: discovery's test within strata, with the side as the antecedent.

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Difference, Half, group_of, number_halves, sum_of, two_sided};
use crate::data::Transactions;
use crate::statistics::{Moments, Table, expected_and_excess, log_p_stratified, negated};
use crate::strata::{Comparison, Customers, Design, Population, Profiles, of_association};
use crate::{Control, Result};

/// Tests each of `items`, which comes with the logarithm of an odds ratio that it must beat besides the usual margin.
pub fn compare_items(
    data: &Transactions,
    design: Design,
    in_group: &[bool],
    items: &[(u32, f64)],
    log_critical: f64,
    control: &Control,
) -> Result<Vec<Difference>> {
    let mut claim = control.claim::<Difference>(items.len())?;
    let (groups, halves) = number_halves(in_group, |row| group_of(design.groups, row), &mut claim, control)?;
    let ids = items.iter().map(|item| item.0);
    let population = Population::with_items(data, Design { groups: &groups, ..design }, ids, control)?;
    // By stratum of the population: the whole stratum that it is half of, and the first of its two cells there.
    let mut wholes = HashMap::default();
    let place = |(half, class): (u32, u32)| {
        let (next, Half { key, side }) = (wholes.len(), *halves.get(half as usize)?);
        Some((*wholes.entry((key, class)).or_insert(next), 2 * (1 - side)))
    };
    let places: Vec<(usize, usize)> = population.groups_and_classes().filter_map(place).collect();

    let compare = |(profiles, customers): &mut (Profiles, Customers), &(item, log_ratio): &(u32, f64)| {
        control.check()?;
        let comparison = Comparison { among: &[], antecedent: &[item], consequent: &[item], tested: None };
        let (by_half, mut tables) = (profiles.tables(comparison), vec![[0; 4]; wholes.len()]);
        for (&[with, _, _, without], &(whole, cell)) in by_half.iter().zip(&places) {
            tables[whole][cell..][..2].copy_from_slice(&[with, without]);
        }
        let (expected, excess) = expected_and_excess(tables.iter().copied());
        let log_tail = log_tail(&tables, excess, population.log_margin + log_ratio, log_critical);
        let mut effect = 1.0;
        if population.has_customers() && two_sided(log_tail, effect) <= log_critical {
            let residuals = |&(whole, cell): &(usize, usize)| {
                let all = of_association(tables[whole]);
                [all[cell], 0.0, 0.0, all[cell + 1]]
            };
            effect = customers.design_effect_with(comparison, by_half, places.iter().map(residuals).collect());
        }
        control.finish_steps(1);
        let counts = [sum_of(&tables, &[2]), sum_of(&tables, &[0])];
        Ok(Difference {
            counts,
            totals: [sum_of(&tables, &[2, 3]), sum_of(&tables, &[0, 1])],
            expected: [(counts[0] as f64 + excess).max(0.0), expected],
            excess,
            log_p: two_sided(log_tail, effect),
            holds: counts.map(|count| count > 0),
        })
    };
    control.begin_steps(items.len());
    items.par_iter().map_init(|| (Profiles::new(&population), Customers::new(&population)), compare).collect()
}

/// ln of the tail on the side of `excess`; or 0, if a floor shows it to be above `log_critical`.
fn log_tail(tables: &[Table], excess: f64, log_margin: f64, log_critical: f64) -> f64 {
    let held = tables.iter().filter(|[a, _, c, _]| a + c > 0);
    let signed: Vec<Table> = held.map(|&table| if excess < 0.0 { negated(table) } else { table }).collect();
    let floor = Moments::of(&signed).least_log_tail(sum_of(&signed, &[0]), log_margin);
    if floor > log_critical { 0.0 } else { log_p_stratified(&signed, log_margin) }
}

/// By side and id, the mean value of an item in a transaction that has it; NaN if none does.
///
/// `values` has one for each item of each row, end to end.
pub fn mean_values_by_side(
    data: &Transactions,
    values: &[f64],
    in_group: &[bool],
    control: &Control,
) -> Result<[Vec<f64>; 2]> {
    let (rows, mut claim) = (data.rows(), control.empty_claim());
    let mut sums: Vec<[(f64, f64); 2]> = claim.zeroed(data.item_counts().len())?;
    for (row, items) in rows.iter().enumerate() {
        control.check()?;
        let frequency = data.frequency(row) as f64;
        for (&item, value) in items.iter().zip(&values[rows.offsets[row]..]) {
            let (sum, count) = &mut sums[item as usize][usize::from(in_group[row])];
            (*sum, *count) = (*sum + frequency * value, *count + frequency);
        }
    }
    Ok([0, 1].map(|side| sums.iter().map(|both| both[side].0 / both[side].1).collect()))
}
