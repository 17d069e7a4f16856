//! One-sided tests that the mean of some values is above that of the others, within strata.

use statrs::distribution::{Binomial, ContinuousCDF, Discrete, StudentsT};

/// Values, each of which counts as often as its weight.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Summary {
    pub count: f64,
    pub mean: f64,
    /// Of the distances from the mean.
    squares: f64,
}

impl Summary {
    pub fn of(weighted: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let (count, sum) =
            weighted.clone().fold((0.0, 0.0), |sums, (value, weight)| (sums.0 + weight, sums.1 + weight * value));
        let mean = sum / count;
        Self { count, mean, squares: weighted.map(|(value, weight)| weight * (value - mean).powi(2)).sum() }
    }

    /// A summary of each group, from a group, a value and a weight for each row. An empty one has a mean of 0.
    pub fn by_group(groups: usize, rows: impl Iterator<Item = (usize, f64, f64)>) -> Vec<Self> {
        // Each group is measured from its first value, so that one pass is precise, and equal values cancel exactly.
        let mut sums = vec![[0.0; 4]; groups];
        for (group, value, weight) in rows {
            let [first, count, sum, squares] = sums[group];
            let first = if count > 0.0 { first } else { value };
            let gap = value - first;
            sums[group] = [first, count + weight, sum + weight * gap, squares + weight * gap * gap];
        }
        let summary = |[first, count, sum, squares]: [f64; 4]| {
            let gap = sum / count.max(1.0);
            Self { count, mean: first + gap, squares: (squares - gap * sum).max(0.0) }
        };
        sums.into_iter().map(summary).collect()
    }

    /// The unbiased estimate. NaN for fewer than two values.
    pub fn variance(self) -> f64 {
        if self.count > 1.0 { self.squares / (self.count - 1.0) } else { f64::NAN }
    }

    /// Half the width of the 95% interval of the mean.
    pub fn margin(self) -> f64 {
        student_quantile(self.count - 1.0) * (self.variance() / self.count).sqrt()
    }
}

/// The values of one stratum that are inside a group, and the others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sides {
    pub inside: Summary,
    pub outside: Summary,
}

impl Sides {
    /// The share of the values that are inside.
    pub fn share(self) -> f64 {
        self.inside.count / (self.inside.count + self.outside.count).max(1.0)
    }

    /// What its difference counts for, beside those of other strata.
    pub fn weight(self) -> f64 {
        self.share() * self.outside.count
    }

    fn difference(self) -> f64 {
        self.inside.mean - self.outside.mean
    }

    /// How far the sum inside is above what the mean of both sides would give.
    pub fn excess(self) -> f64 {
        self.weight() * self.difference()
    }

    pub fn both(self) -> Summary {
        Summary {
            count: self.inside.count + self.outside.count,
            mean: self.outside.mean + self.share() * self.difference(),
            squares: self.inside.squares + self.outside.squares + self.excess() * self.difference(),
        }
    }
}

/// The mean inside less the mean outside: the coefficient of being inside, in a regression with a term for each stratum.
///
/// Its variance allows for unequal spreads (HC2, MacKinnon and White 1985), and has Satterthwaite's degrees of freedom
/// from the two sides. For one stratum, those are Welch's.
pub(crate) struct Difference {
    pub value: f64,
    variance: f64,
    freedom: f64,
}

impl Difference {
    /// Each of the `strata` has values on both sides.
    pub fn of(strata: impl Iterator<Item = Sides> + Clone) -> Self {
        let weight: f64 = strata.clone().map(Sides::weight).sum();
        let value = strata.clone().map(Sides::excess).sum::<f64>() / weight;
        // A side's part of the variance, and its degrees of freedom. `pull` is a row's distance from the share inside.
        let part = |side_of: fn(Sides) -> (Summary, f64)| {
            let (mut variance, mut pulls, mut squared_pulls) = (0.0, 0.0, 0.0);
            for sides in strata.clone() {
                let (side, pull) = side_of(sides);
                let residuals = side.squares + side.count * (pull * (sides.difference() - value)).powi(2);
                let leverage = 1.0 / sides.both().count + pull * pull / weight;
                variance += (pull / weight).powi(2) * residuals / (1.0 - leverage);
                pulls += side.count * pull.powi(2);
                squared_pulls += side.count * pull.powi(4);
            }
            let freedom = pulls * pulls / squared_pulls - 1.0;
            // One value shows no spread.
            (if freedom > 1e-9 { variance } else { f64::NAN }, freedom)
        };
        let (a, a_freedom) = part(|sides| (sides.inside, 1.0 - sides.share()));
        let (b, b_freedom) = part(|sides| (sides.outside, sides.share()));
        let freedom = if a + b == 0.0 { 1.0 } else { (a + b).powi(2) / (a * a / a_freedom + b * b / b_freedom) };
        Self { value, variance: a + b, freedom }
    }

    /// Half the width of its 95% interval.
    pub fn margin(&self) -> f64 {
        student_quantile(self.freedom) * self.variance.sqrt()
    }
}

/// The 97.5% point of Student's t. NaN for no degrees of `freedom`.
pub(crate) fn student_quantile(freedom: f64) -> f64 {
    // The library's quantile is slow and inexact for very many degrees, where t is as good as normal.
    StudentsT::new(0.0, 1.0, freedom.min(1e5)).map_or(f64::NAN, |t| t.inverse_cdf(0.975))
}

/// The logarithm of the p-value of Welch's t test.
pub(crate) fn log_p_welch(strata: impl Iterator<Item = Sides> + Clone) -> f64 {
    let Difference { value, variance, freedom } = Difference::of(strata);
    let statistic = value / variance.sqrt();
    match StudentsT::new(0.0, 1.0, freedom.min(1e7)) {
        Ok(t) if !statistic.is_nan() => libm::log(t.sf(statistic)),
        _ => 0.0,
    }
}

/// The logarithm of the chance of as high a sum inside, if the values of each stratum were shuffled. Each of the `rows`
/// is a stratum, a value and a weight.
///
/// It is the double saddlepoint approximation (Skovgaard 1987), which comes from the logistic regression of being
/// inside on the value. If the subgroup has all the highest values there is no such fit, and Chernoff's bound serves.
/// That bound holds at every step of the fit, so it is returned as soon as it is below `enough`.
pub(crate) fn log_p_permutation(rows: impl Iterator<Item = (usize, f64, f64)>, strata: &[Sides], enough: f64) -> f64 {
    // Shuffling changes nothing in the strata that get no place.
    let (mut shuffled, mut places) = (Vec::new(), Vec::new());
    for &sides in strata {
        let has_choice = sides.weight() > 0.0 && sides.both().squares > 0.0;
        places.push(has_choice.then_some((shuffled.len(), sides.both().mean)));
        shuffled.extend(has_choice.then_some(sides));
    }
    let sum_of = |term: &dyn Fn(Sides) -> f64| shuffled.iter().map(|&sides| term(sides)).sum::<f64>();
    let count = sum_of(&|sides| sides.both().count);
    let deviation = (sum_of(&|sides| sides.both().squares) / count).sqrt();
    let scaled = |(stratum, value, weight): (usize, f64, f64)| {
        places[stratum].map(|(place, mean)| (place, (value - mean) / deviation, weight))
    };
    let (rows, excess) = (Vec::from_iter(rows.filter_map(scaled)), sum_of(&Sides::excess) / deviation);
    let fit_at = |line: Line| Fit::new(&rows, &shuffled, excess, line);
    let intercepts = shuffled.iter().map(|sides| libm::log(sides.inside.count / sides.outside.count)).collect();
    let null = fit_at(Line { intercepts, slope: 0.0 });
    let size_chance = sum_of(&|sides| {
        let sizes = Binomial::new(sides.share(), sides.both().count as u64);
        sizes.map_or(f64::MIN, |sizes| sizes.ln_pmf(sides.inside.count as u64))
    });
    let bound_at = |fit: &Fit| (null.log_likelihood - fit.log_likelihood - size_chance).min(0.0);
    let (mut fit, mut stride, mut has_converged) = (null.clone(), 1.0, false);
    for _ in 0..60 {
        if bound_at(&fit) < enough {
            break;
        }
        let step = fit.newton_step();
        // The intercept of a stratum with an outlier may keep moving long after it has ceased to matter.
        let gains = fit.strata.iter().zip(&step.intercepts).map(|(sums, step)| (sums.gradient * step).abs());
        has_converged = step.slope.abs() < 1e-4 && gains.sum::<f64>() < 1e-6 + 1e-10 * count;
        if has_converged {
            break;
        }
        let next = fit_at(fit.line.plus(stride, &step));
        (fit, stride) = if next.log_likelihood > fit.log_likelihood { (next, 1.0) } else { (fit, stride / 4.0) };
    }
    let (bound, root) = (bound_at(&fit), (2.0 * (fit.log_likelihood - null.log_likelihood)).sqrt());
    if !has_converged || root < 0.1 {
        return bound;
    }
    let shrinkage = fit.strata.iter().zip(&null.strata).map(|(at, from)| libm::log(at.variance / from.variance));
    let log_score = libm::log(fit.line.slope) + (libm::log(fit.slope_information()) + shrinkage.sum::<f64>()) / 2.0;
    log_normal_tail(root + (log_score - libm::log(root)) / root).min(bound)
}

/// An intercept for each stratum, and one slope.
#[derive(Clone)]
struct Line {
    intercepts: Vec<f64>,
    slope: f64,
}

impl Line {
    fn plus(&self, times: f64, step: &Self) -> Self {
        let intercepts = self.intercepts.iter().zip(&step.intercepts).map(|(at, step)| at + times * step).collect();
        Self { intercepts, slope: self.slope + times * step.slope }
    }
}

/// For the intercept of one stratum: its gradient, and the sums of the variances and of those times the values.
#[derive(Clone, Copy)]
struct InterceptSums {
    gradient: f64,
    variance: f64,
    moment: f64,
}

/// A logistic regression at one `line`.
#[derive(Clone)]
struct Fit {
    line: Line,
    log_likelihood: f64,
    strata: Vec<InterceptSums>,
    /// For the slope: its gradient, and the sum of the variances times the squared values.
    gradient: f64,
    information: f64,
}

impl Fit {
    /// `excess` is the sum of the values that are inside.
    fn new(rows: &[(usize, f64, f64)], sides: &[Sides], excess: f64, line: Line) -> Self {
        let counts = sides.iter().map(|sides| sides.inside.count);
        let at_intercepts: f64 = counts.clone().zip(&line.intercepts).map(|(count, at)| count * at).sum();
        let strata = counts.map(|gradient| InterceptSums { gradient, variance: 0.0, moment: 0.0 }).collect();
        let log_likelihood = at_intercepts + line.slope * excess;
        let mut fit = Self { line, log_likelihood, strata, gradient: excess, information: 0.0 };
        for &(stratum, value, weight) in rows {
            let log_odds = fit.line.intercepts[stratum] + fit.line.slope * value;
            let lesser_odds = libm::exp(-log_odds.abs());
            let chance = if log_odds > 0.0 { 1.0 } else { lesser_odds } / (1.0 + lesser_odds);
            let variance = weight * lesser_odds / (1.0 + lesser_odds).powi(2);
            fit.log_likelihood -= weight * (log_odds.max(0.0) + libm::log1p(lesser_odds));
            fit.gradient -= weight * chance * value;
            fit.information += variance * value * value;
            let sums = &mut fit.strata[stratum];
            sums.gradient -= weight * chance;
            sums.variance += variance;
            sums.moment += variance * value;
        }
        fit
    }

    /// What is left of the information about the slope, once the intercepts are fitted too.
    fn slope_information(&self) -> f64 {
        self.information - self.strata.iter().map(|sums| sums.moment.powi(2) / sums.variance).sum::<f64>()
    }

    fn newton_step(&self) -> Line {
        let shared: f64 = self.strata.iter().map(|sums| sums.moment * sums.gradient / sums.variance).sum();
        let slope = (self.gradient - shared) / self.slope_information();
        let intercepts = self.strata.iter().map(|sums| (sums.gradient - sums.moment * slope) / sums.variance).collect();
        Line { intercepts, slope }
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
