//! The sign test.

use std::f64::consts::LN_2;

/// ln of the chance of `heads` or more in `heads + tails` tosses of a fair coin, where `heads` is the greater.
pub(crate) fn log_p_heads(heads: u64, tails: u64) -> f64 {
    let (mut heads, mut tails) = (heads as f64, tails as f64);
    let log_factorial = |k: f64| libm::lgamma(k + 1.0);
    let first = log_factorial(heads + tails) - log_factorial(heads) - log_factorial(tails) - (heads + tails) * LN_2;
    // The later terms, as multiples of the first.
    let (mut term, mut rest) = (1.0, 0.0);
    while term > 1e-17 {
        term *= tails / (heads + 1.0);
        rest += term;
        (heads, tails) = (heads + 1.0, tails - 1.0);
    }
    (first + rest.ln_1p()).min(0.0)
}

/// A lower bound on [`log_p_heads`] that is far quicker to find.
///
/// The chance of exactly `heads` in n tosses is at least exp(−n D) / √(2n), where the divergence D of the share of
/// heads from a half is at most its χ², ((heads − tails) / n)².
#[inline]
pub(crate) fn least_log_p_heads(heads: u64, tails: u64) -> f64 {
    let (tosses, margin) = (heads + tails, (heads - tails) as f64);
    -margin * margin / tosses as f64 - 0.5 * LN_2 * f64::from(tosses.ilog2() + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bound_is_below_the_tail() {
        for heads in (1..200).chain([5_000, 300_000]) {
            for tails in (0..heads).rev().step_by(1 + heads as usize / 200) {
                assert!(least_log_p_heads(heads, tails) < log_p_heads(heads, tails), "{heads} {tails}");
            }
        }
    }
}
