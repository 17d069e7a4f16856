"""The rows of a Polars query a batch at a time, by a query that is over when its reader is.

`LazyFrame.collect_batches` will not do. Its query cannot be stopped or waited for, and aborts the process if it calls
Python while that shuts down. And when a signal ends the query, the batches just end, as if all had been read.
"""

import atexit
import threading
from collections.abc import Generator
from queue import SimpleQueue

import polars as pl


def batches(frame: pl.LazyFrame, rows: int) -> Generator[pl.DataFrame]:
    """At least one batch, though it may be empty. Closing this stops the query at its next batch, and waits."""
    # None says that the query ended well.
    results, may_go_on = SimpleQueue[pl.DataFrame | BaseException | None](), SimpleQueue[None]()
    stopped = threading.Event()

    def hand_over(batch: pl.DataFrame) -> bool:
        if not stopped.is_set():
            results.put(batch)
            may_go_on.get()
        return stopped.is_set()

    def run() -> None:
        try:
            frame.sink_batches(hand_over, chunk_size=rows, engine="streaming")
            results.put(None)
        except BaseException as error:
            results.put(error)

    def stop() -> None:
        stopped.set()
        may_go_on.put(None)
        if query.is_alive():
            query.join()

    query, is_empty = threading.Thread(target=run, name="basketry scan", daemon=True), True
    # A second Ctrl-C can cut short the code that would close this generator.
    atexit.register(stop)
    try:
        query.start()
        while (result := results.get()) is not None:
            if isinstance(result, BaseException):
                raise result
            may_go_on.put(None)
            is_empty = False
            yield result
    finally:
        stop()
        atexit.unregister(stop)
    if is_empty:
        yield pl.DataFrame(schema=frame.collect_schema())
