"""The report of what one command, or all the sections of a config, found."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from basketry.app.settings import WORDING, Settings, limits_in
from basketry.app.tasks import AMONG, Outcome
from basketry.control import Control
from basketry.data import Counter
from basketry.plugin.sections import Section
from basketry.results.kinds import kind_of
from basketry.results.sections import section_of, with_table
from basketry.views.report.log import ends_of
from basketry.views.report.page import is_reported_as_patterns, render

_ONLY = "These results count only the transactions where {}."


def sections_of(outcome: Outcome, tx: Counter | None) -> list[Section]:
    """The report sections from the steps that produced an outcome, and from its kind unless the last step has one."""
    sections, kind = [step.section(table, tx) for step, table in outcome.steps], kind_of(outcome.table)
    is_worth_one = kind.section is not None or (kind.is_pattern and not is_reported_as_patterns(outcome.table))
    if is_worth_one and not any(sections[-1:]):
        sections.append(section_of(outcome.table, tx))
    return [section for section in [*sections, *ends_of(outcome.table, tx)] if section is not None]


def in_part(sections: list[Section], table: pl.DataFrame | None, among: str) -> list[Section]:
    """Sections that say which transactions they are about. A `table` of patterns that has none gets one."""
    if not sections and table is not None and is_reported_as_patterns(table):
        kind = kind_of(table)
        sections = [with_table(Section(f"Where {among}", f"The {kind.name}, with their figures."), table, kind)]
    only = _ONLY.format(among)
    return [
        replace(one, text=f"{one.text}\n\n{only}", summary=one.summary and f"{one.summary} {only}") for one in sections
    ]


def page_of(
    best: pl.DataFrame,
    tx: Counter | None,
    verdicts: pl.DataFrame | None,
    sections: Sequence[Section],
    plain_tables: Sequence[Section],
    settings: Settings,
) -> str:
    """The page about the table `best`. The `plain_tables` are shown only if it would otherwise be empty."""
    patterns = best if is_reported_as_patterns(best) else None
    wording = {name: settings[name] for name in WORDING if name in settings}
    if (among := settings.get(AMONG.name)) and patterns is not None:
        wording["description"] = f"{wording.get('description') or ''} {_ONLY.format(among)}"
    with Control(**limits_in(settings)) as control:
        shown = plain_tables if patterns is None and not sections else sections
        results = [one.table for one in plain_tables if one.table is not None]
        return render(patterns, tx, verdicts, shown, results, control, **wording)
