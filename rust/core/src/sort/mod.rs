//! The sorts that the standard library and rayon lack.
//!
//! | for | use |
//! |---|---|
//! | any values, in parallel | [`sort_by`] |
//! | values that fall into numbered bins, in parallel and keeping their order | [`deal`] |
//! | the few ids of one row | [`sort_short`] |

mod counting;
mod quick;
mod short;

pub(crate) use counting::deal;
pub(crate) use quick::sort_by;
pub(crate) use short::sort_short;
