"""Dates and times as people write them: three parts in some order, then perhaps a time of day and an offset."""

import re

import polars as pl

_CLOCK = (
    r"(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d{1,9}))?)?"
    r"(?: ?(?<half>[AaPp])\.? ?[Mm]\.?)?"
)
_OFFSET = r"(?<offset>Z|UTC|GMT|(?:UTC|GMT)?(?<sign>[+-])(?<hours>\d\d)(?::?(?<minutes>\d\d))?)"
_MOMENT = rf"^(?<date>.+?)(?:(?:T|:|,? +(?:at )?){_CLOCK}(?: ?{_OFFSET})?)?$"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([ T])\d\d:\d\d(:\d\d(?:\.\d+)?)?( ?)(Z|[+-]\d\d:?\d\d)?)?")
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+"

DATE_FORMS = {
    "year first": (r"^\d{4}-\d\d?-\d\d?$", "%Y-%m-%d"),
    "day first": (r"^\d\d?-\d\d?-(?:\d\d){1,2}$", "%d-%m-%Y"),
    "month first": (r"^\d\d?-\d\d?-(?:\d\d){1,2}$", "%m-%d-%Y"),
    "short year first": (r"^\d\d-\d\d?-\d\d?$", "%Y-%m-%d"),
    "day and month name": (r"^\d\d?-[a-z]+-(?:\d\d){1,2}$", "%d-%B-%Y"),
    "month name and day": (r"^[a-z]+-\d\d?-(?:\d\d){1,2}$", "%B-%d-%Y"),
    "year and month name": (r"^\d{4}-[a-z]+-\d\d?$", "%Y-%B-%d"),
}
"""The pattern and the format of each way to write a date, once its parts are joined by hyphens."""


_DAY = 86_400 * 10**6
_YEAR_1000 = -354_285 * _DAY
COUNTED_TIMES = {"%s": (10**6, 0), "unix_ms": (10**3, 0), "unix_us": (1, 0), "excel": (_DAY, -25_569 * _DAY)}
"""The formats in which a time is a number: the microseconds in its unit, and those from 1970 to where it starts."""


def to_moments(texts: pl.Series) -> pl.DataFrame:
    """Split trimmed `texts` into the text of the `date`, the `clock` as a duration, and any `offset` from UTC."""
    plain = (
        texts.str.normalize("NFKC")
        .str.replace(r"^(\d{8})T?(\d\d)(\d\d)(\d\d)(Z?)$", "${1} ${2}:${3}:${4}${5}")
        .str.replace(r"^(\d{8})T?(\d\d)(\d\d)$", "${1} ${2}:${3}")
    )
    has_clock = pl.col("hour").is_not_null()
    minutes = (60 * _digits("hours") + _digits("minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return (
        plain.str.extract_groups(_MOMENT)
        .struct.unnest()
        .select(
            "date",
            has_clock=has_clock,
            clock=pl.duration(microseconds=pl.when(has_clock).then(_nanoseconds_of_day()).otherwise(0) // 1000),
            offset=pl.when(pl.col("offset").is_not_null()).then(pl.duration(minutes=minutes)),
        )
    )


def hyphenated(dates: pl.Series) -> pl.Series:
    """The parts of some dates, joined by hyphens.

    >>> hyphenated(pl.Series(["2024年1月31日", "Wed, Sept. 4th, 2024", "20240131", "31JAN24"])).to_list()
    ['2024-1-31', 'sep-4-2024', '2024-01-31', '31-jan-24']
    """
    return (
        dates.str.to_lowercase()
        .str.replace(_WEEKDAY, "")
        .str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", "${1}-${2}-${3}")
        .str.replace(r"(\d)(?:st|nd|rd|th)\b", "${1}")
        .str.replace(r"^(\d\d?)([a-z]{3})(\d+)$", "${1}-${2}-${3}")
        .str.replace(r"([a-z][^,]*),", "${1} ")
        .str.replace(r"\bsept\b", "sep")
        .str.replace_all(r"[-/. \p{Han}\p{Hangul}]+", "-")
        .str.strip_suffix("-")
    )


def to_dates(parts: pl.Series, form: str) -> pl.Series:
    """The dates that these `hyphenated` texts are in one of the `DATE_FORMS`, with a null for each that is not."""
    pattern, layout = DATE_FORMS[form]
    fitting = parts.str.extract(pattern, 0)
    before, after = ("^()", "(-.*)") if layout.startswith("%Y") else ("(.*-)", "()$")
    # POSIX's rule for a year of two digits.
    for years, century in (("69|[7-9][0-9]", 19), ("[0-9][0-9]", 20)):
        fitting = fitting.str.replace(f"{before}({years}){after}", f"${{1}}{century}${{2}}${{3}}")
    return fitting.str.to_date(layout, strict=False)


def to_times(texts: pl.Series, form: str, *, is_zoned: bool) -> pl.Series:
    """Trimmed `texts` as datetimes. Those that are `is_zoned` must have an offset, and the others must have none."""
    moments = to_moments(texts)
    days = moments["date"].unique()
    midnights = moments["date"].replace_strict(days, to_dates(hyphenated(days), form), return_dtype=pl.Date)
    local = midnights.cast(pl.Datetime("us")) + moments["clock"]
    if is_zoned:
        return (local - moments["offset"]).dt.replace_time_zone("UTC")
    return local.set(moments["offset"].is_not_null(), None)


def without_offsets(texts: pl.Series) -> pl.Series:
    """The local part of some times."""
    return texts.str.replace(rf"(:\d\d(?:[.,]\d+)?(?:\s?[AaPp][Mm])?|T\d{{6}}) ?{_OFFSET}\s*$", "${1}")


def iso_format(text: str) -> str | None:
    """The format of a date or a time in ISO's notation, which Polars parses many times faster than `to_times`.

    >>> iso_format("2024-01-31T10:00:00.5Z"), iso_format("2024-01-31"), iso_format("31/01/2024")
    ('%Y-%m-%dT%H:%M:%S%.f%#z', '%Y-%m-%d', None)
    """
    if not (match := _ISO.fullmatch(text)):
        return None
    between, seconds, space, offset = match.groups()
    if between is None:
        return "%Y-%m-%d"
    second = "" if seconds is None else ":%S%.f" if "." in seconds else ":%S"
    return f"%Y-%m-%d{between}%H:%M{second}{space}{'%#z' if offset else ''}"


def has_offset(time_format: str) -> bool:
    """Whether a strftime pattern has an offset from UTC."""
    return bool(re.search(r"%(?:[:#]*z|\+)", time_format))


def by_format(texts: pl.Series, time_format: str) -> pl.Series:
    """`texts` as datetimes by a `time_format`, with a null for each that does not fit. A missing date is 1970's."""
    if time_format in COUNTED_TIMES:
        unit, start = COUNTED_TIMES[time_format]
        # A spreadsheet's fraction of a day is exact only to a millisecond.
        micros = (texts.str.replace(",", ".").cast(pl.Float64, strict=False) * unit / (step := min(unit, 1000))).round()
        return (micros.cast(pl.Int64, strict=False) * step + start).cast(pl.Datetime("us"))
    if not re.search(r"%[-_0]?[YyGgCDFxvcs+]", time_format):
        texts, time_format = "1970 " + texts, f"%Y {time_format}"
    if not re.search(r"%[-_0]?[dejDFxvcs+aAuw]", time_format):
        has_month = re.search(r"%[-_0]?[mbBh]", time_format)
        texts, time_format = ("1 " if has_month else "1 1 ") + texts, ("%d " if has_month else "%m %d ") + time_format
    # Dates repeat, so that a cache pays, and times seldom do.
    times = texts.str.to_datetime(time_format, time_unit="us", strict=False, cache="%H" not in time_format)
    # %Y also takes the 24 of 24-01-31.
    is_short = (times.dt.epoch("us") < _YEAR_1000).fill_null(False)
    return times.set(is_short, None) if is_short.any() else times


def to_clocks(texts: pl.Series) -> pl.Series:
    """Trimmed `texts` as times of day, with a null for each that is not a time.

    >>> [str(time) for time in to_clocks(pl.Series(["9:05", "12:30:15 am", "25:00"]))]
    ['09:05:00', '00:30:15', 'None']
    """
    parts = texts.str.extract_groups(f"^{_CLOCK}$").struct.unnest()
    return parts.select(_nanoseconds_of_day().cast(pl.Time)).to_series()


def _digits(group: str) -> pl.Expr:
    return pl.col(group).cast(pl.Int64, strict=False).fill_null(0)


def _nanoseconds_of_day() -> pl.Expr:
    """From the groups of `_CLOCK`; null for an invalid time."""
    hour, minute, second, half = _digits("hour"), _digits("minute"), _digits("second"), pl.col("half")
    is_real = pl.col("hour").is_not_null() & (hour < 24) & (minute < 60) & (second < 60)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * half.is_in(["p", "P"]).cast(pl.Int64))
    fraction = pl.col("fraction").str.pad_end(9, "0").cast(pl.Int64, strict=False).fill_null(0)
    return pl.when(is_real).then(((hour * 60 + minute) * 60 + second) * 10**9 + fraction)
