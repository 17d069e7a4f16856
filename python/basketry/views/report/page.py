"""Putting the report together and writing it.

Labels reach the page in three ways, and each escapes them: the template, the JSON of the table (which the script
only ever sets as text), and the SVG of a plot. The page's policy forbids every request and any script but its own.
"""

import base64
import hashlib
import os
import re
from importlib import resources
from pathlib import Path, PureWindowsPath
from typing import Any, Unpack

import polars as pl

from basketry import _core
from basketry.analysis import prose
from basketry.analysis.recommend import items_in
from basketry.control import Control, Limits
from basketry.data import Baskets, Counter, as_source
from basketry.errors import InputError
from basketry.io.store import as_path
from basketry.io.store.atomic import replacing, writing
from basketry.mining.given import as_patterns, checked_counts, checked_items
from basketry.mining.located import TABLE_COLUMNS
from basketry.mining.results import kind_of
from basketry.mining.score import score
from basketry.views.report.checks import checks_of
from basketry.views.report.figures import Figures
from basketry.views.report.findings import findings_of
from basketry.views.report.table import itemset_table, rule_table
from basketry.views.rules import identity, limits_left, prepared

MOST_ROWS = 20_000
_COUNTS = {"rules": TABLE_COLUMNS, "itemsets": ("count", "total")}
_COMMONEST = 10
_QUOTED = re.compile(r"""(['"])(.*?)\1""")


def report(
    patterns: pl.DataFrame,
    path: str | os.PathLike[str],
    *,
    transactions: Counter | Baskets | None = None,
    simpson: pl.DataFrame | None = None,
    title: str | None = None,
    description: str | None = None,
    unit: str | None = None,
    **limits: Unpack[Limits],
) -> Path:
    """Write rules as one HTML file that works offline, and return its path.

    The page has the best rules as sentences, warnings about those that are not supported within strata, plots
    (with the extra `plot`), and a table of the first 20,000 rules to sort and search. Itemsets get a shorter
    page. It appears whole or not at all, and the same input gives the same bytes.

    Args:
        patterns: The rules, best first, or itemsets. With `transactions`, their item columns are enough.
        path: Where to write; it ends in `.html`.
        transactions: The data of the rules. The page then says what was read and dropped, and draws the strata.
        simpson: What `simpson` returned for these rules. By default they are checked within each attribute
            of `transactions` that has few values; an empty frame turns that off.
        title: The heading of the report.
        description: A paragraph below it, such as where the data is from.
        unit: What the report calls the transactions, in the plural, such as `receipts` or `patients`.
        **limits: See `Limits`.
    """
    patterns, target = as_patterns(patterns), as_path(path)
    # Insisting on the extension keeps a slip of the hand from replacing the data.
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The path of a report must end in .html; got {str(path)!r}.")
    with Control(**limits) as control:
        source = None if transactions is None else as_source(transactions, control)
        page = render(patterns, source, simpson, control, title=title, description=description, unit=unit)
    with writing(target), replacing(target) as draft:
        draft.write_bytes(page.encode())
    return target


def render(
    patterns: pl.DataFrame, source: Counter | None, judged: pl.DataFrame | None, control: Control, **wording: str | None
) -> str:
    """The page that `report` writes. `wording` is its `title`, `description` and `unit`."""
    for name, text in wording.items():
        if not isinstance(text, str | None):
            raise InputError(f"{name} must be text; got {text!r}.")
    kind = kind_of(patterns)
    if source is not None:
        _check_related(checked_items(patterns.head(MOST_ROWS)), source)
        if not set(_COUNTS[kind]) <= set(patterns.columns):
            patterns = score(patterns, transactions=source, **limits_left(control))
    is_table = source is not None and "column" in source.items.columns
    unit = prose.printable(wording.get("unit") or ("cases" if is_table else "transactions"))
    if kind == "rules":
        content = _about_rules(patterns, source, judged, unit, control)
    else:
        content = _about_itemsets(patterns, control)
    return _filled(
        f"{kind}.html",
        title=wording.get("title") or ("Association rules" if kind == "rules" else "Frequent itemsets"),
        description=" ".join((wording.get("description") or "").split()),
        unit=unit,
        noun=kind,
        is_table=is_table,
        source=source,
        notes=_notes(source),
        figures=Figures(content["patterns"], source, control),
        **content,
    )


def _check_related(patterns: pl.DataFrame, source: Counter) -> None:
    items = items_in(patterns).cast(pl.String)
    if len(items) and not items.is_in(source.items["item"].cast(pl.String).implode()).any():
        raise InputError(
            f"The data has none of the items of these {kind_of(patterns)}, such as {items[0]!r}. Give the data that "
            "they came from, read in the same way."
        )


def _about_rules(
    rules: pl.DataFrame, source: Counter | None, judged: pl.DataFrame | None, unit: str, control: Control
) -> dict[str, Any]:
    rules = prepared(rules, "report", control)
    listed = rules.head(MOST_ROWS)
    if "attribute" in listed.columns and listed.select(identity()).is_duplicated().any():
        raise InputError(
            "This has a row for each rule and group, as simpson and stratify give. Report the rules themselves, and "
            "pass their verdicts as simpson=."
        )
    checks = checks_of(listed, judged, source, control)
    findings = findings_of(listed, checks, source, unit, control)
    return {"patterns": rules, "checks": checks, "findings": findings, "table": rule_table(listed, checks)}


def _about_itemsets(itemsets: pl.DataFrame, control: Control) -> dict[str, Any]:
    if not set(_COUNTS["itemsets"]) <= set(itemsets.columns):
        raise InputError("These itemsets have no count and total. Pass transactions= to count them.")
    count, total = checked_counts(itemsets, _COUNTS["itemsets"])
    itemsets = checked_items(itemsets).with_columns(count, total, support=_core.quotients(count, total, control))
    several = itemsets.filter(pl.col("itemset").list.len() > 1).head(_COMMONEST)
    return {"patterns": itemsets, "several": several.to_dicts(), "table": itemset_table(itemsets.head(MOST_ROWS))}


def _notes(source: Counter | None) -> list[str] | None:
    """What happened on the way in, if the source says. A file goes by its name: its folder is no reader's business."""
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
        counted=prose.counted,
        number=prose.number_text,
        percent=prose.percent_text,
        printable=prose.printable,
        thousands="{:,}".format,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    folder = resources.files("basketry.views.report") / "templates"
    style, script = ((folder / name).read_text("utf-8") for name in ("report.css", "report.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return templates.get_template(template).render(
        style=style, script=script, script_digest=digest, version=_core.__version__, **context
    )
