//! Sums of hypergeometric counts, far out in their tails.
//!
//! The distributions are first *tilted*: each probability is multiplied by e^(θ·f11), with θ chosen to move the mean
//! of the sum to what was observed. Only a window around each mode then matters. The windows are convolved by
//! multiplying their Fourier transforms, of which a few dozen frequencies are above rounding whatever the counts.
//!
//! A hypergeometric variable is a sum of independent coin flips (its generating function has real roots), and so is
//! the sum. The cut-offs here rest on that.

use std::borrow::Cow;
use std::f64::consts::TAU;

use num_complex::Complex64;

use super::fisher::{Table, log_probability};

/// A window ends where the tilted probability is this share of the mode's.
const NEGLIGIBLE: f64 = 1e-18;
/// A distribution wider than this is smooth enough to be sampled four times for each standard deviation.
const SMOOTH_DEVIATION: f64 = 32.0;
const NEWTON_STEPS: usize = 100;

/// Could f11 be anything else, with these margins?
pub(super) fn has_choice(&[a, b, c, d]: &Table) -> bool {
    a.min(d) + b.min(c) > 0
}

/// The tables that have a choice, in one form for a table and its mirror images, so that they get the same bits.
pub(super) fn canonical(tables: &[Table]) -> Vec<Table> {
    let form = |&[a, b, c, d]: &Table| [a.min(d), b.min(c), b.max(c), a.max(d)];
    tables.iter().filter(|table| has_choice(table)).map(form).collect()
}

/// The step at which a distribution with this standard deviation is sampled.
pub(super) fn stride_for(deviation: f64) -> i64 {
    if deviation > SMOOTH_DEVIATION { (deviation / 4.0) as i64 } else { 1 }
}

/// How far from its mean a sum of coin flips has any mass to speak of.
pub(super) fn reach(variance: f64) -> f64 {
    10.0 * variance.sqrt() + 30.0
}

/// What `at` gives for a tilt, from `least` up, that brings its mean within so many standard `deviations` of 0.
///
/// `first` is a tilt and what it gave. `moments` takes the mean and the variance from that.
pub(super) fn centred<T>(
    first: (f64, T),
    least: f64,
    deviations: f64,
    at: impl Fn(f64) -> T,
    moments: impl Fn(&T) -> (f64, f64),
) -> T {
    let ((mut tilt, mut tilted), mut low, mut high) = (first, least, f64::INFINITY);
    for _ in 0..NEWTON_STEPS {
        let (mean, variance) = moments(&tilted);
        if mean * mean <= deviations * deviations * variance {
            break;
        }
        *(if mean < 0.0 { &mut low } else { &mut high }) = tilt;
        let newton = tilt - (mean / variance).clamp(-2.0, 2.0);
        if newton == tilt {
            break;
        }
        tilt = if low < newton && newton < high { newton } else { low.midpoint(high) };
        tilted = at(tilt);
    }
    tilted
}

/// The tilted distribution of Σ (F11 − f11).
pub(super) struct TiltedSum {
    pub tilt: f64,
    pub strata: Vec<Tilted>,
    pub mean: f64,
    pub variance: f64,
}

impl TiltedSum {
    /// `tables` are [`canonical`].
    pub fn new(tables: &[Table], tilt: f64) -> Self {
        Self::of(tables.iter().map(|&table| Tilted::new(table, tilt)).collect(), tilt)
    }

    pub fn of(strata: Vec<Tilted>, tilt: f64) -> Self {
        let mean = strata.iter().map(|stratum| stratum.mean).sum();
        let variance = strata.iter().map(|stratum| stratum.variance).sum();
        Self { tilt, strata, mean, variance }
    }

    /// The logarithm of what the tilted probabilities were divided by.
    pub fn log_scale(&self) -> f64 {
        self.strata.iter().map(|stratum| stratum.log_scale).sum()
    }

    pub fn moments(&self) -> (f64, f64) {
        (self.mean, self.variance)
    }

    /// The distribution of the opposite of the sum.
    pub fn mirrored(self) -> Self {
        Self::of(self.strata.into_iter().map(Tilted::mirrored).collect(), -self.tilt)
    }

    /// ln P(sum ≥ 0) at a tilt no greater than this one, whose distribution has this `log_scale`.
    pub fn log_tail(&self, tilt: f64, log_scale: f64) -> f64 {
        if self.tilt == tilt && self.mean > reach(self.variance) {
            return 0.0;
        }
        (self.log_scale() - log_scale + self.discounted_tail(self.tilt - tilt).ln()).min(0.0)
    }

    /// The probability of any whole number, to within the rounding of the largest.
    pub fn probabilities(&self) -> impl Fn(f64) -> f64 + use<> {
        let (centre, last) = (self.mean.round(), reach(self.variance).ceil());
        let (period, (_, transform)) = (2.0 * last + 1.0, self.transform(centre, last));
        move |value| {
            if (value - centre).abs() > last {
                return 0.0;
            }
            let turn = Complex64::cis(-TAU * (value - centre) / period);
            let waves = transform.iter().rev().fold(Complex64::ZERO, |sum, wave| (sum + wave) * turn);
            ((1.0 + 2.0 * waves.re) / period).max(0.0)
        }
    }

    /// The angles that matter, and the transform there of the sum less `centre`, on a circle from −`last` to `last`.
    fn transform(&self, centre: f64, last: f64) -> (Vec<f64>, Vec<Complex64>) {
        let period = 2.0 * last + 1.0;
        // The transform of a sum of coin flips is at most exp(−variance·(1 − cos angle)).
        let matters = |angle: &f64| 2.0 * self.variance * (angle / 2.0).sin().powi(2) < -NEGLIGIBLE.ln();
        let angles: Vec<f64> = (1..=last as u64).map(|k| TAU * k as f64 / period).take_while(matters).collect();
        let turns: Vec<Complex64> = angles.iter().map(|&angle| Complex64::cis(angle)).collect();

        let lowest = self.strata.iter().map(|stratum| stratum.lowest).sum::<f64>() - centre;
        let mut transform: Vec<Complex64> = angles.iter().map(|angle| Complex64::cis(angle * lowest)).collect();
        for stratum in &self.strata {
            stratum.multiply(&mut transform, &angles, &turns);
        }
        (angles, transform)
    }

    /// Σ e^(−`decay`·k)·P(k) over k ≥ 0, by Parseval's theorem on a circle that holds all of the mass.
    fn discounted_tail(&self, decay: f64) -> f64 {
        let last = (self.mean.abs() + reach(self.variance)).ceil();
        let (period, (angles, transform)) = (2.0 * last + 1.0, self.transform(0.0, last));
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
pub(super) struct Tilted {
    /// The probabilities of `lowest`, `lowest + stride`, and so on. They sum to 1.
    weights: Vec<f64>,
    lowest: f64,
    stride: f64,
    /// The logarithm of what the tilted probabilities were divided by.
    log_scale: f64,
    pub mean: f64,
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
        let stride = stride_for(deviation);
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
        Self::of_weights(weights, lowest, stride as f64, log_at_mode + tilt * mode as f64)
    }

    /// From probabilities that were divided by e^`log_scale`, and may not yet sum to 1.
    pub fn of_weights(mut weights: Vec<f64>, lowest: f64, stride: f64, log_scale: f64) -> Self {
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        let places = || weights.iter().enumerate().map(|(place, weight)| (place as f64 * stride, weight));
        let centre: f64 = places().map(|(place, weight)| place * weight).sum();
        let variance = places().map(|(place, weight)| (place - centre).powi(2) * weight).sum();
        let log_scale = log_scale + (total * stride).ln();
        Self { weights, lowest, stride, log_scale, mean: lowest + centre, variance }
    }

    fn mirrored(mut self) -> Self {
        self.weights.reverse();
        Self { lowest: -self.lowest - self.stride * (self.weights.len() - 1) as f64, mean: -self.mean, ..self }
    }

    /// Multiplies `transform` by this stratum's, taken from `lowest`. `turns` are e^(i·angle).
    fn multiply(&self, transform: &mut [Complex64], angles: &[f64], turns: &[Complex64]) {
        let strided = || angles.iter().map(|angle| Complex64::cis(angle * self.stride)).collect();
        let turns = if self.stride == 1.0 { Cow::Borrowed(turns) } else { Cow::Owned(strided()) };
        // Horner's rule, for all the frequencies at once.
        let mut values = vec![Complex64::ZERO; turns.len()];
        for weight in self.weights.iter().rev() {
            values.iter_mut().zip(&*turns).for_each(|(value, turn)| *value = *value * turn + weight);
        }
        transform.iter_mut().zip(values).for_each(|(product, value)| *product *= value);
    }
}
