//! Mining a whole result within a memory budget.
//!
//! Every family is priced as it is found, so a result that cannot fit is refused as soon as that is
//! certain. Until then only a part of the budget is spent, on trust. Past that the search just prices
//! the rest, and runs again once the result is known to fit. Families mostly take under half the bytes
//! of their result, so that happens only to a result which takes much of the budget.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::families::{Families, measure};
use super::order::Found;
use crate::data::Transactions;
use crate::search::{Family, Query, Sink, search};
use crate::{Control, Price, Result};

/// An eighth of the budget is spent on trust; of a small one this much, but never over half.
const ON_TRUST: u64 = 256 << 20;
/// A worker adds to the shared totals when it has found this many bytes of result.
const REPORT_EVERY: f64 = (1 << 18) as f64;

/// All the itemsets that `query` asks for, in canonical order.
pub fn mine<'c>(data: &Transactions, query: &Query, price: Price, control: &'c Control) -> Result<Found<'c>> {
    let budget = control.max_memory();
    mine_trusting(data, query, price, ON_TRUST.clamp(budget / 8, budget / 2), control)
}

/// Fails if the result of `query` would not fit the budget. Stores nothing.
pub fn check_fits(data: &Transactions, query: &Query, price: Price, control: &Control) -> Result<()> {
    collect(data, query, price, 0, control).map(drop)
}

fn mine_trusting<'c>(
    data: &Transactions,
    query: &Query,
    price: Price,
    trust: u64,
    control: &'c Control,
) -> Result<Found<'c>> {
    match collect(data, query, price, trust, control)? {
        Some(families) => Found::new(families, data.frequent_items(query.min_count), control),
        None => mine_trusting(data, query, price, u64::MAX, control),
    }
}

/// The families of a result that fits, unless they took more than `trust` bytes.
fn collect<'c>(
    data: &Transactions,
    query: &'c Query,
    price: Price,
    trust: u64,
    control: &'c Control,
) -> Result<Option<Vec<Families<'c>>>> {
    let ledger = Ledger {
        query,
        price,
        trust,
        control,
        rows: 0.into(),
        bytes: 0.into(),
        stored: 0.into(),
        is_pricing_only: (trust == 0).into(),
    };
    let new_store = || Store { ledger: &ledger, families: Families::new(control), rows: 0.0, bytes: 0.0, reported: 0 };
    let mut stores = search(data, query, &new_store, control)?;
    stores.iter_mut().try_for_each(Store::report)?;
    Ok((!ledger.is_pricing_only.load(Relaxed)).then(|| stores.into_iter().map(|store| store.families).collect()))
}

/// The totals over all workers.
struct Ledger<'c> {
    query: &'c Query,
    price: Price,
    trust: u64,
    control: &'c Control,
    rows: AtomicU64,
    bytes: AtomicU64,
    stored: AtomicU64,
    is_pricing_only: AtomicBool,
}

struct Store<'l, 'c> {
    ledger: &'l Ledger<'c>,
    families: Families<'c>,
    /// The rows and bytes of result that the ledger does not know of yet.
    rows: f64,
    bytes: f64,
    /// The bytes of `families` that it does know of.
    reported: usize,
}

impl Store<'_, '_> {
    #[cold]
    fn report(&mut self) -> Result<()> {
        let Ledger { rows, bytes, stored, control, .. } = self.ledger;
        // Checked before adding, since a refused family can be beyond any integer.
        control.afford(rows.load(Relaxed) as f64 + self.rows, bytes.load(Relaxed) as f64 + self.bytes)?;
        rows.fetch_add(std::mem::take(&mut self.rows) as u64, Relaxed);
        bytes.fetch_add(std::mem::take(&mut self.bytes) as u64, Relaxed);
        let added = (self.families.bytes() - self.reported) as u64;
        self.reported = self.families.bytes();
        if stored.fetch_add(added, Relaxed) + added > self.ledger.trust {
            self.ledger.is_pricing_only.store(true, Relaxed);
        }
        Ok(())
    }
}

impl Sink for Store<'_, '_> {
    #[inline]
    fn take(&mut self, family: Family) -> Result<()> {
        let Ledger { query, price, control, is_pricing_only, .. } = self.ledger;
        let (rows, items) = measure(family, &query.sizes);
        self.rows += rows;
        self.bytes += price.of(rows, items);
        if self.bytes >= REPORT_EVERY {
            self.report()?;
        }
        if is_pricing_only.load(Relaxed) { Ok(()) } else { self.families.push_within(family, &query.sizes, control) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::Kind;

    #[test]
    fn a_result_past_what_is_taken_on_trust_is_still_whole() {
        let control = Control::unlimited();
        let rows = (0..14).map(|gap| (0..14).filter(|&item| item != gap).collect::<Vec<u32>>()).collect();
        let data = Transactions::new(rows, 14, Vec::new(), &control).unwrap();
        let price = Price { per_row: 100.0, per_item: 4.0 };
        let found = mine_trusting(&data, &Query::new(Kind::Frequent, 1), price, 100, &control).unwrap();
        assert_eq!(found.into_itemsets().unwrap().lists.len(), (1 << 14) - 2);
    }
}
