"""Working on the chunks of a stream in several threads, while the caller goes on reading it."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
# One thread reads, and more than these would only wait for it, each with a chunk in memory.
_MOST_THREADS = 4


def in_threads(work: Callable[[T], R], chunks: Iterable[T], threads: int) -> Generator[R]:
    """Like `map`. Unlike an executor's `map`, it takes only a few chunks ahead of the one that it yields.

    >>> list(in_threads(abs, [-1, 2, -3], threads=2))
    [1, 2, 3]
    """
    if threads == 1:
        yield from map(work, chunks)
        return
    workers, pending = min(threads, _MOST_THREADS), deque[Future[R]]()
    with ThreadPoolExecutor(workers, thread_name_prefix="basketry") as pool:
        for chunk in chunks:
            pending.append(pool.submit(work, chunk))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
