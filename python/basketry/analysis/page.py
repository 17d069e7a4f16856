"""An explanation as a page, and that page as text for a terminal or HTML for a notebook."""

import html
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
from rich.cells import cell_len

from basketry.analysis.prose import Row
from basketry.plugin.sections import Column
from basketry.results.cells import cell_text, p_text, percent_text, printable, set_text
from basketry.results.kinds import get_kind

_WIDTH = 80
_LONGEST_HEADING = 22
_GENERALISATIONS_SHOWN = 8


@dataclass(frozen=True)
class Grid:
    """A table of printable strings. Its first row is the header, and its first column names the rows."""

    rows: list[list[str]]
    note: str = ""


@dataclass(frozen=True)
class Page:
    """The content of an explanation, independent of the output format."""

    title: str
    lead: str
    grids: list[Grid]


def counts(rule: Row, table: Mapping[str, int], left_out: int) -> Grid:
    """The 2×2 table of a rule, with its margins."""
    x, y = (
        text if len(text := set_text(rule[side])) <= _LONGEST_HEADING else f"the {side}"
        for side in ("antecedent", "consequent")
    )
    outcomes = [f"with {y}", "without"] if not rule.get("negated") else [f"without {y}", "with"]
    f11, f10, f01, f00 = table.values()
    rows = {f"with {x}": (f11, f10), "without": (f01, f00), "all": (f11 + f01, f10 + f00)}
    body = [[name, f"{hits:,}", f"{misses:,}", f"{hits + misses:,}"] for name, (hits, misses) in rows.items()]
    note = f"Rows left out because the consequent's column has no value there: {left_out:,}." if left_out else ""
    return Grid([["transactions", *outcomes, "all"], *body], note)


def measures(values: Row, level: float) -> Grid:
    """A row for each measure, with its interval beside it."""
    rows, shown = [["measure", "value", f"{100 * level:g}% interval"]], {"productivity_log_p"}
    for name, value in values.items():
        ends = [end for end in (f"{name}_interval_low", f"{name}_interval_high") if end in values]
        if name not in shown:
            rows.append([printable(name), _value(name, value), " to ".join(_value(end, values[end]) for end in ends)])
        shown.update(ends)
    return Grid(rows)


def _value(name: str, value: object) -> str:
    # Among the other measures, a share is a plain number too.
    column = get_kind("rules").column(name)
    return cell_text(value, column if column.format == "p" else Column())


def rivals(rule: Row, generalisations: pl.DataFrame) -> Grid:
    """The generalisations that are hardest to beat."""
    rows = [["against the shorter antecedent", "confidence", "p"]]
    for test in generalisations.head(_GENERALISATIONS_SHOWN).iter_rows(named=True):
        rows.append([set_text(test["antecedent"]), percent_text(test["confidence"], 1), p_text(test["p_value"])])
    note = f"A small p means that the rule, at {percent_text(rule['confidence'], 1)}, is the more confident of the two."
    size = len(rule["antecedent"])
    if generalisations.height < 2**size - 1:
        note += f" Of 2^{size} − 1, the empty one and those missing one item are listed; productivity_p covers all."
    if generalisations.height > _GENERALISATIONS_SHOWN:
        note += f" These are the {_GENERALISATIONS_SHOWN} largest p-values of {generalisations.height:,}."
    return Grid(rows, note)


def as_text(page: Page) -> str:
    """Plain text, with columns that line up in a terminal."""
    blocks = [page.title, _wrapped(page.lead)]
    for grid in page.grids:
        widths = [max(map(cell_len, column)) for column in zip(*grid.rows, strict=True)]
        header, *body = (_line(row, widths) for row in grid.rows)
        rule = "  ".join("─" * width for width in widths)
        blocks.append("\n".join([header, rule, *body, _wrapped(grid.note)]).rstrip())
    return "\n\n".join(blocks)


def _line(row: list[str], widths: list[int]) -> str:
    gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
    return "  ".join([row[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))]).rstrip()


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False)


def as_html(page: Page) -> str:
    """A fragment that takes its colours from the page around it."""
    parts = [f"<p><strong>{html.escape(page.title)}</strong></p>", f"<p>{html.escape(page.lead)}</p>"]
    for grid in page.grids:
        header, *body = grid.rows
        rows = "".join(_html_row(row, "td") for row in body)
        parts.append(
            f'<table style="margin:1em 0"><thead>{_html_row(header, "th")}</thead><tbody>{rows}</tbody></table>'
        )
        if grid.note:
            parts.append(f"<p><small>{html.escape(grid.note)}</small></p>")
    # The classes keep a notebook from reading the text between two dollar signs as mathematics.
    return f'<div class="basketry tex2jax_ignore mathjax_ignore" style="max-width:46em">{"".join(parts)}</div>'


def _html_row(row: list[str], tag: str) -> str:
    cells = (
        f'<{tag} style="text-align:{"right" if place else "left"};padding:0.2em 0.7em">{html.escape(cell)}</{tag}>'
        for place, cell in enumerate(row)
    )
    return f"<tr>{''.join(cells)}</tr>"
