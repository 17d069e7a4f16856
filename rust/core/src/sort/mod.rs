//! The sorts that the standard library and rayon lack.
//!
//! | for | use |
//! |---|---|
//! | any values, in parallel | [`sort_by`] |
//! | values that fall into numbered bins, in parallel and keeping their order | [`sort_into_bins`] |
//! | values with integer keys, on one thread and keeping their order | [`sort_keyed`] |
//! | the few ids of one row | [`sort_short`] |

mod counting;
mod quick;
mod radix;
mod short;

pub(crate) use counting::sort_into_bins;
pub(crate) use quick::sort_by;
pub(crate) use radix::sort_keyed;
pub(crate) use short::{SPARE_CELLS, sort_short};
