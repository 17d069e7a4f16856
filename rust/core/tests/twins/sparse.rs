//! Many items in short rows, which the search holds as rows and orders without bit masks. Here the
//! twin counts the subsets of each row.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use basketry_core::bitmap::Kernel;
use basketry_core::data::{NONE, Transactions};
use basketry_core::results::mine;
use basketry_core::search::{Kind, Query};
use basketry_core::{Control, apriori};

use crate::brute::{Found, KINDS, PRICE, items_of, listed};

fn brute_force(counts: &HashMap<Vec<u32>, u64>, kind: Kind, min_count: u64) -> Found {
    let frequent = || counts.iter().filter(|(items, count)| !items.is_empty() && **count >= min_count);
    let mut beaten: HashSet<Vec<u32>> = HashSet::new();
    for (items, count) in frequent() {
        for subset in (0..items.len()).map(|gap| [&items[..gap], &items[gap + 1..]].concat()) {
            match kind {
                Kind::Maximal => beaten.insert(subset),
                Kind::Closed if counts[&subset] == *count => beaten.insert(subset),
                Kind::Free if counts[&subset] == *count => beaten.insert(items.clone()),
                _ => false,
            };
        }
    }
    let mut found: Found = frequent()
        .filter(|(items, _)| !beaten.contains(*items))
        .map(|(items, &count)| (items.clone(), count))
        .collect();
    found.sort_by_cached_key(|(items, count)| (Reverse(*count), items.len(), items.clone()));
    found
}

#[test]
fn sparse_data_equals_brute_force() {
    let mut rng = fastrand::Rng::with_seed(31);
    for (items, rows, heaviest, min_count) in
        [(100, 2000, 1, 2), (3000, 12_000, 1, 2), (3000, 9000, 4, 5), (70_000, 300, 1, 1)]
    {
        let mut counts: HashMap<Vec<u32>, u64> = HashMap::new();
        let (mut lists, mut frequencies) = (Vec::new(), Vec::new());
        for row in 0..rows {
            let len = if row % 200 == 0 { 12 } else { rng.usize(..7) };
            let mut list: Vec<u32> = (0..len).map(|_| (rng.f64().powi(4) * f64::from(items)) as u32).collect();
            lists.push([&list[..], &[NONE][..row % 2]].concat());
            frequencies.push(rng.u64(1..=heaviest));
            list.sort_unstable();
            list.dedup();
            for mask in 0..1 << list.len() {
                *counts.entry(items_of(mask).iter().map(|&at| list[at as usize]).collect()).or_default() +=
                    frequencies[row];
            }
        }
        let data =
            Transactions::new(lists.iter().collect(), items as usize, frequencies, &Control::unlimited()).unwrap();
        for kind in KINDS {
            let expected = brute_force(&counts, kind, min_count);
            for control in
                Kernel::supported().into_iter().map(|kernel| Control::new(u64::MAX, Default::default(), kernel))
            {
                assert!(
                    listed(
                        &mine(&data, &Query::new(kind, min_count), PRICE, &control).unwrap().into_itemsets().unwrap()
                    ) == expected,
                    "{kind:?} on {items}"
                );
                if kind == Kind::Frequent {
                    assert!(
                        listed(&apriori::mine(&data, min_count, usize::MAX, None, PRICE, &control).unwrap())
                            == expected
                    );
                }
            }
        }
    }
}
