//! The exact test of a 2×2 table in each stratum: is the sum of the f11 too high for chance?
//!
//! With the margins fixed, each f11 is hypergeometric, and the p-value is the upper tail of their sum.
//! That tail is far out, so the distributions are first [tilted](super::tilted).
//!
//! A test with a *margin* asks whether the odds ratio is above ψ, not 1. Its null is Fisher's noncentral law, which is
//! the same distribution already tilted by ln ψ.
//!
//! The floor in [`Moments`] rests on the sum being one of independent coin flips.

use std::f64::consts::LN_2;

use super::fisher::{Table, delta, log_p_greater, log_probability};
use super::tilted::{TiltedSum, canonical, centred};

/// The mean, the variance and the third central moment of the sum of the f11, under independence.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    mean: f64,
    variance: f64,
    third: f64,
}

impl Moments {
    /// Adds a stratum of `n` transactions, `x` and `y` of which hold each side.
    #[inline]
    pub fn add(&mut self, x: f64, y: f64, n: f64) {
        let (per_row, per_pair) = (n.max(1.0).recip(), ((n - 1.0).max(1.0) * (n - 2.0).max(1.0)).recip());
        let spread = x * (n - x) * per_row * y * (n - y) * per_row * per_pair;
        self.mean += x * y * per_row;
        self.variance += spread * (n - 2.0).max(1.0);
        self.third += spread * (n - 2.0 * x) * (n - 2.0 * y) * per_row;
    }

    pub fn of(tables: &[Table]) -> Self {
        let mut moments = Self::default();
        for &[a, b, c, d] in tables {
            moments.add((a + b) as f64, (a + c) as f64, (a + b + c + d) as f64);
        }
        moments
    }

    /// A floor under ln P(sum ≥ `hits`) at the odds ratio e^`log_margin`. Far cheaper than the tail itself.
    ///
    /// A tilt of t multiplies the tail by at least e^(t·hits), and divides it by the generating function, which for
    /// coin flips is at most exp(t·mean + variance·(e^t − 1 − t)). A smaller tilt than the margin gives a floor too.
    #[inline]
    pub fn least_log_tail(&self, hits: u64, log_margin: f64) -> f64 {
        let (central, excess) = (self.least_central_tail(hits), hits as f64 * (1.0 - 1e-12) - self.mean);
        if log_margin == 0.0 || excess <= 0.0 || self.variance == 0.0 {
            return central;
        }
        let tilt = log_margin.min((excess / self.variance).ln_1p());
        central + (tilt * excess - self.variance * (tilt.exp_m1() - tilt)) * (1.0 - 1e-6)
    }

    /// A ceiling over the same: Chernoff's bound, given that a tilt of t adds at most variance·(e^t − 1) to the mean.
    #[inline]
    pub fn most_log_tail(&self, hits: u64, log_margin: f64) -> f64 {
        let excess = hits as f64 * (1.0 - 1e-12) - self.mean;
        let further = (excess / self.variance).ln_1p() - log_margin;
        if !further.is_finite() || further <= 0.0 {
            return 0.0;
        }
        let exponent = further * (excess + self.variance) - excess + self.variance * log_margin.exp_m1();
        (1e-9 * excess - exponent).min(0.0)
    }

    /// The floor with no margin, within a few units of the truth.
    ///
    /// By Jensen's inequality, tilting moves the mean of a sum of coin flips at least as fast as that
    /// of the binomial with the same variance and skew, so Chernoff's exponent is at most that
    /// binomial's. And once tilted, `hits` is the mode, which has at least 1/√(1 + 12·variance) of the mass.
    #[inline]
    fn least_central_tail(&self, hits: u64) -> f64 {
        // The small terms allow for rounding, always toward a lower floor.
        let excess = hits as f64 * (1.0 + 1e-12) - self.mean;
        if excess <= 0.0 || self.variance == 0.0 {
            return -LN_2;
        }
        let chance = (0.5 - 0.5 * self.third / self.variance).max(0.0) + 1e-9;
        let (heads, tails) = (self.variance / (1.0 - chance), self.variance / chance);
        if excess >= tails || chance >= 1.0 {
            return f64::NEG_INFINITY;
        }
        let exponent = (heads + excess) * (excess / heads).ln_1p() + (tails - excess) * (-excess / tails).ln_1p();
        -exponent * (1.0 + 1e-6) - 0.5 * (1.0 + 12.0 * (self.variance + excess)).ln()
    }
}

/// What Σ f11 would be if the sides were independent in each table, and by how much it is above that.
pub fn expected_and_excess(tables: impl Iterator<Item = Table>) -> (f64, f64) {
    let (mut expected, mut excess) = (0.0, 0.0);
    for table in tables.filter(|&[a, b, ..]| a + b > 0) {
        let [a, b, c, d] = table.map(|cell| cell as f64);
        expected += (a + b) * (a + c) / (a + b + c + d);
        // Not a difference of the sums, so that a table and its mirror image get the same bits.
        excess += delta(table) as f64 / (a + b + c + d);
    }
    (expected, excess)
}

/// ln P(Σ F11 ≥ Σ f11) with the totals of every table's rows and columns fixed, at the odds ratio e^`log_margin`.
pub fn log_p_stratified(tables: &[Table], log_margin: f64) -> f64 {
    let tables = canonical(tables);
    let is_at_maximum = tables.iter().all(|table| table[1] == 0);
    if log_margin == 0.0 && (tables.len() == 1 || is_at_maximum) {
        return tables.into_iter().map(log_p_greater).sum::<f64>() + 0.0;
    }
    let null = (log_margin > 0.0).then(|| TiltedSum::new(&tables, log_margin));
    let log_total = null.as_ref().map_or(0.0, TiltedSum::log_scale);
    if is_at_maximum {
        return (tables.into_iter().map(log_probability).sum::<f64>() - log_total).min(0.0);
    }
    let sum = match null {
        Some(null) if null.mean >= 0.0 => null,
        _ => centred_sum(&tables, log_margin),
    };
    sum.log_tail(log_margin, log_total)
}

/// The sum, tilted until its mean is near 0, but by no less than `least`.
fn centred_sum(tables: &[Table], least: f64) -> TiltedSum {
    let weighted = |term: fn(Table) -> f64| -> f64 {
        tables.iter().map(|&table| term(table) / table.iter().sum::<u64>() as f64).sum()
    };
    let (excess, at) = (weighted(|table| delta(table) as f64), |tilt| TiltedSum::new(tables, tilt));
    if excess <= 0.0 {
        return at(least);
    }
    // The logarithm of the Mantel–Haenszel odds ratio is nearly always close enough already.
    let first = (excess / weighted(|[_, b, c, _]| b as f64 * c as f64)).ln_1p().max(least);
    centred((first, at(first)), least, 1.0, at, TiltedSum::moments)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log_sum(terms: impl Iterator<Item = f64> + Clone) -> f64 {
        let largest = terms.clone().fold(f64::NEG_INFINITY, f64::max);
        largest + terms.map(|term| (term - largest).exp()).sum::<f64>().ln()
    }

    /// The whole convolution, in logarithms.
    fn slow_log_p(tables: &[Table], log_margin: f64) -> f64 {
        let log_factorial = |k: u64| libm::lgamma(k as f64 + 1.0);
        let log_choose = |n: u64, k: u64| log_factorial(n) - log_factorial(k) - log_factorial(n - k);
        let (mut sum, mut observed) = (vec![0.0], 0);
        for &[a, b, c, d] in tables {
            let log_p = |k| log_choose(a + b, k) + log_choose(c + d, a + c - k) - log_choose(a + b + c + d, a + c);
            let stratum: Vec<f64> = (a - a.min(d)..=a + b.min(c)).map(log_p).collect();
            let at = |total: usize| {
                let parts = total.saturating_sub(sum.len() - 1)..=total.min(stratum.len() - 1);
                log_sum(parts.map(|part| stratum[part] + sum[total - part]))
            };
            sum = (0..sum.len() + stratum.len() - 1).map(at).collect();
            observed += a.min(d) as usize;
        }
        sum.iter_mut().enumerate().for_each(|(hits, weight)| *weight += log_margin * hits as f64);
        log_sum(sum[observed..].iter().copied()) - log_sum(sum.iter().copied())
    }

    fn check(tables: &[Table]) {
        for margin in [0.0, 1.15_f64.ln()] {
            let (expected, found) = (slow_log_p(tables, margin), log_p_stratified(tables, margin));
            assert!((found - expected).abs() < 1e-10 * (1.0 - expected), "{tables:?}: {found} for {expected}");
            let (moments, hits) = (Moments::of(tables), tables.iter().map(|table| table[0]).sum());
            let (floor, ceiling) = (moments.least_log_tail(hits, margin), moments.most_log_tail(hits, margin));
            assert!(floor - 1e-9 <= expected && expected <= ceiling + 1e-9, "{tables:?}: {floor} {expected} {ceiling}");
        }
    }

    #[test]
    fn agrees_with_the_whole_convolution() {
        let mut rng = fastrand::Rng::with_seed(6);
        for _ in 0..4000 {
            let limits = [(); 4].map(|()| *rng.choice(&[1, 2, 5, 40]).unwrap());
            let strata = *rng.choice(&[1, 2, 3, 8, 20]).unwrap();
            check(&(0..strata).map(|_| limits.map(|limit| rng.u64(..=limit))).collect::<Vec<Table>>());
        }
    }

    #[test]
    fn sampling_a_wide_stratum_loses_nothing() {
        for f11 in [4000, 4500, 4700, 9000] {
            check(&[[f11, 4500, 4600, 4400], [30, 20, 10, 40], [1, 0, 0, 1]]);
        }
    }

    #[test]
    fn counts_in_the_trillions_are_near_the_normal_tail() {
        let table = [1_000_001_000_000, 999_999_000_000, 999_999_000_000, 1_000_001_000_000];
        // Four strata, each two standard deviations out, are four out together.
        let normal = (0.5 * libm::erfc(4.0 / 2.0_f64.sqrt())).ln();
        assert!((log_p_stratified(&[table; 4], 0.0) - normal).abs() < 1e-4);
    }
}
