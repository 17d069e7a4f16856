//! Storing a result only while there is hope that it fits.
//!
//! Until the size of a result is known, its patterns are stored in only a part of the budget. Past that the search
//! just counts the rest, and runs again once the result is known to fit. Stored patterns mostly take under half the
//! bytes of their result, so that happens only to a result which takes much of the budget.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::{Control, Price, Result, ResultSize};

/// The limit is an eighth of the budget; of a small one this much, but never over half.
const USUAL_LIMIT: u64 = 256 << 20;
/// A worker adds to the shared totals when it has found this many bytes of result.
const REPORT_EVERY: f64 = (1 << 18) as f64;

/// What all the workers have found and stored.
pub(super) struct Storage<'c> {
    pub size: ResultSize<'c>,
    /// The bytes that may be stored.
    limit: u64,
    control: &'c Control,
    stored: AtomicU64,
    is_full: AtomicBool,
}

impl<'c> Storage<'c> {
    pub fn new(price: Price, limit: u64, control: &'c Control) -> Self {
        Self { size: ResultSize::new(price, control), limit, control, stored: 0.into(), is_full: (limit == 0).into() }
    }

    pub fn usual_limit(control: &Control) -> u64 {
        let budget = control.available();
        USUAL_LIMIT.clamp(budget / 8, budget / 2)
    }

    /// What `search` returns from a run in which it could store everything. Its workers must have reported all.
    pub fn complete<T>(self, search: impl Fn(&Storage<'c>) -> Result<T>) -> Result<T> {
        let found = search(&self)?;
        if !self.is_full.load(Relaxed) {
            return Ok(found);
        }
        drop(found);
        search(&Self::new(self.size.price, u64::MAX, self.control))
    }

    pub fn local(&self) -> LocalStorage<'_> {
        LocalStorage { shared: self, rows: 0.0, items: 0.0, reported: 0 }
    }
}

/// One worker's part of the totals, which keeps it from writing to shared memory for every pattern.
pub(super) struct LocalStorage<'s> {
    shared: &'s Storage<'s>,
    /// What it has not reported yet.
    rows: f64,
    items: f64,
    /// The stored bytes that it has reported.
    reported: usize,
}

impl LocalStorage<'_> {
    /// Adds patterns to the result, and says whether to store them. The worker has `stored` so many bytes.
    #[inline]
    pub fn add(&mut self, rows: f64, items: f64, stored: usize) -> Result<bool> {
        (self.rows, self.items) = (self.rows + rows, self.items + items);
        if self.shared.size.price.of(self.rows, self.items) >= REPORT_EVERY {
            self.report(stored)?;
        }
        Ok(!self.shared.is_full.load(Relaxed))
    }

    #[cold]
    pub fn report(&mut self, stored: usize) -> Result<()> {
        let shared = self.shared;
        shared.size.add(std::mem::take(&mut self.rows), std::mem::take(&mut self.items))?;
        let added = stored.saturating_sub(std::mem::replace(&mut self.reported, stored)) as u64;
        if shared.stored.fetch_add(added, Relaxed) + added > shared.limit {
            shared.is_full.store(true, Relaxed);
        }
        Ok(())
    }
}
