//! Mining all the itemsets of a query, within a memory budget.

use super::families::{Families, measure};
use super::order::Found;
use super::storage::{LocalStorage, Storage};
use crate::data::Transactions;
use crate::search::{Family, Query, Sink, search};
use crate::{Control, Price, Result};

/// All the itemsets that `query` asks for, in canonical order.
pub fn mine<'c>(data: &Transactions, query: &Query, price: Price, control: &'c Control) -> Result<Found<'c>> {
    mine_storing(data, query, price, Storage::usual_limit(control), control)
}

/// Fails if the result of `query` would not fit the budget. Stores nothing.
pub fn check_fits(data: &Transactions, query: &Query, price: Price, control: &Control) -> Result<()> {
    collect(data, query, &Storage::new(price, 0, control), control).map(drop)
}

fn mine_storing<'c>(
    data: &Transactions,
    query: &Query,
    price: Price,
    limit: u64,
    control: &'c Control,
) -> Result<Found<'c>> {
    let families = Storage::new(price, limit, control).complete(|storage| collect(data, query, storage, control))?;
    Found::new(families, data.frequent_items(query.min_count), control)
}

fn collect<'c>(
    data: &Transactions,
    query: &Query,
    storage: &Storage,
    control: &'c Control,
) -> Result<Vec<Families<'c>>> {
    let new_store = || Store { local: storage.local(), families: Families::new(control), query, control };
    let stores = search(data, query, &new_store, control)?.into_iter();
    stores.map(|mut store| store.local.report(store.families.bytes()).map(|()| store.families)).collect()
}

struct Store<'l, 'c> {
    local: LocalStorage<'l>,
    families: Families<'c>,
    query: &'l Query,
    control: &'c Control,
}

impl Sink for Store<'_, '_> {
    #[inline]
    fn take(&mut self, family: Family) -> Result<()> {
        let (rows, items) = measure(family, &self.query.sizes);
        if self.local.add(rows, items, self.families.bytes())? {
            self.families.push_within(family, &self.query.sizes, self.control)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::Kind;

    #[test]
    fn a_result_past_the_limit_on_storage_is_still_whole() {
        let control = Control::unlimited();
        let rows = (0..14).map(|gap| (0..14).filter(|&item| item != gap).collect::<Vec<u32>>()).collect();
        let data = Transactions::new(rows, 14, Vec::new(), &control).unwrap();
        let price = Price { per_row: 100.0, per_item: 4.0 };
        let found = mine_storing(&data, &Query::new(Kind::Frequent, 1), price, 100, &control).unwrap();
        assert_eq!(found.into_itemsets().unwrap().lists.len(), (1 << 14) - 2);
    }
}
