"""One HTML file, for someone who has never heard of lift."""

from basketry.views.report.page import report

__all__ = ["report"]
