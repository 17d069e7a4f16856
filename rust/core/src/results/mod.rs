//! What becomes of the families that the search finds: all of them, the best, or just their number.
//!
//! Itemsets always come out in one canonical order: higher count first, then fewer items, then
//! ascending ids. It does not depend on the order of discovery, so threads need not keep one.

mod census;
mod families;
mod keys;
mod order;
mod plan;
mod store;
mod top;

pub use census::{Census, census};
pub(crate) use families::binomial;
pub use order::{Found, put_in_order};
pub use store::{check_fits, mine};
pub use top::mine_top;
