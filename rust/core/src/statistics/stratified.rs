//! The exact test of a 2×2 table in each stratum: is the sum of the f11 too high for chance?
//!
//! With the margins fixed, each f11 is hypergeometric, and the p-value is the upper tail of their sum.
//! That tail is far out, so the distributions are first *tilted*: each probability is multiplied by
//! e^(θ·f11), with θ chosen to move the mean of the sum to what was observed. Only a window around
//! each mode then matters. The windows are convolved by multiplying their Fourier transforms, of which
//! a few dozen frequencies are above rounding whatever the counts.
//!
//! A test with a *margin* asks whether the odds ratio is above ψ, not 1. Its null is Fisher's noncentral law, which is
//! the same distribution already tilted by ln ψ.
//!
//! A hypergeometric variable is a sum of independent coin flips (its generating function has real
//! roots), and so is the sum. The cut-offs here and the floor in [`Moments`] rest on that.

use std::f64::consts::{LN_2, TAU};

use num_complex::Complex64;

use super::fisher::{Table, delta, log_p_greater, log_probability};

/// A window ends where the tilted probability is this share of the mode's.
const NEGLIGIBLE: f64 = 1e-18;
/// A distribution wider than this is smooth enough to be sampled four times for each standard deviation.
const SMOOTH_DEVIATION: f64 = 32.0;
const NEWTON_STEPS: usize = 100;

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
    let has_choice = |&&[a, b, c, d]: &&Table| a.min(d) + b.min(c) > 0;
    // In one form for a table and its mirror images, so that they get the same bits.
    let canonical = |&[a, b, c, d]: &Table| [a.min(d), b.min(c), b.max(c), a.max(d)];
    let tables: Vec<Table> = tables.iter().filter(has_choice).map(canonical).collect();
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
        _ => TiltedSum::centred(&tables, log_margin),
    };
    if sum.tilt == log_margin && sum.mean > sum.reach() {
        return 0.0;
    }
    (sum.log_scale() - log_total + sum.discounted_tail(sum.tilt - log_margin).ln()).min(0.0)
}

/// The tilted distribution of Σ (F11 − f11).
struct TiltedSum {
    tilt: f64,
    strata: Vec<Tilted>,
    mean: f64,
    variance: f64,
}

impl TiltedSum {
    fn new(tables: &[Table], tilt: f64) -> Self {
        let strata: Vec<Tilted> = tables.iter().map(|&table| Tilted::new(table, tilt)).collect();
        let mean = strata.iter().map(|stratum| stratum.mean).sum();
        let variance = strata.iter().map(|stratum| stratum.variance).sum();
        Self { tilt, strata, mean, variance }
    }

    /// Tilted until its mean is near 0, but by no less than `least`.
    fn centred(tables: &[Table], least: f64) -> Self {
        let weighted = |term: fn(Table) -> f64| -> f64 {
            tables.iter().map(|&table| term(table) / table.iter().sum::<u64>() as f64).sum()
        };
        let excess = weighted(|table| delta(table) as f64);
        if excess <= 0.0 {
            return Self::new(tables, least);
        }
        // The logarithm of the Mantel–Haenszel odds ratio is nearly always close enough already.
        let differing = weighted(|[_, b, c, _]| b as f64 * c as f64);
        let mut sum = Self::new(tables, (excess / differing).ln_1p().max(least));
        let (mut low, mut high) = (least, f64::INFINITY);
        for _ in 0..NEWTON_STEPS {
            if sum.mean * sum.mean <= sum.variance {
                break;
            }
            *(if sum.mean < 0.0 { &mut low } else { &mut high }) = sum.tilt;
            let newton = sum.tilt - (sum.mean / sum.variance).clamp(-2.0, 2.0);
            sum = Self::new(tables, if low < newton && newton < high { newton } else { low.midpoint(high) });
        }
        sum
    }

    /// The logarithm of what the tilted probabilities were divided by.
    fn log_scale(&self) -> f64 {
        self.strata.iter().map(|stratum| stratum.log_scale).sum()
    }

    /// How far from its mean the sum has any mass to speak of.
    fn reach(&self) -> f64 {
        10.0 * self.variance.sqrt() + 30.0
    }

    /// Σ e^(−`decay`·k)·P(k) over k ≥ 0, by Parseval's theorem on a circle that holds all of the mass.
    fn discounted_tail(&self, decay: f64) -> f64 {
        let last = (self.mean.abs() + self.reach()).ceil();
        let period = 2.0 * last + 1.0;
        // The transform of a sum of coin flips is at most exp(−variance·(1 − cos angle)).
        let matters = |angle: &f64| 2.0 * self.variance * (angle / 2.0).sin().powi(2) < -NEGLIGIBLE.ln();
        let angles: Vec<f64> = (1..=last as u64).map(|k| TAU * k as f64 / period).take_while(matters).collect();
        let turns: Vec<Complex64> = angles.iter().map(|&angle| Complex64::cis(angle)).collect();

        let lowest: f64 = self.strata.iter().map(|stratum| stratum.lowest).sum();
        let mut transform: Vec<Complex64> = angles.iter().map(|angle| Complex64::cis(angle * lowest)).collect();
        for stratum in &self.strata {
            stratum.multiply(&mut transform, &angles, &turns);
        }
        let discounts =
            |angle: f64| one_less_exp(decay * (last + 1.0), angle * (last + 1.0)) / one_less_exp(decay, angle);
        let constant = if decay == 0.0 { last + 1.0 } else { discounts(0.0).re };
        let waves: f64 = transform.iter().zip(&angles).map(|(value, &angle)| (value * discounts(angle)).re).sum();
        ((constant + 2.0 * waves) / period).max(f64::MIN_POSITIVE)
    }
}

/// 1 − e^(−`decay` − i·`angle`), with no cancellation where both are small.
fn one_less_exp(decay: f64, angle: f64) -> Complex64 {
    let size = (-decay).exp();
    Complex64::new(2.0 * size * (angle / 2.0).sin().powi(2) - (-decay).exp_m1(), size * angle.sin())
}

/// The tilted distribution of F11 − f11 in one stratum.
struct Tilted {
    /// The probabilities of `lowest`, `lowest + stride`, and so on. They sum to 1.
    weights: Vec<f64>,
    lowest: f64,
    stride: f64,
    /// The logarithm of what the tilted probabilities were divided by.
    log_scale: f64,
    mean: f64,
    variance: f64,
}

impl Tilted {
    /// `table` is canonical, so F11 − f11 runs from −f11 to f10.
    fn new(table: Table, tilt: f64) -> Self {
        let ([a, b, c, d], odds) = (table.map(|cell| cell as i64), tilt.exp());
        let moved = |by: i64| [a + by, b - by, c - by, d + by].map(|cell| cell as u64);
        let ratio_to_next =
            |at: i64| odds * (b - at) as f64 * (c - at) as f64 / ((a + at + 1) as f64 * (d + at + 1) as f64);
        let (mut mode, mut above) = (-a, b);
        while mode < above {
            let middle = mode + (above - mode) / 2;
            if ratio_to_next(middle) > 1.0 { mode = middle + 1 } else { above = middle }
        }

        let deviation = moved(mode).iter().map(|&cell| 1.0 / (cell as f64 + 0.5)).sum::<f64>().sqrt().recip();
        let stride = if deviation > SMOOTH_DEVIATION { (deviation / 4.0) as i64 } else { 1 };
        let log_at_mode = log_probability(moved(mode));
        let outward = |step: i64| {
            let next = move |&(at, weight): &(i64, f64)| {
                let to = Some(at + step).filter(|to| (-a..=b).contains(to) && weight > NEGLIGIBLE)?;
                let weight = match step {
                    1 => weight * ratio_to_next(at),
                    -1 => weight / ratio_to_next(to),
                    _ => (log_probability(moved(to)) - log_at_mode + tilt * (to - mode) as f64).exp(),
                };
                Some((to, weight))
            };
            std::iter::successors(Some((mode, 1.0)), next).map(|(_, weight)| weight)
        };
        let mut weights: Vec<f64> = outward(-stride).collect();
        let lowest = (mode - stride * (weights.len() as i64 - 1)) as f64;
        weights.reverse();
        weights.extend(outward(stride).skip(1));

        let (total, stride) = (weights.iter().sum::<f64>(), stride as f64);
        weights.iter_mut().for_each(|weight| *weight /= total);
        let places = || weights.iter().enumerate().map(|(place, weight)| (place as f64 * stride, weight));
        let centre: f64 = places().map(|(place, weight)| place * weight).sum();
        let variance = places().map(|(place, weight)| (place - centre).powi(2) * weight).sum();
        let log_scale = log_at_mode + tilt * mode as f64 + (total * stride).ln();
        Self { weights, lowest, stride, log_scale, mean: lowest + centre, variance }
    }

    /// Multiplies `transform` by this stratum's, taken from `lowest`. `turns` are e^(i·angle).
    fn multiply(&self, transform: &mut [Complex64], angles: &[f64], turns: &[Complex64]) {
        let strided = || angles.iter().map(|angle| Complex64::cis(angle * self.stride)).collect();
        let turns: Vec<Complex64> = if self.stride == 1.0 { turns.to_vec() } else { strided() };
        // Horner's rule, for all the frequencies at once.
        let mut values = vec![Complex64::ZERO; turns.len()];
        for weight in self.weights.iter().rev() {
            values.iter_mut().zip(&turns).for_each(|(value, turn)| *value = *value * turn + weight);
        }
        transform.iter_mut().zip(values).for_each(|(product, value)| *product *= value);
    }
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
