//! Which splits of an itemset the limits on items and sizes allow.

use std::ops::RangeInclusive;

use super::RuleQuery;

pub(super) struct Sides<'q> {
    query: &'q RuleQuery,
    /// By id: whether the item may be in the antecedent, and in the consequent.
    allowed: Vec<(bool, bool)>,
}

/// The items of one itemset by the sides open to them.
#[derive(Default)]
pub(super) struct Roles {
    pub left_only: Vec<u32>,
    pub right_only: Vec<u32>,
    pub either: Vec<u32>,
}

impl<'q> Sides<'q> {
    pub fn new(query: &'q RuleQuery, items: usize) -> Self {
        let mut allowed = vec![(query.antecedent.is_none(), query.consequent.is_none()); items];
        query.antecedent.iter().flatten().for_each(|&item| allowed[item as usize].0 = true);
        query.consequent.iter().flatten().for_each(|&item| allowed[item as usize].1 = true);
        Self { query, allowed }
    }

    /// Whether any single item of an itemset of `size` items is a consequent to start from.
    #[inline]
    pub fn start_anywhere(&self, size: usize) -> bool {
        self.query.antecedent.is_none()
            && self.query.consequent.is_none()
            && size > 1
            && size - 1 <= self.query.max_antecedent_size
    }

    pub fn largest_consequent(&self, size: usize) -> usize {
        self.query.max_consequent_size.min(size.saturating_sub(1))
    }

    /// Fills `roles`, and returns how many of its `either` items a consequent may take, if any split
    /// is allowed at all.
    pub fn assign(&self, itemset: &[u32], roles: &mut Roles) -> Option<RangeInclusive<usize>> {
        let Roles { left_only, right_only, either } = roles;
        [&mut *left_only, &mut *right_only, &mut *either].into_iter().for_each(Vec::clear);
        for &item in itemset {
            match self.allowed[item as usize] {
                (true, true) => either.push(item),
                (true, false) => left_only.push(item),
                (false, true) => right_only.push(item),
                (false, false) => return None,
            }
        }
        let fewest =
            itemset.len().saturating_sub(self.query.max_antecedent_size).max(1).saturating_sub(right_only.len());
        let most = self.largest_consequent(itemset.len()).checked_sub(right_only.len())?.min(either.len());
        (fewest <= most).then_some(fewest..=most)
    }
}
