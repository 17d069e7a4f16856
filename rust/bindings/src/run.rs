//! Running native work: on a pool of our own, without the GIL, and stoppable.
//!
//! Only the calling thread can see Ctrl-C, so it does none of the work. It waits, and every few
//! milliseconds takes the GIL to look at signals and at the run's Python `Control`.

use std::cell::RefCell;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use basketry_core::bitmap::Kernel;
use basketry_core::{Control, Error, Held, Lists, MemoryInUse};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

pyo3::import_exception!(basketry.errors, InputError);
pyo3::import_exception!(basketry.errors, LimitError);

const POLL: Duration = Duration::from_millis(20);
/// The search recurses once for each item of an itemset. Untouched stack costs no memory.
const STACK: usize = 64 << 20;

/// The kernels that this CPU supports, slowest first.
#[pyfunction]
pub fn kernels() -> Vec<&'static str> {
    Kernel::supported().into_iter().map(Kernel::name).collect()
}

/// The cores that this process may use, after its affinity and its container's quota.
#[pyfunction]
pub fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn chosen_kernel() -> PyResult<Kernel> {
    let Some(name) = std::env::var_os("BASKETRY_KERNEL").filter(|name| !name.is_empty()) else {
        return Ok(Kernel::best());
    };
    let kernel = Kernel::supported().into_iter().find(|kernel| name == kernel.name());
    kernel.ok_or_else(|| {
        InputError::new_err(format!("BASKETRY_KERNEL is {name:?}, but this CPU has only {:?}", kernels()))
    })
}

/// Each Python thread keeps a pool between calls, so that calls neither wait for each other nor
/// pay for starting threads. A forked child inherits the pool but not its threads.
struct IdlePool {
    pool: Option<ThreadPool>,
    process: u32,
}

thread_local! {
    static IDLE: RefCell<IdlePool> = const { RefCell::new(IdlePool { pool: None, process: 0 }) };
}

impl IdlePool {
    fn take(&mut self) -> Option<ThreadPool> {
        let pool = self.pool.take();
        if std::mem::replace(&mut self.process, std::process::id()) == self.process {
            return pool;
        }
        // Dropping it would signal threads that are gone, under locks that they may have held.
        std::mem::forget(pool);
        None
    }
}

impl Drop for IdlePool {
    fn drop(&mut self) {
        self.take();
    }
}

fn take_pool(threads: usize) -> PyResult<ThreadPool> {
    if let Some(pool) = IDLE.with_borrow_mut(IdlePool::take).filter(|pool| pool.current_num_threads() == threads) {
        return Ok(pool);
    }
    let builder = ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK)
        .thread_name(|index| format!("basketry-{index}"));
    builder.build().map_err(|error| no_threads(threads, error))
}

pub fn no_threads(threads: usize, error: impl std::fmt::Display) -> PyErr {
    LimitError::new_err(format!("could not start {threads} threads ({error}); pass a lower `threads`"))
}

/// Something that the work needs done on the calling thread, with the GIL.
type Task = Box<dyn FnOnce(Python<'_>) -> PyResult<()> + Send>;

/// What the work is given.
pub struct Job<'a> {
    pub control: &'a Control,
    tasks: Sender<Task>,
}

impl Job<'_> {
    /// Has the calling thread run `task`, since a Python source may be bound to its thread.
    /// If that raises, the run ends with the exception.
    pub fn ask<T: Send + 'static>(
        &self,
        task: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
    ) -> basketry_core::Result<T> {
        let (reply, answer) = channel();
        let sent = self.tasks.send(Box::new(move |py| task(py).map(|value| drop(reply.send(value)))));
        sent.ok().and_then(|()| answer.recv().ok()).ok_or(Error::Stopped)
    }

    /// A copy of `lists` that can be sent on a task.
    pub fn copy(&self, lists: &Lists) -> basketry_core::Result<Lists<'static>> {
        self.control.claim::<u32>(2 * (lists.items.len() + 2 * lists.len()))?;
        Ok(Lists::new(lists.offsets.to_vec(), lists.items.to_vec()))
    }
}

/// The memory that one call has in use, over all its steps.
#[pyclass(frozen, module = "basketry._core")]
pub struct Memory(MemoryInUse);

/// Counts against a [`Memory`] for as long as it lives.
#[pyclass(frozen, module = "basketry._core")]
pub struct HeldMemory {
    _held: Held,
}

#[pymethods]
impl Memory {
    #[new]
    fn new() -> Self {
        Self(MemoryInUse::default())
    }

    #[getter]
    fn in_use(&self) -> u64 {
        self.0.bytes()
    }

    fn hold(&self, bytes: u64) -> HeldMemory {
        HeldMemory { _held: self.0.hold(bytes) }
    }
}

/// Does `work` under the limits of `limits`, a Python `Control`.
pub fn run<T: Send>(
    limits: &Bound<'_, PyAny>,
    work: impl FnOnce(&Job) -> basketry_core::Result<T> + Send,
) -> PyResult<T> {
    attempt(limits, limits.getattr("threads")?.extract()?, work)?.map_err(|error| to_python(error, limits))
}

/// The same for work in which each thread has buffers of its own. If those do not fit, it starts again with fewer.
pub fn run_search<T: Send>(
    limits: &Bound<'_, PyAny>,
    work: impl Fn(&Job) -> basketry_core::Result<T> + Sync,
) -> PyResult<T> {
    let mut threads: usize = limits.getattr("threads")?.extract()?;
    loop {
        match attempt(limits, threads, &work)? {
            Err(Error::WorkingMemory { .. }) if threads > 1 => threads = threads.div_ceil(4),
            outcome => return outcome.map_err(|error| to_python(error, limits)),
        }
    }
}

/// The outer error is an exception that was raised meanwhile, such as for Ctrl-C.
fn attempt<T: Send>(
    limits: &Bound<'_, PyAny>,
    threads: usize,
    work: impl FnOnce(&Job) -> basketry_core::Result<T> + Send,
) -> PyResult<basketry_core::Result<T>> {
    limits.call_method0("check")?;
    let in_use = limits.getattr("memory")?.cast::<Memory>()?.get().0.clone();
    let control = Control::new(limits.getattr("max_memory")?.extract()?, in_use, chosen_kernel()?);
    let pool = take_pool(threads)?;
    let (shared_limits, mut outcome, mut raised) = (limits.as_unbound(), None, None);
    limits.py().detach(|| {
        let (tasks, inbox) = channel::<Task>();
        pool.in_place_scope(|scope| {
            scope.spawn(|_| outcome = Some(work(&Job { control: &control, tasks })));
            // The channel closes when the work ends and drops its job.
            loop {
                let task = match inbox.recv_timeout(POLL) {
                    Err(RecvTimeoutError::Disconnected) => break,
                    _ if raised.is_some() => continue,
                    received => received.ok(),
                };
                raised = Python::attach(|py| {
                    py.check_signals()?;
                    shared_limits.call_method1(py, "check", control.progress())?;
                    task.map_or(Ok(()), |task| task(py))
                })
                .err();
                if raised.is_some() {
                    control.stop();
                }
            }
        });
    });
    IDLE.with_borrow_mut(|idle| idle.pool = Some(pool));
    if let Some(exception) = raised {
        return Err(exception);
    }
    Ok(outcome.expect("the scope waits for the work").map_err(|error| control.cause(error)))
}

/// The one place where an error of the core becomes an exception.
fn to_python(error: Error, limits: &Bound<'_, PyAny>) -> PyErr {
    let exception = match error {
        Error::WorkingMemory { bytes } => limits.call_method1("memory_error", (bytes,)),
        Error::ResultSize { rows, bytes } => limits.call_method1("memory_error", (bytes, rows)),
        Error::Estimate { rows, bytes } => limits.call_method1("estimate_error", (bytes, rows)),
        Error::Length { .. } => return LimitError::new_err(format!("The run stopped because {error}.")),
        Error::Capacity { .. } => return InputError::new_err(format!("{error}; split the data, or use a part of it")),
        Error::Stopped => return LimitError::new_err(error.to_string()),
    };
    exception.map_or_else(|failure| failure, PyErr::from_value)
}
