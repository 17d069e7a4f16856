"""One long stream of events, cut into sessions or windows."""

import random
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction

import basketry as bk
import polars as pl
import pytest


def windows_of(times, window, **columns):
    """The positions of the events in each window."""
    frame = pl.DataFrame({"at": times, "event": range(len(times)), **columns})
    tx = bk.Transactions.from_long(frame, time="at", item="event", window=window, customer=next(iter(columns), None))
    found = defaultdict(list)
    for row, session in zip(tx.native.slice(0, len(tx))[0].to_list(), tx.sessions, strict=True):
        found[session] += row
    return sorted(map(sorted, found.values()))


@pytest.mark.parametrize("window", [1, 3, 2.5, 0.25, 0.1, 10**30])
@pytest.mark.parametrize("tenths", [False, True])
def test_windows_of_numbers_equal_their_definition(window, tenths):
    rng = random.Random(0)
    times = [rng.randint(-30, 30) / 10 if tenths else rng.randint(-30, 30) for _ in range(60)]
    who, expected = [rng.randrange(2) for _ in times], defaultdict(list)
    for place, time in enumerate(times):
        expected[who[place], Fraction(str(time)) // Fraction(str(window))].append(place)
    assert windows_of(times, window, who=who) == sorted(expected.values())


def hours_from(start, hours, zone):
    return pl.Series([start.replace(tzinfo=UTC) + timedelta(hours=one) for one in hours]).dt.convert_time_zone(zone)


@pytest.mark.parametrize(
    ("times", "window", "expected"),
    [
        (["2024-05-06 10:09:59", "2024-05-06 10:10:00", "2024-05-06 10:19:59"], "10m", [[0], [1, 2]]),
        # Sunday, Monday and Sunday.
        ([date(2024, 5, 5), date(2024, 5, 6), date(2024, 5, 12)], "1w", [[0], [1, 2]]),
        # 23:00, 0:00 and 10:00 in Tokyo.
        (hours_from(datetime(2024, 5, 6), [14, 15, 25], "Asia/Tokyo"), "1d", [[0], [1, 2]]),
        (["2024-05-06T23:00+09:00", "2024-05-07T00:00+09:00", "2024-05-07T10:00+09:00"], "1d", [[0], [1, 2]]),
        # 5:45, 6:00 and 6:45 in Delhi.
        (hours_from(datetime(2024, 5, 6), [0.25, 0.5, 1.25], "Asia/Kolkata"), "1h", [[0], [1, 2]]),
        # Berlin had 2:30 twice on that day, which had 25 hours.
        (hours_from(datetime(2024, 10, 27), [0.5, 1.5], "Europe/Berlin"), "1h", [[0], [1]]),
        (hours_from(datetime(2024, 10, 27), [-2, 22.5, 23], "Europe/Berlin"), "1d", [[0, 1], [2]]),
    ],
)
def test_windows_of_dates_follow_the_local_clock(times, window, expected):
    assert windows_of(times, window) == expected


def test_a_stream_in_a_file_says_how_to_cut_it(tmp_path):
    (path := tmp_path / "log.csv").write_text("at,event\n1,a\n2,b\n11,a\n12,b\n35,b\n")
    with pytest.raises(bk.InputError, match="session_gap= or window="):
        bk.read(path, time="at", item="event")
    tx = bk.read(path, time="at", item="event", window=10)
    assert "Split the events into 3 windows of 10." in tx.notes[-1]
    assert bk.mine_sequences(tx, top_k=1, min_size=2)["sequence", "count", "total"].rows() == [([["a"], ["b"]], 2, 3)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 0}, "must be longer"),
        ({"window": "1h"}, "must be a number"),
        ({"window": 1, "session_gap": 1}, "both"),
    ],
)
def test_a_bad_window_is_refused(options, message):
    with pytest.raises(bk.InputError, match=message):
        bk.Transactions.from_long({"at": [1], "event": ["a"]}, time="at", item="event", **options)
