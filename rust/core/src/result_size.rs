//! The size of a result, measured against the memory budget.
//!
//! Every search counts its patterns here as it finds them, at what they will take in the caller's final result. So
//! a result that cannot fit is refused as soon as that is certain, and before it is built.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{Claim, Control, Error, Result};

/// What a pattern will take in the caller's final result, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Price {
    pub per_row: f64,
    pub per_item: f64,
}

impl Price {
    pub fn per_row(bytes: f64) -> Self {
        Self { per_row: bytes, per_item: 0.0 }
    }

    #[inline]
    pub fn of(self, rows: f64, items: f64) -> f64 {
        rows * self.per_row + items * self.per_item
    }
}

/// Shared by all the threads of a search. The figures are floats, since a refused one can pass any integer type.
pub(crate) struct ResultSize<'c> {
    pub price: Price,
    control: &'c Control,
    rows: AtomicU64,
    items: AtomicU64,
}

impl<'c> ResultSize<'c> {
    pub fn new(price: Price, control: &'c Control) -> Self {
        Self { price, control, rows: 0.into(), items: 0.into() }
    }

    /// The rows that have been added.
    pub fn rows(&self) -> u64 {
        self.rows.load(Relaxed)
    }

    /// What they will take.
    #[inline]
    pub fn bytes(&self) -> f64 {
        self.price.of(self.rows() as f64, self.items.load(Relaxed) as f64)
    }

    /// Adds patterns with so many items in all, and fails if the result then does not fit.
    pub fn add(&self, rows: f64, items: f64) -> Result<()> {
        self.require(rows, items)?;
        let [rows, items] = [(&self.rows, rows), (&self.items, items)]
            .map(|(total, more)| total.fetch_add(more as u64, Relaxed) as f64 + more);
        self.check(rows, items)
    }

    /// Fails unless the result could take these patterns too.
    pub fn require(&self, rows: f64, items: f64) -> Result<()> {
        self.check(self.rows() as f64 + rows, self.items.load(Relaxed) as f64 + items)
    }

    /// How many times the budget a result of this size would take.
    pub fn share_of_budget(&self, rows: f64, items: f64) -> f64 {
        self.price.of(rows, items) / self.control.available() as f64
    }

    /// Fails if each of the `estimates`, of rows and items, is `margin` times the budget or more. They are made one
    /// at a time.
    pub fn refuse_if_hopeless(&self, margin: f64, estimates: impl Iterator<Item = Result<[f64; 2]>>) -> Result<()> {
        let mut least = [f64::INFINITY; 2];
        for estimate in estimates {
            let [rows, items] = estimate?;
            if self.share_of_budget(rows, items) < margin {
                return Ok(());
            }
            least = [least[0].min(rows), least[1].min(items)];
        }
        Err(self.control.fail(Error::Estimate { rows: least[0], bytes: self.price.of(least[0], least[1]) }))
    }

    /// Sets aside room for the finished result, which is written while the working memory is still in use.
    pub fn claim(&self, rows: f64, items: f64) -> Result<Claim<'c>> {
        let mut claim = self.control.empty_claim();
        let refusal = |bytes| self.control.fail(Error::ResultSize { rows, bytes });
        claim.try_add(self.price.of(rows, items) as u64).map_err(refusal).map(|()| claim)
    }

    fn check(&self, rows: f64, items: f64) -> Result<()> {
        let excess = self.control.excess(self.price.of(rows, items));
        excess.map_or(Ok(()), |bytes| Err(self.control.fail(Error::ResultSize { rows, bytes })))
    }
}
