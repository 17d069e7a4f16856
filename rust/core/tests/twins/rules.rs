use basketry_core::Control;
use basketry_core::data::Transactions;
use basketry_core::results::mine;
use basketry_core::rules::{RuleQuery, generate};
use basketry_core::search::{Kind, Query};

use crate::brute::{Case, Found, KINDS, PRICE, for_each_case, items_of, listed, mask_of};

type Rule = (Vec<u32>, Vec<u32>, u64, u64, u64);

fn brute_force(case: &Case, itemsets: &Found, query: &RuleQuery) -> Vec<Rule> {
    let fits = |side: &[u32], most: usize, allowed: &Option<Vec<u32>>| {
        (1..=most).contains(&side.len())
            && allowed.as_ref().is_none_or(|allowed| side.iter().all(|item| allowed.contains(item)))
    };
    let confidence = |rule: &Rule| rule.2 as f64 / rule.3 as f64;
    let mut all = Vec::new();
    for (itemset, count) in itemsets {
        let whole = mask_of(itemset);
        let split = |right: usize| {
            (items_of(whole ^ right), items_of(right), *count, case.counts[whole ^ right], case.counts[right])
        };
        let mut rules: Vec<Rule> = (0..whole).filter(|right| right & !whole == 0).map(split).collect();
        rules.retain(|rule| {
            fits(&rule.0, query.max_antecedent_size, &query.antecedent)
                && fits(&rule.1, query.max_consequent_size, &query.consequent)
                && confidence(rule) >= query.min_confidence
        });
        rules.sort_by_key(|rule| (rule.1.len(), rule.1.clone()));
        all.extend(rules);
    }
    all.sort_by(|a, b| confidence(b).total_cmp(&confidence(a)));
    all
}

#[test]
fn rules_from_every_miner_equal_brute_force() {
    for_each_case(21, |case, rng, control| {
        for kind in KINDS.into_iter().filter(|_| case.items <= 9) {
            let itemsets = mine(&case.data, &Query::new(kind, case.random_min_count(rng)), PRICE, control)
                .unwrap()
                .into_itemsets()
                .unwrap();
            let mut query = RuleQuery::new(*rng.choice(&[0.0, 0.5, 0.75, 1.0]).unwrap());
            if rng.bool() {
                query.max_antecedent_size = rng.usize(1..9);
                query.max_consequent_size = rng.usize(1..9);
                query.antecedent = rng.bool().then(|| case.random_items(rng, 0.7));
                query.consequent = rng.bool().then(|| case.random_items(rng, 0.6));
            }
            let rules = generate(&itemsets, &case.data, &query, PRICE, control).unwrap().into_rules().unwrap();
            let row = |at: usize| {
                let sides = (rules.antecedents.get(at).to_vec(), rules.consequents.get(at).to_vec());
                (sides.0, sides.1, rules.counts[at], rules.antecedent_counts[at], rules.consequent_counts[at])
            };
            let found: Vec<Rule> = (0..rules.counts.len()).map(row).collect();
            assert_eq!(found, brute_force(case, &listed(&itemsets), &query), "{kind:?} {query:?}");
        }
    });
}

/// Allowing every item by name changes no rule, but takes the rounds in place of the lattice.
#[test]
fn the_lattice_and_the_rounds_agree_on_many_itemsets() {
    let (mut rng, control) = (fastrand::Rng::with_seed(22), Control::unlimited());
    for (min_confidence, max_consequent_size) in [(0.0, 1), (0.5, 3), (0.7, usize::MAX), (1.0, usize::MAX)] {
        let rows = (0..60).map(|_| (0..14).filter(|&item| rng.u32(..20) <= item + 6).collect::<Vec<u32>>()).collect();
        let data = Transactions::new(rows, 14, Vec::new(), &control).unwrap();
        let itemsets = mine(&data, &Query::new(Kind::Frequent, 3), PRICE, &control).unwrap().into_itemsets().unwrap();
        assert!(itemsets.lists.len() > 2048);

        let rules = |query| generate(&itemsets, &data, query, PRICE, &control).unwrap().into_rules().unwrap();
        let query = RuleQuery { max_consequent_size, ..RuleQuery::new(min_confidence) };
        let by_name = RuleQuery { antecedent: Some((0..14).collect()), ..query.clone() };
        let linked = rules(&query);
        assert!(!linked.counts.is_empty());
        assert!(linked == rules(&by_name), "{query:?}");
    }
}
