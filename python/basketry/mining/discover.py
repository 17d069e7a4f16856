"""Finding the rules that are statistically real, with no thresholds to guess."""

import math
from dataclasses import replace
from functools import partial
from typing import Unpack, get_args

import polars as pl

from basketry.control import Control, Limits, fraction, require_polars_threads, whole_number
from basketry.data import Baskets, Counter, Transactions, as_source
from basketry.data.subsets import split
from basketry.errors import InputError, LimitError, warn
from basketry.mining.constraints import Items, Selection
from basketry.mining.host import Mining, run_generator
from basketry.mining.known import Known, resolve_known, to_leave_out, unexpected
from basketry.mining.measuring import MeasureLike, Measures, resolve_measures, with_measures
from basketry.mining.results import complete, with_labels
from basketry.mining.thresholds import optional_size
from basketry.plugin import engine
from basketry.plugin.generators import RuleQuery
from basketry.plugin.measures import Measure
from basketry.plugin.registry import get_measure, get_miner, get_rule_generator

# With a holdout, this many candidates are tested for each rule that is wanted.
_CANDIDATES = 10
_EVIDENCE = ["p_value", "adjusted_p_value"]


def discover_rules(
    tx: Transactions | Baskets,
    *,
    top_k: int | None = 100,
    rank_by: MeasureLike = "leverage",
    alpha: float = 0.05,
    max_antecedent_size: int = 4,
    antecedent: Items | None = None,
    consequent: Items | None = None,
    exclude: Items = (),
    negative: bool = False,
    known: Known | None = None,
    holdout: float | None = None,
    seed: int = 0,
    measures: Measures = (),
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the best rules X → y that chance does not explain, however rare they are.

    A rule is accepted only if every item of X earns its place: Fisher's test must reject each
    generalisation of it, at a level corrected for all the rules that could have been found. The chance
    that even one accepted rule is false is then at most `alpha`.

    The result has the columns of `mine_rules`, then the ranking measure, `p_value`, `adjusted_p_value`,
    `unexpected` if `known` is given, and the other measures. The best rule comes first.

    Args:
        tx: The transactions, or a list of baskets.
        top_k: How many rules to return; None for all that are accepted.
        rank_by: The measure that says which are best. The search is pruned by `leverage`, `lift`,
            `confidence` and `fisher_p`; with any other it must find all accepted rules first.
        alpha: The accepted chance of any false rule.
        max_antecedent_size: The most items in X. Choose it before looking at results.
        antecedent: The items allowed in X. The name of a table's column stands for all its items.
        consequent: The items allowed as y, likewise. Rows where their column is null are left out.
        exclude: Items, or columns of a table, to remove from the data first.
        negative: Whether to look for rules X → not y too.
        known: Rules to leave out, with their mirror images: a frame, or (antecedent, consequent) pairs.
        holdout: The share of transactions to set aside. Rules are then sought in the rest, tested on this
            share with Holm's correction, and reported with its counts. It finds more when items are many.
        seed: Decides which transactions are held out.
        measures: Further measures to add.
        **limits: See `Limits`.

    >>> baskets = [["vodka", "caviar"]] * 20 + [["bread"]] * 980
    >>> discover_rules(baskets)["antecedent", "consequent", "lift"].rows()
    [(['caviar'], ['vodka'], 50.0), (['vodka'], ['caviar'], 50.0)]
    """
    require_polars_threads("discover_rules")
    ranking, wanted = get_measure(rank_by), resolve_measures(measures, "rules")
    top_k, alpha = optional_size("top_k", top_k), fraction("alpha", alpha, ends=False)
    share = None if holdout is None else fraction("holdout", holdout, ends=False)
    seed = whole_number("seed", seed, least=0)
    with Control(**limits) as control:
        whole = as_source(tx, control)
        if not isinstance(whole, Transactions):
            raise InputError(
                "discover_rules needs transactions in memory. Load the data, or a sample of it, with read(); or use "
                "mine_rules(..., measures=['productivity_p']) and correct those p-values on held-out data."
            )
        selection = Selection(whole, exclude, control, consequent=consequent)
        source = selection.source
        assert isinstance(source, Transactions)
        longest = whole_number("max_antecedent_size", max_antecedent_size)
        query = selection.sides(RuleQuery(1, max_antecedent_size=longest), antecedent, negative=negative)
        old = None if known is None else resolve_known(known, selection, control)
        search = partial(_search, query=query, ranking=ranking, alpha=alpha, known=old, control=control)
        try:
            if share is None:
                found = search(source, top_k, layered=True)
            else:
                rest, source = split(source, share, seed, control)
                candidates = search(rest, top_k and _CANDIDATES * top_k, layered=False)
                found = _confirm(candidates, source, alpha, control)[:top_k]
        except LimitError as error:
            raise LimitError(f"{error} {_remedies(top_k, ranking)}") from None
        if found.is_empty():
            warn(_why_none(source, alpha, has_holdout=share is not None, has_known=old is not None))

        evidence = found[_EVIDENCE].hstack([] if old is None else [unexpected(found, old, source)])
        rules = with_measures(_standard(found, source, control), [ranking], source, control).hstack(evidence)
        return with_measures(rules, [measure for measure in wanted if measure != ranking], source, control)


def _standard(found: pl.DataFrame, source: Counter, control: Control) -> pl.DataFrame:
    return complete(with_labels(found.drop(_EVIDENCE), source, control), source.total, control)


def _bounded(ranking: Measure) -> str | None:
    """The name under which the search can prune by `ranking`, if it can."""
    name = "fisher_p" if ranking.name == "fisher_log_p" else ranking.name
    return name if name in get_args(engine.Ranking) and ranking is get_measure(ranking.name) else None


def _search(
    source: Transactions,
    top_k: int | None,
    *,
    layered: bool,
    query: RuleQuery,
    ranking: Measure,
    alpha: float,
    known: pl.DataFrame | None,
    control: Control,
) -> pl.DataFrame:
    """The best rules that pass the test, as ids."""
    generator, bounded = get_rule_generator("discover"), _bounded(ranking)
    assert generator.options is not None
    options = generator.options(
        top_k=top_k if bounded else None,
        rank_by=bounded or "confidence",
        alpha=alpha,
        layered=layered,
        known=() if known is None else to_leave_out(known),
    )
    mine = Mining(get_miner("frequent"), None, source, control)
    found = run_generator(generator, source, replace(query, options=options), mine, control)
    if bounded:
        return found
    scored = with_measures(_standard(found, source, control), [ranking], source, control)
    if ranking.name not in scored.columns or not scored.schema[ranking.name].is_numeric():
        raise InputError(
            f"rank_by needs a measure that gives one number for each rule, which {ranking.name!r} does not."
        )
    value = scored[ranking.name].cast(pl.Float64).fill_nan(None)
    ties: list[pl.Expr | str] = [
        -pl.col("count"),
        pl.col("antecedent").list.len(),
        "antecedent",
        "consequent",
        pl.col("^negated$"),
    ]
    return found.sort(pl.lit(-value if ranking.direction == "higher" else value), *ties, nulls_last=True)[:top_k]


def _confirm(candidates: pl.DataFrame, held_out: Counter, alpha: float, control: Control) -> pl.DataFrame:
    """The candidates that Holm's method accepts on the held-out data, with its counts and p-values."""
    p, position = pl.col("p_value"), pl.int_range(pl.len())
    holm = (p.sort() * (pl.len() - position)).cum_max().clip(0, 1).gather(p.rank("ordinal") - 1)
    tested = candidates.with_columns(
        p_value=engine.against_generalisations(held_out, candidates, "log_p", control).exp()
    )
    accepted = tested.with_columns(adjusted_p_value=holm).filter(pl.col("adjusted_p_value") <= alpha)
    return accepted.with_columns(engine.count_rules(held_out, accepted, control))


def _remedies(top_k: int | None, ranking: Measure) -> str:
    first = (
        "Rank by leverage, lift, confidence or fisher_p, which prune the search, and add this measure with measures="
        if not _bounded(ranking)
        else "Set top_k"
        if top_k is None
        else "Lower top_k"
    )
    return f"{first}; or lower max_antecedent_size, or name the consequent= of interest."


def _why_none(source: Counter, alpha: float, *, has_holdout: bool, has_known: bool) -> str:
    total, items = source.total, source.items.height
    # The strongest evidence that any data of this size could give: half the transactions hold both sides.
    least_log_p = math.lgamma(total // 2 + 1) + math.lgamma(total - total // 2 + 1) - math.lgamma(total + 1)
    if least_log_p > math.log(alpha / (1 if has_holdout else max(items * (items - 1), 1))):
        subject = f"{'held-out ' if has_holdout else ''}{'transaction is' if total == 1 else 'transactions are'}"
        reason = f"{total:,} {subject} too few for any rule to be significant"
    else:
        reason = f"none is significant at alpha={alpha:g} after correcting for the search"
        reason += ", apart from any that known= left out" if has_known else ""
        reason += "" if has_holdout else " (holdout=0.5, or a narrower consequent=, has more power when items are many)"
    return f"No rule was discovered: {reason}. mine_rules lists the frequent rules without testing them."
