//! Design effects: how many times a variance is greater because the rows of one customer are alike.

use super::{Target, with_membership};
use crate::data::Transactions;
use crate::statistics::{Summary, student_quantile};

/// The variance of a sum of terms with a mean of 0, if its rows are independent and if only its customers are.
struct Squares {
    by_row: f64,
    by_customer: f64,
}

impl Squares {
    /// Each term comes with its row.
    fn of(data: &Transactions, customers: &[u32], terms: impl Iterator<Item = (usize, f64)>) -> Self {
        let (mut sums, mut by_row, mut anonymous) = (vec![0.0; customers.len()], 0.0, 0.0);
        for (row, term) in terms {
            let times = data.frequency(row) as f64;
            by_row += times * term * term;
            match sums.get_mut(customers[row] as usize) {
                Some(sum) => *sum += times * term,
                None => anonymous += times * term * term,
            }
        }
        Self { by_row, by_customer: sums.iter().map(|sum| sum * sum).sum::<f64>() + anonymous }
    }

    /// 1 if all the terms are 0.
    fn ratio(&self) -> f64 {
        (self.by_customer / self.by_row).max(1.0)
    }
}

/// For a sum of terms, each with its row.
pub(super) fn design_effect_of(
    data: &Transactions,
    customers: &[u32],
    terms: impl Iterator<Item = (usize, f64)>,
) -> f64 {
    Squares::of(data, customers, terms).ratio()
}

/// For the interval of the mean in `cover`.
///
/// The cover's own rows say too little if they are from a few customers, and nothing if all have one value. So the
/// effect is at least what the likeness of a customer's rows in all the data implies (Kish 1965). It also has the
/// wider t of the customers' degrees of freedom (Korn and Graubard 1998).
pub(super) fn design_effect_of_mean(
    data: &Transactions,
    target: Target,
    cover: &[u32],
    everyone: &[u32],
    [inside, all]: [Summary; 2],
) -> f64 {
    if target.customers.is_empty() || inside.count < 2.0 {
        return 1.0;
    }
    let squares = |rows: &[u32], term: &dyn Fn(usize) -> f64| {
        Squares::of(data, target.customers, rows.iter().map(|&row| (row as usize, term(row as usize))))
    };
    // With terms of 1, the ratio is the mean over the rows of how many rows their customer has.
    let [visits_inside, visits] = [cover, everyone].map(|rows| squares(rows, &|_| 1.0).ratio());
    let observed = squares(cover, &|row| target.values[row] - inside.mean).ratio();

    let outside_mean = (all.count * all.mean - inside.count * inside.mean) / (all.count - inside.count);
    let residual =
        |(row, is_in): (usize, bool)| (row, target.values[row] - if is_in { inside.mean } else { outside_mean });
    let overall = Squares::of(data, target.customers, with_membership(everyone, cover).map(residual));
    // If the subgroup leaves no variance, nothing shows that a customer's rows can differ.
    let correlation = if overall.by_row > 0.0 { ((overall.ratio() - 1.0) / (visits - 1.0)).min(1.0) } else { 1.0 };
    let implied = 1.0 + correlation * (visits_inside - 1.0);

    let customers = (inside.count / visits_inside).max(2.0);
    observed.max(implied) * (student_quantile(customers - 1.0) / student_quantile(inside.count - 1.0)).powi(2)
}
