"""Putting the report together and writing it.

Labels reach the page in three ways, and each escapes them: the template, the JSON of the table (which the script
only ever sets as text), and the SVG of a plot. The page's policy forbids every request and any script but its own.
"""

import base64
import hashlib
import os
import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path, PureWindowsPath
from typing import Any, Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, in_memory
from basketry.data.codes import as_labelled_in
from basketry.data.sources import is_table
from basketry.errors import InputError
from basketry.plugin.schema import ITEMSET_IDS, TABLE_COLUMNS
from basketry.plugin.sections import Section
from basketry.results import cells
from basketry.results.counting import data_for, with_groups_of
from basketry.results.drafts import replacing, writing
from basketry.results.kinds import kind_of
from basketry.results.score import score
from basketry.results.sections import section_of
from basketry.results.store import as_path
from basketry.results.validation import as_patterns, checked_counts, checked_items, not_patterns, pattern_kind
from basketry.views.report.checks import checks_of
from basketry.views.report.figures import Figures
from basketry.views.report.findings import findings_of
from basketry.views.report.log import Log, ends_of
from basketry.views.report.lookup import lookup_of
from basketry.views.report.sections import in_order, laid_out
from basketry.views.report.summary import summary_of, total_value
from basketry.views.report.table import itemset_table, rule_table
from basketry.views.rules import best_first, prepared

MOST_ROWS = 20_000
PAGE_EXTENSIONS = (".html", ".htm")
_TITLES = {
    "rules": "Association rules",
    "itemsets": "Frequent itemsets",
    "tables": "An analysis",
    "log": "Paths through the log",
}
# The kinds that have a template of their own, and the counts that it needs.
_PAGES = {"rules": TABLE_COLUMNS, "itemsets": ("count", "total")}
_COMMONEST = 10
_QUOTED = re.compile(r"""(['"])(.*?)\1""")


@limited
def report(
    patterns: pl.DataFrame,
    path: str | os.PathLike[str],
    *,
    transactions: Counter | Baskets | None = None,
    simpson: pl.DataFrame | None = None,
    sections: Sequence[Section | pl.DataFrame] = (),
    title: str | None = None,
    description: str | None = None,
    unit: str | None = None,
    **limits: Unpack[Limits],
) -> Path:
    """Write rules as one HTML file that works offline, and return its path.

    The page has a summary, the families, the best rules as sentences, warnings about rules that do not hold within
    strata, plots (with the `plot` extra), and a table of the first 20,000 rules to sort and filter. Itemsets get a
    shorter page. The page of an event log leads with its main paths, and where they end. The file
    is written atomically, and the same input gives the same bytes.

    Args:
        patterns: The rules, best first, or itemsets. With `transactions`, their item columns are enough. Sequences
            and other results get the section of their kind.
        path: The file to write. It must end in `.html`.
        transactions: The data that the rules came from. The page then says what was read and dropped, and draws the
            strata.
        simpson: What `simpson` returned for these rules. By default they are checked within each attribute
            of `transactions` that has few values; an empty frame turns that off.
        sections: Further parts of the page, each a `Section` or another result.
        title: The heading of the report.
        description: A paragraph below the heading, such as where the data is from.
        unit: What the report calls the transactions, in the plural, such as `receipts` or `patients`.
    """
    patterns, target = as_patterns(patterns), as_path(path)
    # Requiring the extension stops a typo from overwriting the data.
    if target.suffix.lower() not in PAGE_EXTENSIONS:
        raise InputError(f"The path of a report must end in .html; got {str(path)!r}.")
    with Control(**limits) as control:
        source = None if transactions is None else data_for(patterns, transactions, control)
        own = [] if is_reported_as_patterns(patterns) else _sections_of(patterns, source, control)
        parts = [*own, *(part for one in sections for part in _sections_of(one, source, control))]
        results = [patterns, *(one for one in sections if isinstance(one, pl.DataFrame))]
        wording = {"title": title, "description": description, "unit": unit}
        page = render(None if own else patterns, source, simpson, parts, results, control, **wording)
    write_page(page, target)
    return target


def _sections_of(given: Section | pl.DataFrame, source: Counter | None, control: Control) -> list[Section]:
    """The sections about a result."""
    if not isinstance(given, pl.DataFrame):
        return [given]
    if (own := section_of(_counted(given, source, control), source)) is None:
        raise not_patterns(given)
    return [own, *ends_of(given, source)]


def write_page(page: str, path: Path) -> None:
    """Write a rendered page atomically."""
    with writing(path), replacing(path) as draft:
        draft.write_bytes(page.encode())


def is_reported_as_patterns(table: pl.DataFrame) -> bool:
    """Whether this kind of result has a whole page, so that `render` takes it. Any other gets a section."""
    return kind_of(table).name in _PAGES


def render(
    patterns: pl.DataFrame | None,
    source: Counter | None,
    judged: pl.DataFrame | None,
    sections: Sequence[Section],
    results: Sequence[pl.DataFrame],
    control: Control,
    **wording: str | None,
) -> str:
    """The page that `report` writes; with no `patterns`, one of `sections` alone.

    `results` are the tables that the sections are about. `wording` is its `title`, `description` and `unit`.
    """
    for name, text in wording.items():
        if not isinstance(text, str | None):
            raise InputError(f"{name} must be a string; got {text!r}.")
    kind = "tables" if patterns is None else pattern_kind(patterns).name
    others = [one for one in results if one is not patterns]
    is_of_table = source is not None and is_table(source)
    unit = cells.printable(wording.get("unit") or ("cases" if is_of_table else "transactions"))
    events = int(source.items["count"].sum()) if unit == "events" and source is not None else 0
    if source is not None and events > source.total:
        # The events of one customer at one time are one transaction, so the transactions are not events.
        unit = "timestamps"
    patterns = (
        pl.DataFrame(schema=ITEMSET_IDS | {"total": pl.Int64()})
        if patterns is None
        else _counted(patterns, source, control)
    )
    content = (
        _about_rules(patterns, source, judged, unit, control) if kind == "rules" else _about_itemsets(patterns, control)
    )
    # Only the page about rules has a place of its own for verdicts.
    if kind == "tables" and judged is not None and (verdicts := section_of(as_patterns(judged), source)):
        sections = [*sections, verdicts]
    log = Log.of(results, source) if kind == "tables" else None
    sections = [*(log.leading_sections() if log else []), *sections]
    title = _TITLES["log" if log else kind]
    if kind == "tables" and log is None and len(results) == 1 and kind_of(results[0]).is_pattern:
        title = kind_of(results[0]).name.capitalize()
    figures = Figures(content["patterns"], source, control)
    return _filled(
        f"{kind}.html",
        title=wording.get("title") or title,
        log=log,
        description=" ".join((wording.get("description") or "").split()),
        unit=unit,
        events=events if unit == "timestamps" else 0,
        noun=kind,
        is_table=is_of_table,
        source=source,
        notes=_notes(source),
        customers=_customers(source),
        sessions=_sessions(source),
        value=total_value(source, control),
        figures=figures,
        lookup=lookup_of([content["patterns"], *others], content.get("checks"), source, control),
        sections=[laid_out(section, figures) for section in in_order(sections)],
        **content,
    )


def _counted(patterns: pl.DataFrame, source: Counter | None, control: Control) -> pl.DataFrame:
    """`patterns` with their counts, if they have none and there is data."""
    kind = kind_of(patterns)
    if source is None or not kind.is_pattern:
        return patterns
    if kind.name in _PAGES:
        _check_related(checked_items(patterns.head(MOST_ROWS)), source, control)
        has_counts = set(_PAGES[kind.name]) <= set(patterns.columns)
    else:
        has_counts = patterns.width > kind.identity(patterns).width
    return patterns if has_counts else score(patterns, source)


def _check_related(patterns: pl.DataFrame, source: Counter, control: Control) -> None:
    kind, known = kind_of(patterns), with_groups_of(patterns, source, control).items
    items = kind.items(patterns)
    spelt = as_labelled_in(known, items["item"], items.get_column("code", default=None)).cast(pl.String)
    if len(spelt) and not spelt.is_in(known["item"].cast(pl.String).implode()).any():
        raise InputError(
            f"The data has none of the items of these {kind.name}, such as {str(items['item'][0])!r}. Give the data "
            "that they came from, read in the same way."
        )


def _about_rules(
    rules: pl.DataFrame, source: Counter | None, judged: pl.DataFrame | None, unit: str, control: Control
) -> dict[str, Any]:
    rules = best_first(prepared(rules, "report", control))
    listed = rules.head(MOST_ROWS)
    checks = checks_of(listed, judged, source, control)
    findings = findings_of(listed, checks, source, unit, control)
    summary, table = summary_of(listed, checks, source, control), rule_table(listed, checks, control)
    return {"patterns": rules, "checks": checks, "findings": findings, "summary": summary, "table": table}


def _about_itemsets(itemsets: pl.DataFrame, control: Control) -> dict[str, Any]:
    if not set(_PAGES["itemsets"]) <= set(itemsets.columns):
        raise InputError("These itemsets have no count and total. Pass transactions= to count them.")
    count, total = checked_counts(itemsets, _PAGES["itemsets"])
    itemsets = checked_items(itemsets).with_columns(count, total, support=_core.quotients(count, total, control))
    several = itemsets.filter(pl.col("itemset").list.len() > 1).head(_COMMONEST)
    return {"patterns": itemsets, "several": several.to_dicts(), "table": itemset_table(itemsets.head(MOST_ROWS))}


def _customers(source: Counter | None) -> int:
    """The number of known customers."""
    tx = in_memory(source)
    known = None if tx is None else tx.known_customers()
    return 0 if known is None else known.drop_nulls().n_unique()


def _sessions(source: Counter | None) -> int:
    tx = in_memory(source)
    return 0 if tx is None or tx.sessions is None else tx.sessions.drop_nulls().n_unique()


def _notes(source: Counter | None) -> list[str] | None:
    """The source's notes from reading, if any. Files are shown by name only, to keep their folders private."""
    notes = getattr(source, "notes", None)

    def bare(path: re.Match[str]) -> str:
        return f"{path[1]}{PureWindowsPath(path[2]).name}{path[1]}"

    return None if notes is None else [_QUOTED.sub(bare, note) if note.startswith("Read ") else note for note in notes]


def _filled(template: str, **context: Any) -> str:
    # Imported here, since every command of the command line reads this module's signatures.
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("basketry.views.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        counted=cells.counted,
        number=cells.number_text,
        percent=cells.percent_text,
        printable=cells.printable,
        thousands="{:,}".format,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    folder = resources.files("basketry.views.report") / "templates"
    style = (folder / "report.css").read_text("utf-8")
    script = "".join((folder / name).read_text("utf-8") for name in ("report.js", "lookup.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return templates.get_template(template).render(
        style=style, script=script, script_digest=digest, version=_core.__version__, **context
    )
