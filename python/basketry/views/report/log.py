"""What the report of an event log leads with: the main paths, and where they end. Results that lack them get them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from basketry.data import Counter, Transactions, in_memory
from basketry.data.histories import is_log, noun_of
from basketry.errors import BasketryWarning
from basketry.mining.sequences.next_steps import next_steps
from basketry.mining.sequences.patterns import mine_sequences
from basketry.plugin.component import singular
from basketry.plugin.engine import counted_in
from basketry.plugin.schema import SIDES
from basketry.plugin.sections import Column, Section
from basketry.results.cells import cell_text
from basketry.results.kinds import kind_of
from basketry.results.sections import section_of

MAIN_PATHS: dict[str, Any] = {"consecutive": True, "merge_repeats": True, "closed": True, "min_size": 3, "top_k": 50}
"""The arguments of `mine_sequences` that give them."""
_ENDS, _LIKELIEST = 10, 2
_COMMONEST = 12
_SHARE = Column(format="percent")
_PEOPLE = ("customers", "patients", "students", "users", "visitors")


@dataclass(frozen=True)
class Log:
    """The data of a report, if it is an event log and some of the results are about its order."""

    tx: Transactions
    results: Sequence[pl.DataFrame]

    @classmethod
    def of(cls, results: Sequence[pl.DataFrame], source: Counter | None) -> Self | None:
        """The log, if there is one."""
        tx, is_about_order = in_memory(source), any(kind_of(one).is_ordered for one in results)
        return cls(tx, results) if tx is not None and is_about_order and is_log(tx) else None

    @property
    def totals(self) -> dict[str, int]:
        """What there is, by its name in the plural."""
        tx = self.tx
        totals = {"events": int(tx.items["count"].sum())}
        if tx.sessions is not None:
            totals[noun_of(tx)] = tx.sessions.drop_nulls().n_unique()
        if tx.customer is not None:
            noun, known = noun_of(replace(tx, cut=None)), tx.attributes[tx.customer].drop_nulls().n_unique()
            totals.setdefault(noun, known)
        return totals | {"different events": tx.items.height}

    @property
    def lead(self) -> str:
        """What the page follows, and over what time."""
        tx, cut = self.tx, self.tx.cut or {}
        text = f"This report follows the events of each {singular(noun_of(tx))} in order"
        if (times := tx.times) is not None and times.dtype in (pl.Date, pl.Datetime) and times.count():
            first, last = times.dt.date().min(), times.dt.date().max()
            text += f", on {first!s}" if first == last else f", from {first!s} to {last!s}"
        if "window" in cut:
            return f"{text}. The log is cut into windows of {cut['window']}, and nothing is followed across a cut."
        return f"{text}. A pause of over {cut['session_gap']} starts a new session." if cut else f"{text}."

    def events_chart(self, width: int) -> Any:
        """The commonest events."""
        from basketry.views.plot import bars, look

        items = self.tx.items.sort("count", descending=True, maintain_order=True)
        rows = [
            bars.Bar(str(item), count, f"{count:,}") for item, count in items["item", "count"].head(_COMMONEST).rows()
        ]
        note = look.share_of(len(rows), items.height, "kinds", "The {} commonest")
        return bars.bars(rows, "How often each event happens", [note], width)

    def leading_sections(self) -> list[Section]:
        """Those that the sections of the results lack."""
        sections = []
        with warnings.catch_warnings(action="ignore", category=BasketryWarning):
            if not any("consecutive" in one.columns for one in self.results):
                paths = mine_sequences(self.tx, **MAIN_PATHS)
                sections += [section_of(paths, self.tx)] if (paths["sequence"].list.len() > 1).any() else []
            if not any(map(_has_all_steps, self.results)):
                sections += ends_of(next_steps(self.tx, merge_repeats=True), self.tx)
        return [section for section in sections if section is not None]


def _has_all_steps(steps: pl.DataFrame) -> bool:
    """Whether a result is next steps from the start to the end, with none filtered out."""
    if kind_of(steps).name != "next steps" or "count" not in steps.columns:
        return False
    sources = steps.group_by("antecedent").agg(pl.sum("share"))
    dead_ends = steps.join(sources, left_on="consequent", right_on="antecedent", how="anti")
    return 0 in sources["antecedent"].list.len() and (sources["share"] > 1 - 1e-9).all() and dead_ends.is_empty()


def ends_of(steps: pl.DataFrame, source: Counter | None) -> list[Section]:
    """The section on where the sequences end, if a result has all that it takes."""
    unit = counted_in(steps, source)
    # A window ends by the clock, whatever is going on.
    if unit == "windows" or not _has_all_steps(steps):
        return []
    from_start, to_end = (steps.filter(pl.col(side).list.len() == 0) for side in SIDES)
    total = round(from_start["count"][0] / from_start["share"][0])
    ends = to_end.sort("count", descending=True, maintain_order=True).select(
        pl.col("antecedent").list.first().alias("item"), "count", of_all=pl.col("count") / total, share="share"
    )
    text = (
        f"Each row counts the {unit} whose last event in the data is this one. “Last when it happens” is out of all "
        f"the times that it happened{', with repeats in a row as one' * ('merge_repeats' in steps.columns)}."
    )
    if unit in _PEOPLE:
        text += " That includes those who were still active when the data ends."
    if ends["count"].sum() > total:
        text += " Events that share the last time all count."
    if ends.height > _ENDS:
        text += f" These are the {_ENDS} commonest of {ends.height:,}."
    item, count, of_all, _ = ends.row(0)
    summary = (
        f"The commonest last event is “{item}”, in {count:,} of the {total:,} {unit} ({cell_text(of_all, _SHARE)})."
    )
    if ends.height > _LIKELIEST:
        # A common event is often the last just by being common.
        likeliest = (
            ends.head(_ENDS).sort("share", descending=True, maintain_order=True)["item", "share"].head(_LIKELIEST)
        )
        named = " and ".join(f"“{item}” ({cell_text(share, _SHARE)})" for item, share in likeliest.rows())
        summary += f" Of those listed, the likeliest to be last when they happen are {named}."
    columns = {
        "item": Column("Last event", "id"),
        "count": Column(unit.title()),
        "of_all": Column("Share", "percent"),
        "share": Column("Last when it happens", "percent"),
    }
    title = f"Where {unit} {'leave' if unit in _PEOPLE else 'end'}"
    return [Section(title, text, ends.head(_ENDS), columns=columns, summary=summary, priority=4)]
