//! The exact test of whether two groups have the same odds ratio.
//!
//! The 2×2 tables come in *classes*. A table's log odds ratio is β of its class, plus δ if it is of group 1. Fixing
//! the margins of every table, and the sum of the f11 of each class, leaves a law that depends on δ alone. In a class,
//! group 1 then has k more hits than were seen just when group 0 has k fewer, so the weight of k is the product of two
//! probabilities. The p-value is a tail of the sum of the classes' k.
//!
//! Tilting group 1 by β + δ and group 0 by β tilts that product by δ, whatever β is. So β is chosen to make the two
//! windows meet. The product is again a sum of coin flips, since multiplying the coefficients of two polynomials with
//! negative roots gives another.

use super::fisher::Table;
use super::tilted::{Tilted, TiltedSum, canonical, centred, has_choice, reach, stride_for};

/// The signs with which the cells of a table change, if its margins do not.
const SIGNS: [f64; 4] = [1.0, -1.0, -1.0, 1.0];
/// A fit is done when its expected hits are within this many standard deviations of those seen.
const FITTED: f64 = 1e-10;

/// The tables of one class, in group 0 and in group 1.
pub type TwoGroups = [Vec<Table>; 2];

/// The [`canonical`] tables of a class in which k can vary.
struct Class {
    groups: TwoGroups,
    least: f64,
    most: f64,
}

impl Class {
    fn new(groups: &TwoGroups) -> Option<Self> {
        let groups = groups.each_ref().map(|tables| canonical(tables));
        let room = |group: usize, cell: usize| groups[group].iter().map(|table| table[cell]).sum::<u64>() as f64;
        let (least, most) = (-room(1, 0).min(room(0, 1)), room(1, 1).min(room(0, 0)));
        (least < most).then_some(Self { groups, least, most })
    }

    fn swapped(self) -> Self {
        let [zero, one] = self.groups;
        Self { groups: [one, zero], least: -self.most, most: -self.least }
    }

    /// The groups' sums at the β which, with this δ, expects the hits that were seen to within so many `deviations`.
    fn fitted(&self, delta: f64, deviations: f64) -> [TiltedSum; 2] {
        let at = |beta: f64| [TiltedSum::new(&self.groups[0], beta), TiltedSum::new(&self.groups[1], beta + delta)];
        // Mantel and Haenszel's estimate. Neither sum is 0, since k can vary.
        let (mut agreeing, mut differing) = (0.0, 0.0);
        for (tables, odds) in self.groups.iter().zip([1.0, delta.exp()]) {
            for [a, b, c, d] in tables.iter().map(|table| table.map(|cell| cell as f64)) {
                agreeing += a * d / (a + b + c + d);
                differing += odds * b * c / (a + b + c + d);
            }
        }
        let first = (agreeing / differing).ln();
        let moments = |[zero, one]: &[TiltedSum; 2]| (zero.mean + one.mean, zero.variance + one.variance);
        centred((first, at(first)), f64::NEG_INFINITY, deviations, at, moments)
    }

    /// The distribution of k at this δ.
    fn tilted(&self, delta: f64) -> Tilted {
        let [zero, one] = self.fitted(delta, 1.0);
        let share = one.variance / (zero.variance + one.variance).max(f64::MIN_POSITIVE);
        let (centre, variance) = (one.mean - share * (zero.mean + one.mean), share * zero.variance);
        let stride = stride_for(variance.sqrt()) as f64;
        let lowest = (centre - reach(variance)).floor().max(self.least);
        let steps = ((centre + reach(variance)).min(self.most) - lowest) / stride;
        let (in_zero, in_one) = (zero.probabilities(), one.probabilities());
        let weights = (0..=steps as usize).map(|step| lowest + stride * step as f64).map(|k| in_one(k) * in_zero(-k));
        Tilted::of_weights(weights.collect(), lowest, stride, zero.log_scale() + one.log_scale())
    }
}

/// The hits of group 1 beyond those that equal odds ratios would give, and ln of the one-sided p-value that the ratios
/// differ that way by more than e^`log_margin`. The latter is 0 if it is seen early to be above `log_critical`.
pub fn test_odds_ratios(classes: &[TwoGroups], log_margin: f64, log_critical: f64) -> (f64, f64) {
    let sum_of = |classes: &[Class], delta| TiltedSum::of(classes.iter().map(|one| one.tilted(delta)).collect(), delta);
    let mut classes: Vec<Class> = classes.iter().filter_map(Class::new).collect();
    let mut equal = sum_of(&classes, 0.0);
    let excess = -equal.mean;
    if excess < 0.0 {
        (classes, equal) = (classes.into_iter().map(Class::swapped).collect(), equal.mirrored());
    }
    // A margin only raises the tail. Without a tilt, a tail is exact only to within the rounding of 1.
    if excess.abs() <= reach(equal.variance) && equal.log_tail(0.0, equal.log_scale()).exp() > log_critical.exp() + 1e-9
    {
        return (excess, 0.0);
    }
    let at = |delta: f64| sum_of(&classes, delta);
    let null = at(log_margin);
    let log_scale = null.log_scale();
    let sum = if null.mean < 0.0 { centred((log_margin, null), log_margin, 1.0, at, TiltedSum::moments) } else { null };
    (excess, sum.log_tail(log_margin, log_scale))
}

/// What one transaction adds to the score for δ at δ = 0, by group, table and cell of one class.
pub fn odds_ratio_residuals(groups: &TwoGroups) -> [Vec<[f64; 4]>; 2] {
    let mut residuals = groups.each_ref().map(|tables| vec![[0.0; 4]; tables.len()]);
    let Some(class) = Class::new(groups) else { return residuals };
    let mut variances = [0.0; 2];
    for (group, sum) in class.fitted(0.0, FITTED).iter().enumerate() {
        let varying = groups[group].iter().zip(&mut residuals[group]).filter(|(table, _)| has_choice(table));
        for ((table, residuals), stratum) in varying.zip(&sum.strata) {
            // A fitted count is above 0, but for rounding.
            let fitted: [f64; 4] = std::array::from_fn(|at| (table[at] as f64 + SIGNS[at] * stratum.mean).max(1e-30));
            let variance = fitted.iter().map(|count| count.recip()).sum::<f64>().recip();
            *residuals = std::array::from_fn(|at| SIGNS[at] * variance / fitted[at]);
            variances[group] += variance;
        }
    }
    let share = variances[1] / (variances[0] + variances[1]);
    for (residuals, factor) in residuals.iter_mut().zip([-share, 1.0 - share]) {
        residuals.as_flattened_mut().iter_mut().for_each(|residual| *residual *= factor);
    }
    residuals
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_in_the_billions_are_near_the_normal_tail() {
        let table = |excess: u64| [1_000_000_000 + excess, 1_000_000_000, 1_000_000_000, 1_000_000_000];
        // The log odds ratios differ by 2e-4 in each of four classes, with a variance of 8e-9 in each.
        let classes = vec![[vec![table(0)], vec![table(200_000)]]; 4];
        let normal = (0.5 * libm::erfc(2e-4 / 2e-9_f64.sqrt() / 2.0_f64.sqrt())).ln();
        let (excess, log_p) = test_odds_ratios(&classes, 0.0, 0.0);
        assert!((excess - 100_000.0).abs() < 20.0 && (log_p - normal).abs() < 5e-3, "{excess} {log_p} {normal}");
    }
}
