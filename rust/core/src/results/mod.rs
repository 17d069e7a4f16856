//! What becomes of the families that the search finds: all of them, the best, or just their number.
//!
//! Itemsets always come out in one canonical order: higher count first, then fewer items, then
//! ascending ids. It does not depend on the order of discovery, so threads need not keep one.
//!
//! # An example
//!
//! Take the rows {0, 1, 2}, {0, 1, 2}, {0, 1} and {0}, at a minimum count of 2.
//!
//! 1. [`store`] counts each family in [`storage`] as it is reported, and [`families`] packs it. Item 0 is in
//!    every row, and item 1 in every row that has item 2, so three families stand for seven itemsets:
//!
//!    | count | base | optional | members |
//!    |---|---|---|---|
//!    | 4 | | 0 | {0}; the empty set is left out |
//!    | 3 | 1 | 0 | {1}, {0, 1} |
//!    | 2 | 2 | 0, 1 | {2}, {0, 2}, {1, 2}, {0, 1, 2} |
//!
//! 2. [`plan`] counts the members of each count and size, from the families' lengths alone. That gives
//!    every such *bucket* its place in the result: (4, 1), (3, 1), (3, 2), (2, 1), (2, 2), (2, 3).
//! 3. [`order`] writes each member straight into its bucket, and sorts each bucket alone, as the
//!    integers of [`keys`]. Here only (2, 2) has two itemsets to put in order.
//!
//! ```
//! use basketry_core::search::{Kind, Query};
//! use basketry_core::{Control, Lists, Price, data::Transactions, results};
//!
//! let (control, price) = (Control::unlimited(), Price { per_row: 16.0, per_item: 4.0 });
//! let rows = Lists::from_iter([&[0, 1, 2][..], &[0, 1, 2], &[0, 1], &[0]]);
//! let data = Transactions::new(rows, 3, Vec::new(), &control)?;
//! let found = results::mine(&data, &Query::new(Kind::Frequent, 2), price, &control)?.into_itemsets()?;
//!
//! assert_eq!(found.lists, Lists::from_iter([&[0][..], &[1], &[0, 1], &[2], &[0, 2], &[1, 2], &[0, 1, 2]]));
//! assert_eq!(*found.counts, [4, 3, 3, 2, 2, 2, 2]);
//! # Ok::<(), basketry_core::Error>(())
//! ```
//!
//! [`top`] keeps only the first `k` of that order, and [`mod@census`] stops before step 1 stores anything.
//! [`ranked`] does the same job for the searches that report one pattern at a time, each with a score.

mod census;
mod families;
mod keys;
mod order;
mod plan;
mod ranked;
mod storage;
mod store;
mod top;

pub use census::{Census, census};
pub(crate) use families::binomial;
pub use order::{Found, put_in_order};
pub(crate) use ranked::{Collected, Collector, LocalCollector, Selection};
pub use ranked::{LONGEST, Ranked};
pub use store::{check_fits, mine};
pub use top::mine_top;
