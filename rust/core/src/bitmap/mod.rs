//! Sets of rows as bitmaps, and the CPU-specific code that makes them fast.
//!
//! Rows may have weights. A row takes one bit for each binary digit of its weight, and bits of the
//! same digit share words, so a weighted count is still a popcount: shifted, per word, by that
//! word's digit. A table's `shifts` hold these digits, and are empty if every weight is 1.

mod kernel;
mod slots;
mod words;

pub use kernel::Kernel;
pub(crate) use kernel::{prefetch, prefetch_range};
pub(crate) use slots::{Slots, digits};
pub(crate) use words::{and_count, and_into, count_groups, count_within, is_subset, ones_within, transpose};
