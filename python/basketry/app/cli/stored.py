"""The commands that work on stored results."""

from dataclasses import replace
from typing import cast

import polars as pl

from basketry.analysis.recommend import recommend
from basketry.analysis.simpson import simpson
from basketry.app.cli.flags import Command
from basketry.app.cli.messages import say
from basketry.app.cli.mining import DATA_PANELS, MEMORY_PANELS, arguments_beside_data, asked_for, flags_beside_data
from basketry.app.cli.streams import FILE, OUTPUT, STORED, check_output, deliver, stored_frame, transactions
from basketry.app.parameters import Parameter, parameters_of, summary_of
from basketry.app.refining import refine
from basketry.app.selecting import select
from basketry.app.steps import REFINEMENTS, WORDING, Settings, as_measures, keeping, limits_in, refinement_in
from basketry.control import Control
from basketry.data import Transactions
from basketry.errors import InputError
from basketry.io.store import load
from basketry.mining.results import kind_of
from basketry.mining.score import score
from basketry.views.report import report

VERDICTS = ("attribute", "verdict", "explained", "significant", "adjusted_odds_ratio", "odds_ratio")
_SELECTING = parameters_of(select)


def _show(settings: Settings) -> None:
    """Look at stored rules or itemsets, select among them, or convert them to another format.

    For example: basketry show rules.sqlite --consequent beer --min lift=2
    """
    check_output(settings)
    frame = stored_frame(settings)
    frame = select(frame, **{name: settings[name] for name in _SELECTING if name in settings})
    if "measures" in settings:
        measures = as_measures(settings["measures"], kind_of(frame))
        for measure in (one for one in measures if one.needs_data or one.of == "itemsets"):
            raise InputError(f"The measure {measure.name!r} needs the data. Add it when mining, with measures=.")
        frame = score(frame, measures)
    wanted = [*asked_for(settings), *(VERDICTS if "verdict" in frame.columns else ())]
    deliver(refine(frame, Control(), **refinement_in(settings)), _noun(frame), settings, wanted=wanted)


def _noun(frame: pl.DataFrame) -> str:
    if {"attribute", "rank"} & set(frame.columns) or not {"itemset", "antecedent"} & set(frame.columns):
        return "rows"
    return "itemsets" if "itemset" in frame.columns else "rules"


def _recommend(settings: Settings) -> None:
    check_output(settings)
    rules, tx = stored_frame(settings), cast(Transactions, transactions(settings))
    offers = recommend(rules, tx, **arguments_beside_data(recommend, settings, tx))
    deliver(offers, "recommendations", settings, wanted=["rank", "score", "antecedent"])


def _simpson(settings: Settings) -> None:
    check_output(settings)
    rules, tx = stored_frame(settings), transactions(keeping(settings, settings.get("by", [])))
    verdicts = simpson(rules, tx, **arguments_beside_data(simpson, settings, tx))
    deliver(verdicts, "verdicts", settings, wanted=VERDICTS)


def _report(settings: Settings) -> None:
    """Write stored rules or itemsets as one HTML page that works offline, to hand to a colleague.

    Given their data too, the page says what was read, and warns of rules that do not hold within its attributes.
    """
    settings = {"output": _PAGE.default, **settings}
    check_output(settings, is_table=False)
    if "by" in settings and "file" not in settings:
        raise InputError("by= needs the data. Name its file after that of the rules.")
    rules = stored_frame(settings)
    tx = transactions(keeping(settings, settings.get("by", []))) if "file" in settings else None
    verdicts = load(settings["simpson"]) if "simpson" in settings else None
    if tx is not None and "by" in settings:
        verdicts = simpson(rules, tx, settings["by"], **limits_in(settings))
    wording = {name: settings[name] for name in WORDING if name in settings}
    page = report(rules, settings["output"], transactions=tx, simpson=verdicts, **wording, **limits_in(settings))
    say(f"Wrote {page}.")


_PAGE = Parameter("output", (str,), "report.html", "The page to write.")
_REPORTING = {
    **WORDING,
    "by": parameters_of(simpson)["by"],
    "simpson": Parameter("simpson", (str,), None, "Stored verdicts on these rules, in place of `--by`."),
    "output": _PAGE,
}
_MEASURES = replace(parameters_of(score)["measures"], help="Measures to add, of those that need only a rule's counts.")
COMMANDS = [
    Command("show", _show, (STORED,), {"Options": _SELECTING | {"measures": _MEASURES} | REFINEMENTS | OUTPUT}),
    Command(
        "simpson",
        _simpson,
        (STORED, FILE),
        {"Options": flags_beside_data(simpson) | OUTPUT, **DATA_PANELS},
        "Check stored rules for Simpson's paradox: do they hold within each value of an attribute?",
    ),
    Command(
        "recommend",
        _recommend,
        (STORED, FILE),
        {"Options": flags_beside_data(recommend) | OUTPUT, **MEMORY_PANELS},
        summary_of(recommend),
    ),
    Command("report", _report, (STORED, replace(FILE, default=None)), {"Options": _REPORTING, **DATA_PANELS}),
]
