//! What to offer for a basket: by given [`rules`], or by a [`model`] that is [`fit`]ted to the data.

mod best;
mod fit;
mod model;
mod names;
mod regression;
mod rules;
mod weights;

pub use fit::Associates;
pub use model::{Cells, Model, Offer, Policy, Pooling, Reason};
pub use names::Names;
pub use rules::{Recommendation, recommend};
