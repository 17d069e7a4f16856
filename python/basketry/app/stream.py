"""Recognising one long stream of events, such as a server's log, for `describe` and `init`.

`read` never takes this reading unasked, since the length of its windows is a choice.
"""

import math
from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from basketry.app.settings import Settings, open_data
from basketry.data import in_memory
from basketry.data.clock import Span, span_text
from basketry.data.text.columns import folded
from basketry.reading.guess.line_items import times_among
from basketry.reading.guess.profile import Column
from basketry.reading.guess.roles import Suggestion
from basketry.reading.guess.sample import Reading

_DECIDING = {"layout", "transaction", "customer", "basket", "session_gap", "window", "scan"}
_MOST_COLUMNS = 8
# A window should hold about this many times of events.
_STEPS_IN_WINDOW = 10
_WINDOWS = [timedelta(seconds=one) for one in (1, 10, 60, 600, 3600, 6 * 3600, 86_400, 7 * 86_400)]


def stream_in(columns: Sequence[Column], best: Reading, data: Settings) -> Reading | None:
    """The reading as a stream, if the rows are events with times, and the `best` other reading found no owner."""
    if data.keys() & _DECIDING or len(columns) > _MOST_COLUMNS:
        return None
    if any(one.meaning.says("case", "customer", "order") for one in columns):
        return None
    named = [one for one in columns if folded(one.name) == folded(data.get("item", ""))]
    events = named or [one for one in columns if one.meaning.says("event") and not one.is_unique and not one.is_time]
    times = times_among(columns)
    if not times or not events:
        return None
    time = data.get("time", times[0].argument)
    if best.arguments.get("layout") != "table" and best.arguments.get("transaction") != times[0].argument:
        return None
    event = max(events, key=lambda one: one.meaning.strength)
    notation = {"time_format": times[0].time_format} if times[0].time_format and "time_format" not in data else {}
    return Reading({"time": time, "item": event.name, **notation}, "one stream of events", score=best.score)


def window_for(stream: Settings) -> Suggestion:
    """A round length of window that suits the pace of a stream."""
    tx = in_memory(open_data({**stream, "session_gap": 0}))
    times = pl.Series() if tx is None or tx.times is None else tx.times
    pause = times.unique().sort().diff().median()
    window: Span = 1
    if isinstance(pause, timedelta):
        window = span_text(next((one for one in _WINDOWS if one >= _STEPS_IN_WINDOW * pause), _WINDOWS[-1]))
    elif isinstance(pause, float):
        window = 10 ** math.ceil(math.log10(_STEPS_IN_WINDOW * pause))
    reason = "No column names a customer, so the log is cut into windows. Make them longer than the delays of interest."
    return Suggestion("window", window, reason)
