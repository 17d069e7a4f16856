"""Stream a Polars query in batches, and stop the query when the consumer stops.

`LazyFrame.collect_batches` is not suitable. Its query cannot be stopped or joined, and aborts the process if it calls
Python during shutdown. And when a signal ends the query, the batches just end, as if all had been read.
"""

import atexit
import threading
from collections.abc import Generator
from queue import SimpleQueue

import polars as pl


def batches(frame: pl.LazyFrame, rows: int) -> Generator[pl.DataFrame]:
    """Yield at least one batch, possibly empty. Closing the generator stops the query at its next batch, and waits."""
    # None means that the query finished successfully.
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
    # A second Ctrl-C can interrupt the code that would close this generator.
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
