"""The limits of a run: memory, time, threads, and its progress bar."""

from basketry.control.arguments import flag, fraction, whole_number
from basketry.control.fork import guarded, is_forked, require_polars_threads
from basketry.control.run import Control, Limits, Resources, approximately, in_bytes, limited

__all__ = [
    "Control",
    "Limits",
    "Resources",
    "approximately",
    "flag",
    "fraction",
    "guarded",
    "in_bytes",
    "is_forked",
    "limited",
    "require_polars_threads",
    "whole_number",
]
