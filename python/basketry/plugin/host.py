"""The host's side of the contracts: call a plugin, check its result, and apply the constraints that it did not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import polars as pl

from basketry.control import Control, require_polars_threads
from basketry.data import Counter
from basketry.data.codes import flattened, nested_like
from basketry.data.histories import Histories
from basketry.data.sources import ID_LISTS
from basketry.errors import InputError, some_of
from basketry.hints import Arguments, Name
from basketry.plugin import engine
from basketry.plugin.completion import with_labels
from basketry.plugin.component import Algorithm, check_source
from basketry.plugin.generators import Mine, RuleGenerator, RuleQuery
from basketry.plugin.miners import ItemsetQuery, Miner, Query, SequenceQuery, UtilityQuery
from basketry.plugin.registry import get_miner
from basketry.plugin.schema import RULE_COUNTS, SIDES, rule_ids
from basketry.plugin.taxonomy import Taxonomy


def run_miner(
    miner: Miner, data: Counter | Histories, query: Query, control: Control, *, as_labels: bool = False
) -> pl.DataFrame:
    """The patterns of `query` in canonical order: as ids, or as labels with any codes."""
    source = data.tx if isinstance(data, Histories) else check_source(miner, miner.needs, data)
    query, column = _as_supported(query, miner), query.schema.names()[0]
    left = _left_to_host(miner, query)
    is_final = miner.ordered and not left
    if not is_final:
        require_polars_threads(f"The {miner}")
    # A miner's k best are of no use if the host then drops some of them.
    top_k = query.top_k if "top_k" in miner.applies and not left else None
    writes_labels = as_labels and is_final and miner.writes_labels and "code" not in source.items.columns
    with miner.blamed():
        asked = replace(query, top_k=top_k, as_labels=writes_labels)
        found = miner.function(data if isinstance(data, Histories) else source, asked, control)
    lists = _of_labels(query.schema[column], source.items.schema["item"]) if writes_labels else query.schema[column]
    found = _conform(found, pl.Schema({**query.schema, column: lists}), miner, source, "itemsets", control)
    if isinstance(query, UtilityQuery) and not found.schema.get("value", pl.String()).is_numeric():
        raise miner.breach("returned no column 'value' of numbers")
    if not miner.ordered:
        found = _checked_patterns(found, query, miner, source, data.total, control)
    found = found.filter(left) if left else found
    found = found if query.top_k is None else found.head(min(query.top_k, found.height))
    return with_labels(found, source, control, [column]) if as_labels and not writes_labels else found


def _as_supported(query: Query, miner: Miner) -> Query:
    """`query` without the hints that `miner` has no use for. What the host cannot do in its place is an error."""
    if isinstance(query, SequenceQuery):
        asked = {"closed": query.closed, "consecutive": query.consecutive, "merge_repeats": query.merge_repeats}
        asked |= {"max_gap": query.max_gap is not None, "within": query.within is not None}
        if unsupported := [name for name, is_set in asked.items() if is_set and name not in miner.applies]:
            template = "The miner {!r} cannot apply {}. Use {}."
            raise InputError(template, miner.name, Name(unsupported[0]), Arguments(miner="frequent"))
    if not isinstance(query, ItemsetQuery) or query.taxonomy is None or miner.keeps_apart:
        return query
    if query.taxonomy.ancestors is not None:
        template = "The miner {!r} cannot mine {}. Use {}."
        raise InputError(template, miner.name, Name("levels"), Arguments(miner="frequent"))
    return replace(query, taxonomy=None)


def _of_labels(ids: pl.DataType, label: pl.DataType) -> pl.DataType:
    return pl.List(label if ids == ID_LISTS else pl.List(label))


def _checked_patterns(
    found: pl.DataFrame, query: Query, miner: Miner, source: Counter, total: int, control: Control
) -> pl.DataFrame:
    """`found` in canonical order, if its ids and counts make distinct patterns."""
    column, is_sequence = query.schema.names()[0], isinstance(query, SequenceQuery)
    # Each element of a sequence must be a valid itemset.
    sets = (
        found.explode(column, empty_as_null=True).with_columns(pl.col(column).fill_null([])) if is_sequence else found
    )
    _check_lists(sets, [column], miner, source, control)
    _check(found, pl.col("count").is_between(0, total), "a count outside 0 to the total", miner)
    if isinstance(query, ItemsetQuery):
        found = engine.sort_itemsets(found, source, control)
    else:
        found = found.with_columns(nested_like(flattened(engine.unite([sets[column]], control)), found[column]))
        size = (
            pl.col(column).list.eval(pl.element().list.len()).list.sum() if is_sequence else pl.col(column).list.len()
        )
        found = found.sort("count" if is_sequence else "value", size, column, descending=[True, False, False])
    _check(found, pl.struct(column).is_first_distinct(), f"the same {column} twice", miner)
    return found


def run_generator(
    generator: RuleGenerator,
    source: Counter,
    query: RuleQuery,
    mine: Mine,
    control: Control,
    *,
    as_labels: bool = False,
) -> pl.DataFrame:
    """The rules of `query` in canonical order: as ids, or as labels with any codes."""
    source = check_source(generator, generator.needs, source)
    left = _left_to_host(generator, query)
    if left or not generator.ordered:
        require_polars_threads(f"The {generator}")
    if query.negatable is not None and "negatable" not in generator.applies:
        raise InputError(f"The generator {generator.name!r} makes no negative rules; 'confidence' does.")
    is_final = generator.ordered and not left and query.taxonomy is None and query.negatable is None
    writes_labels = as_labels and is_final and generator.writes_labels and "code" not in source.items.columns
    with generator.blamed():
        found = generator.function(source, replace(query, as_labels=writes_labels), control, mine)
    schema = rule_ids(negated=query.negatable is not None)
    if writes_labels:
        schema.update(dict.fromkeys(SIDES, pl.List(source.items.schema["item"])))
    found = _conform(found, schema, generator, source, "rules", control)
    found = found.drop("negated") if query.negatable is None and "negated" in found.columns else found
    found = found if generator.ordered else _checked_rules(found, generator, source, control)
    if left:
        is_kept = found.with_columns(confidence=engine.confidences(found, control)).select(pl.all_horizontal(left))
        found = found.filter(is_kept.to_series())
    if query.taxonomy is not None and not (is_allowed := query.taxonomy.allows(found, source, control)).all():
        found = found.filter(is_allowed)
    found = found if generator.ordered else engine.sort_rules(found, control)
    return with_labels(found, source, control) if as_labels and not writes_labels else found


def _checked_rules(found: pl.DataFrame, generator: RuleGenerator, source: Counter, control: Control) -> pl.DataFrame:
    """`found` with ascending sides, if they and the counts make distinct rules."""
    _check_lists(found, SIDES, generator, source, control)
    count, x, y = map(pl.col, RULE_COUNTS)
    is_table = (count >= 0) & (x >= count) & (y >= count) & (x > 0) & (x + y - count <= source.total)
    _check(found, is_table, "counts that no 2×2 table has", generator)
    found = found.with_columns(engine.unite([found[side]], control).alias(side) for side in SIDES)
    _check(found, pl.struct(*SIDES, pl.col("^negated$")).is_first_distinct(), "the same rule twice", generator)
    return found


@dataclass
class Mining:
    """A generator's access to the miner. It keeps the last itemsets, to help explain a failure."""

    miner: Miner
    options: Any
    source: Counter
    control: Control
    taxonomy: Taxonomy | None = None
    itemsets: pl.DataFrame | None = None

    def __call__(self, query: ItemsetQuery, miner: str | Miner | None = None) -> pl.DataFrame:
        """See `Mine`."""
        chosen = self.miner if miner is None else get_miner(miner)
        if query.options is None:
            query = replace(query, options=self.options if chosen is self.miner else chosen.validated_options(None))
        self.itemsets = None
        self.itemsets = run_miner(chosen, self.source, replace(query, taxonomy=self.taxonomy), self.control)
        return self.itemsets


def _left_to_host(algorithm: Algorithm, query: Query | RuleQuery) -> list[pl.Expr]:
    left = set(algorithm.all_constraints).difference(algorithm.applies)
    return [test for name, test in query.tests().items() if name in left] if left else []


def _conform(
    found: object,
    schema: pl.Schema,
    algorithm: Algorithm,
    source: Counter,
    of: Literal["itemsets", "rules"],
    control: Control,
) -> pl.DataFrame:
    """`found` with the contract's columns first and in its dtypes, if it is within the run's limits."""
    control.check()
    if not isinstance(found, pl.DataFrame):
        raise algorithm.breach(f"returned a {type(found).__name__}, not a Polars DataFrame")
    if missing := [name for name in schema if name not in found.columns]:
        raise algorithm.breach(f"returned no column {some_of(missing)}; it must return {some_of(schema)}")
    if found.schema != schema:
        for name, dtype in schema.items():
            if found.height and not _can_be(found.schema[name], dtype):
                wanted = "lists of item ids (not labels)" if dtype == ID_LISTS else dtype
                raise algorithm.breach(f"returned {name!r} as {found.schema[name]}, which must be {wanted}")
        extra = [column for column in found if column.name not in schema]
        standard = found.select(*schema).cast(schema, strict=False) if found.height else pl.DataFrame(schema=schema)
        found = standard.hstack(extra)
    if any(found[name].has_nulls() for name in schema):
        raise algorithm.breach("returned nulls")
    if not algorithm.ordered:
        control.require(engine.cost(found, source, of), found.height)
    return found


def _can_be(given: pl.DataType, dtype: pl.DataType) -> bool:
    """Whether a column has the contract's `dtype`, or differs from it only in the width of its integers."""
    if isinstance(given, pl.List) and isinstance(dtype, pl.List):
        return _can_be(given.inner, dtype.inner)  # type: ignore[arg-type]
    return given == dtype or (dtype.is_integer() and (given.is_integer() or given == pl.Null))


def _check_lists(
    found: pl.DataFrame, names: Sequence[str], algorithm: Algorithm, source: Counter, control: Control
) -> None:
    """Each of these columns must list known ids, and no pattern may have one twice."""
    for lists in (found[name] for name in names):
        _check(found, pl.lit(lists.list.len() > 0), "an empty list of items", algorithm)
        ids = lists.explode(empty_as_null=False)
        if ids.has_nulls() or (ids >= source.items.height).any():
            is_known = lists.list.eval((pl.element() < source.items.height).fill_null(False)).list.all()
            _check(found, pl.lit(is_known.fill_null(False)), "an id that no item has", algorithm)
    # A repeat within one side also shortens the union of both.
    sizes = pl.sum_horizontal(pl.col(names).list.len())
    distinct = engine.unite([found[name] for name in names], control).list.len()
    _check(found, sizes == distinct, "an item twice in one pattern", algorithm)


def _check(found: pl.DataFrame, is_valid: pl.Expr, problem: str, algorithm: Algorithm) -> None:
    invalid = found.filter(~is_valid)
    if invalid.height:
        raise algorithm.breach(f"returned {problem}: {invalid.row(0, named=True)}")
