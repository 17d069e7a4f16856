//! The data as the core's `Counter`, whether it is held natively or is any Python source.

use basketry_core::counting::Counter;
use basketry_core::data::Transactions;
use basketry_core::{Control, Lists, Result};
use pyo3::prelude::*;

use crate::arrow::Series;
use crate::data::Data;
use crate::run::{InputError, Job};

#[derive(FromPyObject)]
pub enum Source {
    Native(Py<Data>),
    /// The total, the counts by id, and a function that counts a series of id lists.
    Python(u64, Vec<u64>, Py<PyAny>),
}

impl Source {
    pub fn native(&self) -> Option<&Transactions> {
        match self {
            Self::Native(data) => Some(&data.get().0),
            Self::Python(..) => None,
        }
    }

    /// One more than the highest id.
    pub fn items(&self) -> usize {
        match self {
            Self::Native(data) => data.get().0.item_counts().len(),
            Self::Python(_, item_counts, _) => item_counts.len(),
        }
    }

    pub fn with_counter<T>(self, job: &Job, work: impl FnOnce(&dyn Counter) -> Result<T>) -> Result<T> {
        match self {
            Self::Native(data) => work(&data.get().0),
            Self::Python(total, item_counts, count) => {
                work(&PythonCounter { total, item_counts, count: count.into(), job })
            }
        }
    }
}

struct PythonCounter<'a> {
    total: u64,
    item_counts: Vec<u64>,
    count: std::sync::Arc<Py<PyAny>>,
    job: &'a Job<'a>,
}

impl Counter for PythonCounter<'_> {
    fn total(&self) -> u64 {
        self.total
    }

    fn item_counts(&self) -> &[u64] {
        &self.item_counts
    }

    fn count(&self, itemsets: &Lists, control: &Control) -> Result<Vec<u64>> {
        let (len, count) = (itemsets.len(), self.count.clone());
        // Sources are promised ascending ids.
        let batch = Series::from(basketry_core::data::normalise(self.job.copy(itemsets)?, control)?);
        self.job.ask(move |py| {
            let counts: Series = count.call1(py, (batch,))?.extract(py)?;
            if counts.0.len() != len {
                return Err(InputError::new_err(format!(
                    "the source gave {} counts for {len} itemsets",
                    counts.0.len()
                )));
            }
            Ok(counts.counts()?.to_vec())
        })
    }
}
