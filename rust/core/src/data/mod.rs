//! From columns of keys to transactions over dense item ids.

mod coder;
mod dictionary;
mod index;
mod lines;
mod split;
mod taxonomy;
mod text;
mod transactions;

pub use coder::{Coder, Strings};
pub use dictionary::{Dictionary, NONE, Sorted};
pub(crate) use index::{BitmapBlock, Index, skip_below};
pub use taxonomy::Taxonomy;
pub use text::{Text, are_plain};
pub use transactions::{MAX_ITEMS, MAX_LINES, MAX_TOTAL, Transactions, check_capacity, normalise};
