"""Putting the report together and writing it.

Labels reach the page in three ways, and each escapes them: the template, the JSON of the table (which the script
only ever sets as text), and the SVG of a plot. The page's policy forbids every request and any script but its own.
"""

import base64
import hashlib
import os
import re
from importlib import resources
from pathlib import Path
from typing import Any, Unpack

import jinja2
import polars as pl

from basketry import _core
from basketry.analysis import prose
from basketry.control import Control, Limits
from basketry.data import Baskets, Counter, as_source
from basketry.errors import InputError
from basketry.files.storage.atomic import replacing, writing
from basketry.mining.given import checked_rules
from basketry.mining.located import TABLE_COLUMNS
from basketry.mining.score import score
from basketry.views.report.checks import checks_of
from basketry.views.report.figures import Figures
from basketry.views.report.findings import findings_of
from basketry.views.report.table import table_of
from basketry.views.rules import counted, limits_left, prepared

MOST_RULES = 20_000
_FOLDER = re.compile(r"""(?<=^Read ['"]).*[/\\](?=[^/\\]*['"] as )""")


def report(
    rules: pl.DataFrame,
    path: str | os.PathLike[str],
    *,
    transactions: Counter | Baskets | None = None,
    simpson: pl.DataFrame | None = None,
    title: str | None = None,
    **limits: Unpack[Limits],
) -> Path:
    """Write rules as one HTML file that works offline, and return its path.

    The page has the best rules as sentences, warnings about those that are not supported within strata, plots
    (with the extra `plot`), and a table of the first 20,000 rules to sort and search. It holds counts, and no
    transaction. It appears whole or not at all, and the same input gives the same bytes.

    Args:
        rules: The rules, best first. With `transactions`, their item columns are enough.
        path: Where to write; it ends in `.html`.
        transactions: The data of the rules. The page then says what was read and dropped, and draws the strata.
        simpson: What `simpson` returned for these rules. By default they are checked within each attribute
            of `transactions` that has few values; an empty frame turns that off.
        title: The heading of the page.
        **limits: See `Limits`.
    """
    target = _checked_path(path)
    if not isinstance(title, str | None):
        raise InputError(f"title must be text; got {title!r}.")
    with Control(**limits) as control:
        source = None if transactions is None else as_source(transactions, control)
        if source is not None and not set(TABLE_COLUMNS) <= set(checked_rules(rules, "report").columns):
            rules = score(rules, transactions=source, **limits_left(control))
        rules = prepared(rules, "report", control)
        listed = rules.head(MOST_RULES)
        checks = checks_of(listed, simpson, source, control)
        page = _render(
            title=title or "Association rules",
            rules=rules,
            source=source,
            notes=_notes(source),
            checks=checks,
            findings=findings_of(listed, checks, source, control),
            figures=Figures(rules, source, control),
            table=table_of(listed, checks),
        )
    with writing(target), replacing(target) as draft:
        draft.write_bytes(page.encode())
    return target


def _checked_path(path: object) -> Path:
    # Insisting on the extension keeps a slip of the hand from replacing the data.
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The path of a report must end in .html; got {str(path)!r}.")
    return Path(path).expanduser()


def _notes(source: Counter | None) -> list[str] | None:
    """What happened on the way in, if the source says. A file goes by its name: its folder is no reader's business."""
    notes = getattr(source, "notes", None)
    return None if notes is None else [_FOLDER.sub("", note) for note in notes]


def _render(**context: Any) -> str:
    templates = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(
        counted=counted,
        number=prose.number_text,
        percent=prose.percent_text,
        printable=prose.printable,
        thousands="{:,}".format,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template, style, script = (
        resources.files(__package__).joinpath(f"report.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return templates.from_string(template).render(
        style=style, script=script, script_digest=digest, version=_core.__version__, **context
    )
