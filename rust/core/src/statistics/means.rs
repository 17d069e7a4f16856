//! One-sided tests that the mean of some values is above that of the others.

use statrs::distribution::{Binomial, ContinuousCDF, Discrete, StudentsT};

/// Values, each of which counts as often as its weight.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Summary {
    pub count: f64,
    pub mean: f64,
    /// The unbiased estimate. NaN for fewer than two values.
    pub variance: f64,
}

impl Summary {
    pub fn of(weighted: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let (count, sum) =
            weighted.clone().fold((0.0, 0.0), |sums, (value, weight)| (sums.0 + weight, sums.1 + weight * value));
        let mean = sum / count;
        let squares: f64 = weighted.map(|(value, weight)| weight * (value - mean).powi(2)).sum();
        Self { count, mean, variance: if count > 1.0 { squares / (count - 1.0) } else { f64::NAN } }
    }

    /// Half the width of the 95% interval of the mean.
    pub fn margin(self) -> f64 {
        student_quantile(self.count - 1.0) * (self.variance / self.count).sqrt()
    }
}

/// The 97.5% point of Student's t. NaN for no degrees of `freedom`.
pub(crate) fn student_quantile(freedom: f64) -> f64 {
    // The library's quantile is slow and inexact for very many degrees, where t is as good as normal.
    StudentsT::new(0.0, 1.0, freedom.min(1e5)).map_or(f64::NAN, |t| t.inverse_cdf(0.975))
}

/// The logarithm of the p-value of Welch's t test.
pub(crate) fn log_p_welch(inside: Summary, outside: Summary) -> f64 {
    let [a, b] = [inside, outside].map(|part| part.variance / part.count);
    if a + b == 0.0 {
        return f64::NEG_INFINITY;
    }
    let freedom = (a + b).powi(2) / (a * a / (inside.count - 1.0) + b * b / (outside.count - 1.0));
    let statistic = (inside.mean - outside.mean) / (a + b).sqrt();
    match StudentsT::new(0.0, 1.0, freedom.min(1e7)) {
        Ok(t) if !statistic.is_nan() => libm::log(t.sf(statistic)),
        _ => 0.0,
    }
}

/// The logarithm of the chance that as many rows as are `inside`, drawn from `all` at random, have as high a mean.
///
/// It is the double saddlepoint approximation (Skovgaard 1987), which comes from the logistic regression of being
/// inside on the value. If the subgroup has all the highest values there is no such fit, and Chernoff's bound serves.
/// That bound holds at every step of the fit, so it is returned as soon as it is below `enough`.
pub(crate) fn log_p_permutation(
    weighted: impl Iterator<Item = (f64, f64)> + Clone,
    inside: Summary,
    all: Summary,
    enough: f64,
) -> f64 {
    let (share, deviation) = (inside.count / all.count, all.variance.sqrt());
    let observed = [inside.count, inside.count * (inside.mean - all.mean) / deviation];
    let fit_at = |line: [f64; 2]| {
        Fit::new(weighted.clone().map(|(value, weight)| ((value - all.mean) / deviation, weight)), observed, line)
    };
    let null = fit_at([libm::log(share / (1.0 - share)), 0.0]);
    let size_chance =
        Binomial::new(share, all.count as u64).map_or(f64::MIN, |sizes| sizes.ln_pmf(inside.count as u64));
    let bound_at = |fit: &Fit| (null.log_likelihood - fit.log_likelihood - size_chance).min(0.0);
    let (mut fit, mut stride, mut has_converged) = (null, 1.0, false);
    for _ in 0..60 {
        if bound_at(&fit) < enough {
            break;
        }
        let step = fit.newton_step();
        has_converged = step.iter().all(|part| part.abs() < 1e-4);
        if has_converged {
            break;
        }
        let next = fit_at([fit.line[0] + stride * step[0], fit.line[1] + stride * step[1]]);
        (fit, stride) = if next.log_likelihood > fit.log_likelihood { (next, 1.0) } else { (fit, stride / 4.0) };
    }
    let (bound, root) = (bound_at(&fit), (2.0 * (fit.log_likelihood - null.log_likelihood)).sqrt());
    if !has_converged || root < 0.1 {
        return bound;
    }
    let score = fit.line[1] * (fit.determinant() / null.information[0]).sqrt();
    log_normal_tail(root + libm::log(score / root) / root).min(bound)
}

/// A logistic regression at one `line`, which is an intercept and a slope.
#[derive(Clone, Copy)]
struct Fit {
    line: [f64; 2],
    log_likelihood: f64,
    gradient: [f64; 2],
    /// The sums of the variances times the value to the power 0, 1 and 2.
    information: [f64; 3],
}

impl Fit {
    /// `observed` has the number of the rows that are inside, and the sum of their values.
    fn new(weighted: impl Iterator<Item = (f64, f64)>, observed: [f64; 2], line: [f64; 2]) -> Self {
        let log_likelihood = line[0] * observed[0] + line[1] * observed[1];
        let mut fit = Self { line, log_likelihood, gradient: observed, information: [0.0; 3] };
        for (value, weight) in weighted {
            let log_odds = line[0] + line[1] * value;
            let lesser_odds = libm::exp(-log_odds.abs());
            let chance = if log_odds > 0.0 { 1.0 } else { lesser_odds } / (1.0 + lesser_odds);
            let variance = weight * lesser_odds / (1.0 + lesser_odds).powi(2);
            fit.log_likelihood -= weight * (log_odds.max(0.0) + libm::log1p(lesser_odds));
            fit.gradient = [fit.gradient[0] - weight * chance, fit.gradient[1] - weight * chance * value];
            let [a, b, c] = fit.information;
            fit.information = [a + variance, b + variance * value, c + variance * value * value];
        }
        fit
    }

    fn determinant(&self) -> f64 {
        self.information[0] * self.information[2] - self.information[1].powi(2)
    }

    fn newton_step(&self) -> [f64; 2] {
        let ([a, b, c], [first, second]) = (self.information, self.gradient);
        [c * first - b * second, a * second - b * first].map(|part| part / self.determinant())
    }
}

/// ln of the chance that a standard normal number is above `z`.
pub(crate) fn log_normal_tail(z: f64) -> f64 {
    if z < 30.0 {
        libm::log(libm::erfc(z / std::f64::consts::SQRT_2) / 2.0)
    } else {
        -z * z / 2.0 - libm::log(z * std::f64::consts::TAU.sqrt())
    }
}
