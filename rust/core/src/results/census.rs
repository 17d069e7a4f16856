//! Counting a result without building it.

use foldhash::HashMap;

use crate::data::Transactions;
use crate::search::{Family, Query, Sink, search};
use crate::{Control, Result};

/// How many families there are with each number of base and of optional items.
///
/// The number of itemsets follows exactly, in integers as wide as the caller has.
#[derive(Debug, Default)]
pub struct Census(pub HashMap<(usize, usize), u64>);

impl Sink for Census {
    #[inline]
    fn take(&mut self, family: Family) -> Result<()> {
        *self.0.entry((family.base.len(), family.optional.len())).or_default() += 1;
        Ok(())
    }
}

/// The families of `query`. Those at the limits of `query.sizes` have members outside them.
pub fn census(data: &Transactions, query: &Query, control: &Control) -> Result<Census> {
    let mut total = Census::default();
    for (shape, families) in search(data, query, &Census::default, control)?.into_iter().flat_map(|census| census.0) {
        *total.0.entry(shape).or_default() += families;
    }
    Ok(total)
}
