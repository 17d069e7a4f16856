//! One odds ratio from a 2×2 table in each stratum: Mantel and Haenszel's, with the variance of Robins, Breslow and
//! Greenland. An estimate of 0 or ∞ has no such variance, so its other bound is found from the exact test.

use super::fisher::{Table, negated};
use super::stratified::log_p_stratified;

/// The share of chance beyond each bound, and the normal deviate that leaves it.
const TAIL: f64 = 0.025;
const DEVIATE: f64 = 1.959_963_984_540_054;
/// The logarithm of an odds ratio that no counts can show.
const MOST_LOG_RATIO: f64 = 64.0;
const HALVINGS: usize = 36;

/// The ratio and the bounds of its 95% interval, whose variance is multiplied by `design_effect`. NaN if no stratum
/// has both sides both ways.
pub fn common_odds_ratio(tables: &[Table], design_effect: f64) -> [f64; 3] {
    let (mut agreeing, mut differing, mut terms) = (0.0, 0.0, [0.0; 3]);
    for table in tables.iter().filter(|&&table| table != [0; 4]) {
        let [a, b, c, d] = table.map(|cell| cell as f64);
        let [r, s, p, q] = [a * d, b * c, a + d, b + c].map(|term| term / (a + b + c + d));
        (agreeing, differing) = (agreeing + r, differing + s);
        terms = [terms[0] + p * r, terms[1] + p * s + q * r, terms[2] + q * s];
    }
    let ratio = agreeing / differing;
    if ratio == f64::INFINITY {
        return [ratio, exact_lower_bound(tables, design_effect), ratio];
    }
    if ratio == 0.0 {
        let mirrored: Vec<Table> = tables.iter().copied().map(negated).collect();
        return [ratio, ratio, exact_lower_bound(&mirrored, design_effect).recip()];
    }
    let variance =
        (terms[0] / agreeing.powi(2) + terms[1] / (agreeing * differing) + terms[2] / differing.powi(2)) / 2.0;
    let factor = (DEVIATE * (variance * design_effect).sqrt()).exp();
    [ratio, ratio / factor, ratio * factor]
}

/// The highest odds ratio that the exact test rejects; 0 if it does not even reject 1.
fn exact_lower_bound(tables: &[Table], design_effect: f64) -> f64 {
    let is_rejected = |log_ratio: f64| log_p_stratified(tables, log_ratio) / design_effect <= TAIL.ln();
    if !is_rejected(0.0) {
        return 0.0;
    }
    let (mut low, mut high) = (0.0, MOST_LOG_RATIO);
    for _ in 0..HALVINGS {
        let middle = f64::midpoint(low, high);
        *(if is_rejected(middle) { &mut low } else { &mut high }) = middle;
    }
    low.exp()
}
