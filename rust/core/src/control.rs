//! What bounds a run: a memory budget, a stop flag and a progress counter.
//!
//! Memory is claimed *before* it is allocated, so a run that cannot fit fails while it is small. The budget is that
//! of the whole call, so a run has only what the earlier ones have left.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::bitmap::Kernel;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The run was stopped; [`Control::cause`] knows whether by an error on another thread.
    #[error("the run was stopped")]
    Stopped,
    #[error("the run needs at least {bytes} bytes of working memory")]
    WorkingMemory { bytes: f64 },
    /// The figures are lower bounds, and floats since they can pass any integer type.
    #[error("the result has at least {rows} rows and needs at least {bytes} bytes")]
    ResultSize { rows: f64, bytes: f64 },
    /// As above, but the figures are estimates from a sample of the search.
    #[error("the result has about {rows} rows and needs about {bytes} bytes")]
    Estimate { rows: f64, bytes: f64 },
    #[error("a pattern has more than {limit} items")]
    Length { limit: usize },
    #[error("basketry holds at most {limit} {what}")]
    Capacity { what: &'static str, limit: u64 },
}

/// The bytes that are in use on behalf of one call of the library, which may be made of many runs.
#[derive(Clone, Debug, Default)]
pub struct MemoryInUse(Arc<AtomicU64>);

impl MemoryInUse {
    pub fn bytes(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Counts memory that exists already, until the result is dropped. It may outlive the run, and the call.
    pub fn hold(&self, bytes: u64) -> Held {
        self.0.fetch_add(bytes, Relaxed);
        Held { in_use: self.clone(), bytes }
    }
}

#[derive(Debug)]
pub struct Held {
    in_use: MemoryInUse,
    bytes: u64,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.in_use.0.fetch_sub(self.bytes, Relaxed);
    }
}

/// Shared by all the threads of one run.
#[derive(Debug)]
pub struct Control {
    pub kernel: Kernel,
    max_memory: u64,
    in_use: MemoryInUse,
    /// The bytes that were in use when the run began.
    used_before: u64,
    stopped: AtomicBool,
    cause: OnceLock<Error>,
    steps_done: AtomicU64,
    steps: AtomicU64,
}

impl Control {
    pub fn new(max_memory: u64, in_use: MemoryInUse, kernel: Kernel) -> Self {
        Self {
            kernel,
            max_memory,
            used_before: in_use.bytes(),
            in_use,
            stopped: AtomicBool::new(false),
            cause: OnceLock::new(),
            steps_done: AtomicU64::new(0),
            steps: AtomicU64::new(0),
        }
    }

    pub fn unlimited() -> Self {
        Self::new(u64::MAX, MemoryInUse::default(), Kernel::best())
    }

    /// Makes every thread's next [`check`](Self::check) fail.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.stopped.load(Relaxed) { Err(Error::Stopped) } else { Ok(()) }
    }

    /// Stops the other threads on account of `error`.
    pub(crate) fn fail(&self, error: Error) -> Error {
        self.cause.get_or_init(|| error.clone());
        self.stop();
        error
    }

    /// The error that ended the run, given the one that happened to reach the caller.
    pub fn cause(&self, seen: Error) -> Error {
        self.cause.get().cloned().unwrap_or(seen)
    }

    /// Sets aside room for `len` values of type `T` until the claim is dropped.
    pub fn claim<T>(&self, len: usize) -> Result<Claim<'_>> {
        let mut claim = self.empty_claim();
        claim.add::<T>(len)?;
        Ok(claim)
    }

    pub(crate) fn empty_claim(&self) -> Claim<'_> {
        Claim { control: self, bytes: 0 }
    }

    /// The bytes that would be in use if this run took so many, if that is past the budget.
    pub(crate) fn excess(&self, bytes: f64) -> Option<f64> {
        Some(bytes + self.used_before as f64).filter(|&total| total > self.max_memory as f64 || total.is_nan())
    }

    /// The bytes that were left for this run.
    pub(crate) fn available(&self) -> u64 {
        self.max_memory.saturating_sub(self.used_before)
    }

    pub(crate) fn begin_steps(&self, steps: usize) {
        self.steps_done.store(0, Relaxed);
        self.steps.store(steps as u64, Relaxed);
    }

    pub(crate) fn finish_steps(&self, steps: usize) {
        self.steps_done.fetch_add(steps as u64, Relaxed);
    }

    /// The steps done, and the steps in all, of the current stage. Steps differ in length.
    pub fn progress(&self) -> (u64, u64) {
        (self.steps_done.load(Relaxed), self.steps.load(Relaxed))
    }
}

/// A part of the memory budget, given back on drop.
#[derive(Debug)]
pub struct Claim<'c> {
    control: &'c Control,
    bytes: u64,
}

impl Claim<'_> {
    /// Extends the claim by `len` values of type `T`.
    pub fn add<T>(&mut self, len: usize) -> Result<()> {
        let bytes = (len as u64).saturating_mul(size_of::<T>() as u64);
        self.try_add(bytes).map_err(|bytes| self.control.fail(Error::WorkingMemory { bytes }))
    }

    /// Extends the claim, or says how many bytes would then be in use.
    pub(crate) fn try_add(&mut self, bytes: u64) -> std::result::Result<(), f64> {
        let Control { in_use, max_memory, .. } = self.control;
        let grown = |used: u64| used.checked_add(bytes).filter(|sum| sum <= max_memory);
        in_use.0.fetch_update(Relaxed, Relaxed, grown).map_err(|used| used as f64 + bytes as f64)?;
        self.bytes += bytes;
        Ok(())
    }

    /// Keeps counting this memory after the run, until the result is dropped.
    pub(crate) fn into_held(mut self) -> Held {
        Held { in_use: self.control.in_use.clone(), bytes: std::mem::take(&mut self.bytes) }
    }

    /// A zeroed vector that counts against this claim.
    pub fn zeroed<T: Clone + Default>(&mut self, len: usize) -> Result<Vec<T>> {
        self.add::<T>(len)?;
        Ok(vec![T::default(); len])
    }

    /// Makes a scratch buffer at least `len` long. Its contents are then unspecified.
    #[inline]
    pub(crate) fn fit<T: Clone + Default>(&mut self, buffer: &mut Vec<T>, len: usize) -> Result<()> {
        if buffer.len() < len {
            let len = len + len / 4;
            self.add::<T>(len - buffer.len())?;
            *buffer = vec![T::default(); len];
        }
        Ok(())
    }

    /// Makes room to push `more` values.
    #[inline]
    pub(crate) fn reserve<T>(&mut self, buffer: &mut Vec<T>, more: usize) -> Result<()> {
        let spare = buffer.capacity() - buffer.len();
        if spare < more {
            let room = more.max(buffer.len() / 2).max(64);
            self.add::<T>(room - spare)?;
            buffer.reserve_exact(room);
        }
        Ok(())
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.control.in_use.0.fetch_sub(self.bytes, Relaxed);
    }
}
