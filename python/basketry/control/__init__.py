"""The limits of a run: memory, time, threads, and its progress bar."""

from basketry.control.arguments import fraction, whole_number
from basketry.control.run import Control, Limits, approximately, in_bytes

__all__ = ["Control", "Limits", "approximately", "fraction", "in_bytes", "whole_number"]
