//! The tests: Fisher's, the same within strata, two groups' odds ratios, a rule against all its generalisations, signs, and means.

mod binomial;
mod fisher;
mod generalisations;
mod homogeneity;
mod means;
mod odds;
mod stratified;
mod tilted;

pub(crate) use binomial::{least_log_p_heads, log_p_heads};
pub(crate) use fisher::negated;
pub use fisher::{Table, log_p_greater, log_p_less};
pub use generalisations::{Objective, RuleSides, against_generalisations};
pub(crate) use homogeneity::{TwoGroups, odds_ratio_residuals, test_odds_ratios};
pub(crate) use means::{Difference, Sides, Summary, log_normal_tail, log_p_permutation, log_p_welch, student_quantile};
pub(crate) use odds::common_odds_ratio;
pub(crate) use stratified::{Moments, expected_and_excess, log_p_stratified};

/// The upper tail of χ² with `freedom` degrees. NaN for none, and for a statistic that is NaN.
pub fn chi_squared_tail(statistic: f64, freedom: u64) -> f64 {
    match freedom {
        _ if statistic.is_nan() || freedom as i64 <= 0 => f64::NAN,
        _ if statistic <= 1e-300 => 1.0,
        1 => libm::erfc((statistic / 2.0).sqrt()),
        _ => statrs::function::gamma::checked_gamma_ur(freedom as f64 / 2.0, statistic / 2.0).unwrap_or(0.0),
    }
}
