"""Parts of the transactions, cached on the executors, and the two ways to run functions on them.

Basketry errors are passed as values. If a task raised one, Spark would retry the task pointlessly, and the error would
reach the caller wrapped in a Java stack trace.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self, TypeVar

import basketry as bk
import polars as pl
from py4j.protocol import Py4JError
from pyspark import RDD, StorageLevel, TaskContext

from basketry_spark.cache import Cache
from basketry_spark.encoding import Part, Roles, Survey
from basketry_spark.fairness import Profile, are_fair
from basketry_spark.jobs import TaskLimits, watched

T = TypeVar("T")
Work = Callable[[bk.Transactions, bk.Control], T]
Split = Work[Iterable[tuple[int, pl.DataFrame]]]
Gather = Callable[[int, pl.DataFrame, bk.Control], pl.DataFrame]
_Profiled = tuple[T, list[Profile]]

_FAILED = -1
# In bytes. Spark cannot move a value of 2 GB.
_LARGEST_RESULT = 1 << 30
# Pieces of work differ in length, so each core gets several.
_TASKS_PER_PART = 4


class SparkTransactions(bk.Partitioned):
    """The result of `scan`. Its cache on the executors is freed by `close()` or at the end of a `with` block."""

    _cache: Cache

    def __init__(
        self,
        ways: Sequence[Callable[[Survey], Cache]],
        roles: Roles,
        notes: Sequence[str],
        merge_case: bool | None,
        control: bk.Control,
    ) -> None:
        """The parts are made in the first of the `ways` whose parts are fair, or else in the last."""
        self._ways, self.customer, self.time = ways, roles.customer, roles.time
        try:
            super().__init__(control, merge_case=merge_case, notes=notes)
        except BaseException:
            self.close()
            raise

    def fold_parts(self, work: Work[T], merge: Callable[[T, T], T], control: bk.Control) -> T:
        """See `basketry.Partitioned`."""
        if self._ways:
            return self._first_fold(work, merge, control)
        task = partial(_worked, work, TaskLimits.of(control))
        return _reduced(self._cache.parts.map(lambda pickled: task(pickle.loads(pickled))), work, merge, control)

    def _first_fold(self, work: Work[T], merge: Callable[[T, T], T], control: bk.Control) -> T:
        """Build the parts, and run `work` on each while it is still in memory."""
        profiled: Work[_Profiled[T]] = partial(_profiled, work)
        merged: Callable[[_Profiled[T], _Profiled[T]], _Profiled[T]] = partial(_merged_with_profiles, merge)
        ways, self._ways = self._ways, ()
        for way in ways:
            self._cache = way(partial(_worked, profiled, TaskLimits.of(control)))
            result, profiles = _reduced(self._cache.surveys.map(pickle.loads), profiled, merged, control)
            if way is ways[-1] or are_fair(profiles, self._cache.parts.context.defaultParallelism):
                break
            self._cache.release()
        return result

    def shuffle_parts(self, split: Split, gather: Gather, control: bk.Control) -> list[pl.DataFrame]:
        """See `basketry.Partitioned`."""
        parts, limits = self._cache.parts, TaskLimits.of(control)
        groups = parts.flatMap(partial(_pieces, split, limits)).groupByKey(_TASKS_PER_PART * parts.getNumPartitions())
        # The results wait on the executors until the driver is known to have room for them all.
        results = groups.map(partial(_gathered, gather, limits)).persist(StorageLevel.MEMORY_AND_DISK)
        try:
            size = sum(map(_raising, watched(results.map(_size).collect, parts.context, control)))
            control.require(2 * size)
            return list(map(_raising, watched(results.collect, parts.context, control)))
        finally:
            # A session that was stopped has freed them already.
            with suppress(Py4JError):
                results.unpersist()

    def close(self) -> None:
        """Free the cache."""
        if hasattr(self, "_cache"):
            self._cache.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _reduced(outcomes: RDD[Any], work: Work[T], merge: Callable[[T, T], T], control: bk.Control) -> T:
    """What `_worked` gave for each part, merged. With no parts, it is what `work` makes of an empty one."""
    merged = partial(_merged, merge)
    found = watched(lambda: outcomes.treeAggregate((), merged, merged), outcomes.context, control)
    result: T = _raising(found)[0] if found else work(bk.Transactions.from_baskets([]), control)
    return result


def _raising(result: T | bk.BasketryError) -> T:
    if isinstance(result, bk.BasketryError):
        raise result
    return result


def _profiled(work: Work[T], part: bk.Transactions, control: bk.Control) -> _Profiled[T]:
    task = TaskContext.get()
    return work(part, control), [Profile.of(part, task.partitionId())] if task else []


def _merged_with_profiles(merge: Callable[[T, T], T], one: _Profiled[T], other: _Profiled[T]) -> _Profiled[T]:
    return merge(one[0], other[0]), one[1] + other[1]


def _worked(work: Work[T], limits: TaskLimits, part: Part) -> tuple[T] | bk.BasketryError:
    try:
        return (work(_raising(part), limits.control()),)
    except bk.BasketryError as error:
        return error


def _merged(merge: Callable[[Any, Any], Any], one: Any, other: Any) -> Any:
    """Each side is an error, or a tuple of one result or of none."""
    try:
        results = (*_raising(one), *_raising(other))
        return (merge(*results),) if len(results) == 2 else results
    except bk.BasketryError as error:
        return error


def _pieces(split: Split, limits: TaskLimits, pickled: bytes) -> Iterator[tuple[int, pl.DataFrame | bk.BasketryError]]:
    try:
        yield from split(_raising(pickle.loads(pickled)), limits.control())
    except bk.BasketryError as error:
        yield _FAILED, error


def _gathered(
    gather: Gather, limits: TaskLimits, group: tuple[int, Iterable[pl.DataFrame | bk.BasketryError]]
) -> pl.DataFrame | bk.BasketryError:
    key, frames = group
    try:
        found = gather(key, pl.concat(map(_raising, frames), rechunk=True), limits.control())
    except bk.BasketryError as error:
        return error
    if found.estimated_size() > _LARGEST_RESULT:
        return bk.LimitError(f"One task found {found.height:,} patterns, which is more than Spark can send.")
    return found


def _size(result: pl.DataFrame | bk.BasketryError) -> int | bk.BasketryError:
    return result if isinstance(result, bk.BasketryError) else int(result.estimated_size())
