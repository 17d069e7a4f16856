use basketry_core::Lists;
use basketry_core::counting::{Counter, counts_from_closed};
use basketry_core::results::mine;
use basketry_core::search::{Kind, Query};

use crate::brute::{PRICE, for_each_case, items_of};

#[test]
fn batches_are_counted_exactly() {
    for_each_case(11, |case, rng, control| {
        for len in [3, 3000] {
            let masks: Vec<usize> = (0..len).map(|_| rng.usize(..case.counts.len()) & rng.usize(..)).collect();
            let batch: Lists = masks.iter().map(|&mask| items_of(mask)).collect();
            assert_eq!(
                case.data.count(&batch, control).unwrap(),
                masks.iter().map(|&mask| case.counts[mask]).collect::<Vec<_>>()
            );
        }
    });
}

#[test]
fn closed_itemsets_give_every_frequent_count() {
    for_each_case(12, |case, rng, control| {
        let min_count = case.random_min_count(rng);
        let closed =
            mine(&case.data, &Query::new(Kind::Closed, min_count), PRICE, control).unwrap().into_itemsets().unwrap();
        let all: Lists = (1..case.counts.len()).map(items_of).collect();
        let expected: Vec<u64> =
            case.counts[1..].iter().map(|&count| if count >= min_count { count } else { 0 }).collect();
        assert_eq!(counts_from_closed(&closed, &all, case.items as usize, control).unwrap(), expected);
    });
}
