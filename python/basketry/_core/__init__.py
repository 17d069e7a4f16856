"""The Rust module, in a package so that import-linter sees it as the lowest layer."""

from basketry._core._native import *  # noqa: F403
from basketry._core._native import __version__ as __version__
