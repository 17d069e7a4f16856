//! The algorithms of basketry, over integer item ids.
//!
//! A call passes through the modules in this order:
//!
//! 1. [`data`] numbers the items and stores the transactions.
//! 2. [`search`] walks the itemset lattice depth first; [`apriori`] walks it level by level.
//! 3. [`results`] collects what was found and lays it out in one canonical order.
//! 4. [`rules`] splits itemsets into rules, with missing counts from [`counting`].
//! 5. [`statistics`] tests rules, and [`recommend`] applies them.
//!
//! [`discover`] is a search of its own, for the rules that pass those tests among like transactions ([`strata`]).
//! [`compare`] tests what differs between two groups of them.
//! [`sequences`] searches for what follows what, [`utility`] for the itemsets that are worth most, and
//! [`subgroups`] for where a target is unusually high.
//!
//! Counts are integers throughout, and no answer depends on the number of threads or on the CPU.
//! Parallel work runs in the caller's rayon pool, and everything that can run long takes a
//! [`Control`], which bounds its memory and can stop it.

pub mod apriori;
pub mod bitmap;
pub mod compare;
mod control;
pub mod counting;
pub mod data;
pub mod discover;
mod lists;
mod random;
pub mod recommend;
mod result_size;
pub mod results;
pub mod rules;
pub mod search;
pub mod sequences;
mod sort;
pub mod statistics;
pub mod strata;
pub mod subgroups;
mod top_k;
pub mod utility;
mod workers;

pub use control::{Claim, Control, Error, Held, MemoryInUse, Result};
pub use lists::{Itemsets, Lists};
pub use result_size::Price;
use result_size::ResultSize;
use top_k::TopK;
