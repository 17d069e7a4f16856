//! Fisher's exact test in log space.
//!
//! Differences of log-factorials lose all their digits when the counts are large. So a probability
//! is taken in saddle-point form (Loader 2000), as small corrections to the deviance of each cell
//! from its expectation, and a tail is summed from its largest term by exact ratios.

use std::f64::consts::TAU;

/// The cells f11, f10, f01 and f00 of a 2×2 table.
pub type Table = [u64; 4];

/// ln P(F11 ≥ f11) with the margins fixed. Equal, to the bit, for a table and its mirror images.
pub fn log_p_greater([a, b, c, d]: Table) -> f64 {
    let [a, b, c, d] = [a.min(d), b.min(c), b.max(c), a.max(d)];
    if a == 0 {
        0.0
    } else if delta([a, b, c, d]) > 0 {
        log_falling_tail([a, b, c, d])
    } else {
        // The short way round: one less the other tail, which here is the falling one.
        (-log_falling_tail([b + 1, a - 1, d - 1, c + 1]).exp()).ln_1p()
    }
}

/// ln P(F11 ≤ f11).
pub fn log_p_less(table: Table) -> f64 {
    log_p_greater(negated(table))
}

/// The table of X → not Y, from that of X → Y.
#[inline]
pub(crate) fn negated([a, b, c, d]: Table) -> Table {
    [b, a, d, c]
}

/// f11·f00 − f10·f01, which is positive where the sides go together.
pub(crate) fn delta([a, b, c, d]: Table) -> i128 {
    i128::from(a) * i128::from(d) - i128::from(b) * i128::from(c)
}

/// ln P(F11 ≥ f11) for an f11 above its expectation, where the terms soon vanish.
fn log_falling_tail(table: Table) -> f64 {
    let [mut a, mut b, mut c, mut d] = table.map(|cell| cell as f64);
    let (mut term, mut rest) = (1.0, 0.0);
    while term > 1e-17 * (1.0 + rest) {
        (a, d) = (a + 1.0, d + 1.0);
        term *= b * c / (a * d);
        rest += term;
        (b, c) = (b - 1.0, c - 1.0);
    }
    (log_probability(table) + rest.ln_1p()).min(0.0)
}

/// ln P(F11 = f11), for a table with no empty margin.
pub(super) fn log_probability(table: Table) -> f64 {
    let [a, b, c, d] = table.map(|cell| cell as f64);
    let (n, margins) = (a + b + c + d, [a + b, c + d, a + c, b + d]);
    let excess = delta(table) as f64 / n;
    let deviance = deviance(a, margins[0] * margins[2] / n, excess)
        + deviance(b, margins[0] * margins[3] / n, -excess)
        + deviance(c, margins[1] * margins[2] / n, -excess)
        + deviance(d, margins[1] * margins[3] / n, excess);
    // What ln k! has beyond k·ln k − k: half of ln 2πk, and the error of Stirling's formula.
    let beyond = |counts: &[f64]| {
        let present = counts.iter().filter(|&&count| count > 0.0);
        present.fold((1.0, 0.0), |(product, sum), &count| (product * TAU * count, sum + stirling_error(count)))
    };
    let (above, below) = (beyond(&margins), beyond(&[n, a, b, c, d]));
    0.5 * (above.0 / below.0).ln() + above.1 - below.1 - deviance
}

/// `observed`·ln(`observed`/`expected`) − `excess`, where `excess` is their difference, known exactly.
fn deviance(observed: f64, expected: f64, excess: f64) -> f64 {
    let ratio = excess / (observed + expected);
    if observed == 0.0 {
        expected
    } else if ratio.abs() > 0.1 {
        observed * (observed / expected).ln() - excess
    } else {
        // The series of the logarithm in `ratio`, whose first term cancels against `excess`.
        let square = ratio * ratio;
        let series = (1..=8).rev().fold(0.0, |sum, power| (sum + 1.0 / f64::from(2 * power + 1)) * square);
        ratio * (excess + 2.0 * observed * series)
    }
}

/// ln k! − ln(√(2πk)·(k/e)^k).
fn stirling_error(k: f64) -> f64 {
    if k < 16.0 {
        static SMALL: std::sync::LazyLock<[f64; 16]> = std::sync::LazyLock::new(|| {
            std::array::from_fn(|k| k as f64).map(|k| libm::lgamma(k + 1.0) - (k + 0.5) * k.ln() + k - 0.5 * TAU.ln())
        });
        return SMALL[k as usize];
    }
    let (inverse, coefficients) = (1.0 / k, [1.0 / 1188.0, -1.0 / 1680.0, 1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0]);
    inverse * coefficients.iter().fold(0.0, |sum, coefficient| sum * inverse * inverse + coefficient)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(n: u64, k: u64) -> u128 {
        if k > n { 0 } else { (0..k).fold(1, |ways, chosen| ways * u128::from(n - chosen) / u128::from(chosen + 1)) }
    }

    #[test]
    fn agrees_with_sums_of_exact_integers() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..20_000 {
            let most = *rng.choice(&[2, 8, 28]).unwrap();
            let [a, b, c, d] = [(); 4].map(|()| rng.u64(..=most));
            let ways = |k: u64| choose(a + b, k) * choose(c + d, a + c - k);
            let share = |ways: u128| (ways as f64 / choose(a + b + c + d, a + c) as f64).ln();
            let (greater, less) = (share((a..=a + c).map(ways).sum()), share((0..=a).map(ways).sum()));
            assert!((log_p_greater([a, b, c, d]) - greater).abs() < 1e-13 * (1.0 - greater), "{a} {b} {c} {d}");
            assert!((log_p_less([a, b, c, d]) - less).abs() < 1e-13 * (1.0 - less), "{a} {b} {c} {d}");
        }
    }
}
