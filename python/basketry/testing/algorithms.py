"""Checking miners and rule generators.

The host trusts their declarations and counts, since checking would cost as much as mining. Here each one is run without
constraints and then with each constraint, and everything is verified.
"""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.data.histories import Histories
from basketry.errors import BasketryError, PluginError
from basketry.plugin.component import Algorithm
from basketry.plugin.generators import RuleGenerator, RuleQuery
from basketry.plugin.host import Mining, run_generator, run_miner
from basketry.plugin.miners import ItemsetQuery, Miner, Query, SequenceQuery, UtilityQuery
from basketry.plugin.registry import get_miner, get_rule_generator
from basketry.testing.samples import Ids, Sample, samples

# An antecedent, a consequent, and whether it is negated.
_Rule = tuple[Ids, Ids, bool]
# An itemset, or a sequence of them.
_Pattern = tuple[Any, ...]
_QUERIES: dict[str, type[Query]] = {"itemsets": ItemsetQuery, "sequences": SequenceQuery, "utilities": UtilityQuery}
_LONGEST_SEQUENCE = 3


def check_miner(
    miner: str | Miner,
    *,
    of: str = "itemsets",
    options: Mapping[str, object] | None = None,
    expected: Callable[[Sample, int], Iterable[Iterable[Any]]] | None = None,
    seed: int = 0,
) -> None:
    """Raise `PluginError` unless a miner follows its contract.

    Its result must be well formed, correctly counted and the same on any number of threads. It must work with only the
    data that it `needs`, be `ordered` if it says so, and use constraints and hints only to filter.

    Args:
        miner: The miner, or its name.
        of: Whether a name is that of a miner of `itemsets`, `sequences` or `utilities`.
        options: Options specific to the miner.
        expected: A reference implementation that returns the expected patterns, given a `Sample` and the minimum count.
            Only sequences of up to three items are asked for and compared.
        seed: The random seed for the data and the constraints.
    """
    chosen, chance = miner if isinstance(miner, Miner) else get_miner(miner, of), random.Random(seed)
    own = chosen.validated_options(options)
    for sample, min_count in _cases(chance):
        plain = _QUERIES[chosen.of](min_count, options=own)
        if isinstance(plain, SequenceQuery):
            plain = replace(plain, min_count=min(min_count, 1 + len(sample.histories) // 3), max_size=_LONGEST_SEQUENCE)
        with _showing(sample, plain):
            everything = _patterns(chosen, sample, plain)
            _check_repeatable(chosen, everything, _patterns(chosen, sample, plain, threads=3))
            if expected is not None:
                defined = (_as_pattern(one) for one in expected(sample, plain.min_count))
                _check_equal(chosen, everything, [one for one in defined if _admits(plain, one, sample)])
        for query in _miner_queries(plain, chosen, sample, chance):
            with _showing(sample, query):
                found = [one for one in _patterns(chosen, sample, query) if _is_hinted(one, query)]
                wanted = [one for one in everything if _is_hinted(one, query) and _admits(query, one, sample)]
                _check_equal(chosen, found, wanted[: query.top_k])


def check_rule_generator(
    generator: str | RuleGenerator,
    *,
    options: Mapping[str, object] | None = None,
    expected: Callable[[Sample, int], Iterable[tuple[Iterable[int], Iterable[int]]]] | None = None,
    seed: int = 0,
) -> None:
    """Raise `PluginError` unless a rule generator follows its contract.

    Its result must be well formed, correctly counted and the same on any number of threads. It must work with only the
    data that it `needs`. Under a constraint, it must return no rule that breaks it and lose none that meets it.

    Args:
        generator: The generator, or its name.
        options: Options specific to the generator.
        expected: A reference implementation that returns each (antecedent, consequent) expected at any confidence,
            given a `Sample` and the minimum count.
        seed: The random seed for the data and the constraints.
    """
    chosen, chance = get_rule_generator(generator), random.Random(seed)
    own = chosen.validated_options(options)
    for sample, min_count in _cases(chance):
        for negatable in [None, sample.items] if "negatable" in chosen.applies else [None]:
            plain = RuleQuery(min_count, negatable=negatable, options=own)
            is_defined = expected is not None and negatable is None
            with _showing(sample, plain):
                everything = _rules(chosen, sample, plain)
                _check_repeatable(chosen, everything, _rules(chosen, sample, plain, threads=3))
                if expected is not None and is_defined:
                    pairs = expected(sample, min_count)
                    _check_equal(chosen, everything, [(tuple(sorted(x)), tuple(sorted(y)), False) for x, y in pairs])
            for query in _rule_queries(plain, sample, chance):
                with _showing(sample, query):
                    found = _rules(chosen, sample, query)
                    wanted = [rule for rule in everything if _admits_rule(query, rule, sample)]
                    # A narrower search may accept more rules, for example if it corrects for the number of tests.
                    _check_equal(chosen, found, wanted if is_defined else wanted + found)


def _cases(chance: random.Random) -> Iterator[tuple[Sample, int]]:
    for sample in samples(chance):
        # A count that some itemset has exactly, and in the smallest samples one that none reaches.
        exact = sample.count(chance.choice(sample.itemsets(1)))
        for min_count in sorted({1, exact, 2 if sample.total < 4 else 1}):
            yield sample, min_count


def _some(sample: Sample, most: int, chance: random.Random) -> Ids:
    return tuple(sorted(chance.sample(sample.items, chance.randint(1, min(most, len(sample.items))))))


def _miner_queries(plain: Query, miner: Miner, sample: Sample, chance: random.Random) -> list[Query]:
    least = chance.randint(1, 3)
    limits: dict[str, Any] = {"min_size": least, "max_size": chance.randint(least, 3), "top_k": chance.randint(1, 6)}
    limits["contains"] = _some(sample, 2, chance)
    own: dict[str, Any] = {"within": _some(sample, 5, chance), "any_of": _some(sample, 2, chance)}
    if isinstance(plain, SequenceQuery):
        own = {name: 1 for name in ("max_gap", "within") if name in miner.applies}
    elif isinstance(plain, UtilityQuery):
        own = {"min_value": sample.value(chance.choice(sample.itemsets(1)))}
    return [*(replace(plain, **{name: value}) for name, value in (limits | own).items()), replace(plain, **limits)]


def _rule_queries(plain: RuleQuery, sample: Sample, chance: random.Random) -> list[RuleQuery]:
    left, right = chance.choice(sample.rules(1) or [((), ())])
    limits: dict[str, Any] = {
        "min_confidence": sample.count(left, right) / sample.count(left),
        "max_antecedent_size": chance.randint(1, 2),
        "max_consequent_size": chance.randint(1, 2),
        "antecedent": _some(sample, 5, chance),
        "consequent": _some(sample, 5, chance),
        "contains": _some(sample, 2, chance),
    }
    queries = [*(replace(plain, **{name: value}) for name, value in limits.items()), replace(plain, **limits)]
    # As the host does, allow the negation only of an item that is allowed on the right.
    return [replace(one, negatable=one.consequent) if one.negatable and one.consequent else one for one in queries]


def _as_pattern(items: Iterable[Any]) -> _Pattern:
    listed = list(items)
    return tuple(sorted(listed)) if isinstance(listed[0], int) else tuple(map(_as_pattern, listed))


def _is_hinted(ids: _Pattern, query: Query) -> bool:
    if not isinstance(query, ItemsetQuery):
        return True
    return set(ids) <= set(query.within or ids) and not set(ids).isdisjoint(query.any_of or ids)


def _figures(query: Query, pattern: _Pattern, sample: Sample) -> dict[str, int]:
    """What a miner must say of a pattern."""
    if isinstance(query, SequenceQuery):
        return {"count": sample.count_sequence(pattern, query.max_gap, query.within)}
    return {"count": sample.count(pattern)} | (
        {"value": sample.value(pattern)} if isinstance(query, UtilityQuery) else {}
    )


def _admits(query: Query, pattern: _Pattern, sample: Sample) -> bool:
    ids = [id for element in pattern for id in element] if isinstance(query, SequenceQuery) else pattern
    figures = _figures(query, pattern, sample)
    if isinstance(query, UtilityQuery) and figures["value"] < (query.min_value or 0):
        return False
    is_sized = query.min_size <= len(ids) <= (query.max_size or len(ids))
    return is_sized and set(query.contains) <= set(ids) and figures["count"] >= query.min_count


def _admits_rule(query: RuleQuery, rule: _Rule, sample: Sample) -> bool:
    (left, right, _), (count, x, _) = rule, _table(rule, sample)
    return (
        count >= query.min_count
        and count / x >= query.min_confidence
        and len(left) <= (query.max_antecedent_size or len(left))
        and len(right) <= (query.max_consequent_size or len(right))
        and set(left) <= set(query.antecedent or left)
        and set(right) <= set(query.consequent or right)
        and set(query.contains) <= {*left, *right}
    )


def _table(rule: _Rule, sample: Sample) -> tuple[int, int, int]:
    left, right, negated = rule
    both, x, y = sample.count(left, right), sample.count(left), sample.count(right)
    return (x - both, x, sample.total - y) if negated else (both, x, y)


def _patterns(miner: Miner, sample: Sample, query: Query, threads: int = 1) -> list[_Pattern]:
    """The miner's result as the host processes it, after checking it against the sample and the query."""
    control = Control(threads=threads)
    is_sequential = isinstance(query, SequenceQuery)
    source = Histories.of(sample.log(), "check_miner", control) if is_sequential else sample.source(miner.needs)
    checked = run_miner(replace(miner, ordered=False), source, query, control)
    if miner.ordered and not run_miner(miner, source, query, control).select(checked.columns).equals(checked):
        raise miner.breach("declares ordered=True, but did not return the canonical order")
    patterns = [_as_pattern(ids) for ids in checked.to_series().to_list()]
    for pattern, row in zip(patterns, checked.iter_rows(named=True), strict=True):
        for name, figure in _figures(query, pattern, sample).items():
            if row[name] != figure:
                verb = "counted" if name == "count" else "valued"
                raise miner.breach(f"{verb} {_shown(pattern)} as {row[name]} instead of {figure}")
        if not _admits(query, pattern, sample):
            raise miner.breach(f"returned {_shown(pattern)}, which breaks a constraint that it says it applies")
    return patterns


def _rules(generator: RuleGenerator, sample: Sample, query: RuleQuery, threads: int = 1) -> list[_Rule]:
    """Like `_patterns`, for rules. An `ordered` generator may use its own order."""
    source, control = sample.source(generator.needs), Control(threads=threads)
    # The generator does not declare what the miners need.
    mine = Mining(get_miner("frequent"), None, sample.source(object), control)
    found = run_generator(replace(generator, ordered=False), source, query, mine, control)
    if generator.ordered:
        found = run_generator(generator, source, query, mine, control)
    negated = pl.lit(False) if query.negatable is None else pl.col("negated")
    rules = []
    for left, right, *counts, is_negated in found.select(
        "antecedent", "consequent", "count", "antecedent_count", "consequent_count", negated
    ).iter_rows():
        rule, shown = (tuple(left), tuple(right), is_negated), f"{left} → {'not ' if is_negated else ''}{right}"
        if left != sorted(left) or right != sorted(right):
            raise generator.breach(f"declares ordered=True, but the ids of {shown} do not ascend")
        if tuple(counts) != _table(rule, sample):
            raise generator.breach(f"gave {shown} the counts {tuple(counts)} instead of {_table(rule, sample)}")
        if not _admits_rule(query, rule, sample):
            raise generator.breach(f"returned {shown}, which breaks a constraint that it says it applies")
        rules.append(rule)
    return rules


def _check_repeatable(algorithm: Algorithm, first: list[Any], second: list[Any]) -> None:
    if first != second:
        raise algorithm.breach("gave a different result on a second run, with more threads")


def _check_equal(algorithm: Algorithm, found: list[Any], wanted: list[Any]) -> None:
    for patterns, problem in [({*wanted} - {*found}, "missed"), ({*found} - {*wanted}, "should not have returned")]:
        if patterns:
            raise algorithm.breach(f"{problem} {_shown(min(patterns))}")


def _shown(pattern: Any) -> str:
    if isinstance(pattern[0], int):
        return str(list(pattern))
    if not isinstance(pattern[-1], bool):
        return " → ".join(map(_shown, pattern))
    return f"{list(pattern[0])} → {'not ' if pattern[2] else ''}{list(pattern[1])}"


@contextmanager
def _showing(sample: Sample, query: Query | RuleQuery) -> Iterator[None]:
    """Add the case to an error."""
    try:
        yield
    except BasketryError as error:
        given = [field.name for field in fields(query) if getattr(query, field.name) != field.default]
        settings = ", ".join(f"{name}={getattr(query, name)!r}" for name in given)
        raise PluginError(f"{error}\n  query: {settings}\n  data: {sample}") from error
