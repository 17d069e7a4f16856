use basketry_core::results::{census, mine, mine_top};
use basketry_core::search::{Kind, Query};
use basketry_core::{Control, Error, apriori};

use crate::brute::{Case, KINDS, PRICE, for_each_case, listed};

#[test]
fn every_kind_equals_brute_force() {
    for_each_case(1, |case, rng, control| {
        let min_count = case.random_min_count(rng);
        for kind in KINDS {
            let found =
                mine(&case.data, &Query::new(kind, min_count), PRICE, control).unwrap().into_itemsets().unwrap();
            assert_eq!(listed(&found), case.itemsets(kind, min_count), "{kind:?} at {min_count}");
        }
    });
}

#[test]
fn constraints_select_among_the_unconstrained_result() {
    for_each_case(2, |case, rng, control| {
        for kind in KINDS {
            let (smallest, contains) = (rng.usize(1..4), case.random_items(rng, 0.1));
            let query = Query {
                sizes: smallest..=smallest + rng.usize(..5),
                contains,
                ..Query::new(kind, case.random_min_count(rng))
            };
            let mut expected = case.itemsets(kind, query.min_count);
            expected.retain(|(items, _)| {
                query.sizes.contains(&items.len()) && query.contains.iter().all(|item| items.contains(item))
            });
            assert_eq!(
                listed(&mine(&case.data, &query, PRICE, control).unwrap().into_itemsets().unwrap()),
                expected,
                "{query:?}"
            );
        }
    });
}

#[test]
fn hints_lose_nothing_that_is_needed_and_add_nothing_wrong() {
    for_each_case(3, |case, rng, control| {
        for kind in KINDS {
            let (within, any_of) = (case.random_items(rng, 0.8), case.random_items(rng, 0.2));
            let query = Query {
                within: Some(within.clone()),
                any_of: Some(any_of.clone()),
                ..Query::new(kind, case.random_min_count(rng))
            };
            let is_needed = |(items, _): &(Vec<u32>, u64)| {
                items.iter().all(|item| within.contains(item)) && items.iter().any(|item| any_of.contains(item))
            };
            let found = listed(&mine(&case.data, &query, PRICE, control).unwrap().into_itemsets().unwrap());
            let mut unclaimed = found.iter().peekable();
            for itemset in case.itemsets(kind, query.min_count) {
                assert!(
                    unclaimed.next_if_eq(&&itemset).is_some() || !is_needed(&itemset),
                    "{query:?} lost {itemset:?}"
                );
            }
            assert_eq!(unclaimed.next(), None, "{query:?}");
        }
    });
}

#[test]
fn top_k_is_the_head_of_the_whole_result() {
    for_each_case(4, |case, rng, control| {
        for kind in [Kind::Frequent, Kind::Closed, Kind::Free] {
            let (k, query) =
                (rng.usize(1..200), Query { sizes: rng.usize(1..4)..=rng.usize(3..12), ..Query::new(kind, 1) });
            let expected: Vec<_> = case
                .itemsets(kind, 1)
                .into_iter()
                .filter(|(items, _)| query.sizes.contains(&items.len()))
                .take(k)
                .collect();
            assert_eq!(
                listed(&mine_top(&case.data, &query, k, PRICE, control).unwrap().into_itemsets().unwrap()),
                expected,
                "{k} of {query:?}"
            );
        }
    });
}

#[test]
fn a_census_counts_the_result() {
    for_each_case(5, |case, rng, control| {
        for kind in KINDS {
            let min_count = case.random_min_count(rng);
            let families = census(&case.data, &Query::new(kind, min_count), control).unwrap().0;
            let members = |(&(base, optional), families): (&(usize, usize), &u64)| {
                families * ((1 << optional) - u64::from(base == 0))
            };
            assert_eq!(families.iter().map(members).sum::<u64>(), case.itemsets(kind, min_count).len() as u64);
        }
    });
}

#[test]
fn apriori_equals_brute_force() {
    for_each_case(6, |case, rng, control| {
        let (min_count, max_size) = (case.random_min_count(rng), rng.usize(1..16));
        let mut expected = case.itemsets(Kind::Frequent, min_count);
        expected.retain(|(items, _)| items.len() <= max_size);
        assert_eq!(listed(&apriori::mine(&case.data, min_count, max_size, None, PRICE, control).unwrap()), expected);
    });
}

#[test]
fn a_stopped_run_returns_nothing() {
    let (case, control) = (Case::random(&mut fastrand::Rng::with_seed(7), 100, 9), Control::unlimited());
    control.stop();
    assert_eq!(mine(&case.data, &Query::new(Kind::Frequent, 1), PRICE, &control).err(), Some(Error::Stopped));
}
