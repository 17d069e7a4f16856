"""Spark jobs within basketry's limits, on the driver and on the executors."""

import math
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Self, TypeVar

from pyspark import InheritableThread, SparkContext, TaskContext

import basketry as bk

T = TypeVar("T")
_POLL_SECONDS = 0.05


def watched(action: Callable[[], T], context: SparkContext, control: bk.Control) -> T:
    """The result of a Spark action. A timeout or an interrupt cancels its jobs."""
    tag, outcome = f"basketry-{uuid.uuid4()}", Future[T]()

    def run() -> None:
        try:
            context.addJobTag(tag)
            outcome.set_result(action())
        except BaseException as error:
            outcome.set_exception(error)

    control.check()
    InheritableThread(run, daemon=True).start()
    try:
        while not wait([outcome], _POLL_SECONDS).done:
            control.check()
    finally:
        # Again and again, since the job may not have been submitted yet.
        while not outcome.done():
            context.cancelJobsWithTag(tag)
            wait([outcome], _POLL_SECONDS)
    return outcome.result()


@dataclass(frozen=True)
class TaskLimits:
    """What is left of a run's limits, on its way to a task. The driver watches the time."""

    max_memory: int
    seconds: float

    @classmethod
    def of(cls, control: bk.Control) -> Self:
        """On the driver."""
        return cls(control.max_memory, control.seconds_left)

    def control(self) -> bk.Control:
        """On an executor: with the task's own cores, and no more memory than that machine allows."""
        task = TaskContext.get()
        return bk.Control(
            max_memory=min(self.max_memory, bk.Control().max_memory),
            # Later than the driver's, whose message has the timeout that the caller gave.
            timeout=max(self.seconds, 0) + 1 if math.isfinite(self.seconds) else None,
            threads=max(int(task.cpus()), 1) if task else None,
        )
