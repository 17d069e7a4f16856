"""Check the report's rules within strata."""

from dataclasses import dataclass

import polars as pl

from basketry.analysis.mantel_haenszel import explained
from basketry.analysis.prose import Row
from basketry.analysis.simpson import simpson
from basketry.analysis.strata import FEW_VALUES
from basketry.control import Control
from basketry.data import Counter
from basketry.data.frames import as_frame, is_frame
from basketry.data.strata import by_attribute, has_attributes
from basketry.errors import InputError, some_of
from basketry.results.validation import checked_rules
from basketry.views.rules import KEYS, identity, with_negated

# Basket attributes were kept on purpose, and there are often more than `FEW_VALUES` stores or countries.
MOST_GROUPS = 100
_FIGURES = [
    "odds_ratio",
    "adjusted_odds_ratio",
    "adjusted_odds_ratio_low",
    "adjusted_odds_ratio_high",
    "cautious_p",
    "strata",
    "reversed_strata",
]
_SCHEMA = pl.Schema(
    {"attribute": pl.String, "verdict": pl.String, "significant": pl.Boolean}
    | {name: pl.Int64 if name.endswith("strata") else pl.Float64 for name in _FIGURES}
)
# Most serious first. Only a significant reversal is called a reversal.
OUTCOMES = ["reverses", "not supported", "mostly explained", "unclear", "holds", "cannot tell"]


@dataclass(frozen=True)
class Checks:
    """Rows of `simpson`, each with the `row` of its rule and an `outcome`: rule by rule, most serious first."""

    frame: pl.DataFrame

    @property
    def attributes(self) -> list[str]:
        """The attributes within which some rule could be judged."""
        return self.frame.filter(pl.col("outcome") != "cannot tell")["attribute"].unique().sort().to_list()

    @property
    def gravest(self) -> pl.DataFrame:
        """One check for each rule that has any."""
        return self.frame.unique("row", keep="first", maintain_order=True)

    @property
    def warnings(self) -> pl.DataFrame:
        """The most serious check of each rule that is not supported."""
        return self.gravest.filter(pl.col("outcome").is_in(OUTCOMES[:2]))

    @property
    def tally(self) -> dict[str, int]:
        """The number of rules by their most serious outcome."""
        return dict.fromkeys(OUTCOMES, 0) | dict(self.gravest["outcome"].value_counts().rows())

    def of(self, row: int) -> list[Row]:
        """The checks that say something about one rule."""
        return [*self.frame.filter(pl.col("row") == row, pl.col("outcome") != "cannot tell").iter_rows(named=True)]


def checks_of(rules: pl.DataFrame, judged: pl.DataFrame | None, source: Counter | None, control: Control) -> Checks:
    """The rows of `judged` that are about `rules`; without it, what `simpson` finds by the attributes of `source`."""
    rows = rules.select(identity()).with_row_index("row")
    matched = [rows.clear().hstack(_SCHEMA.to_frame())]

    def add(verdicts: pl.DataFrame) -> None:
        matched.append(rows.join(_checked(verdicts), on=KEYS, maintain_order="left_right"))

    is_switched_off = judged is not None and is_frame(judged) and as_frame(judged).is_empty()
    if judged is not None and not is_switched_off:
        add(judged)
        if rules.height and matched[-1].is_empty():
            raise InputError("simpson has no row about these rules. Pass what simpson(rules, …) returned for them.")
    if judged is None and source is not None and rules.height and (by := groupings(source, control)):
        add(simpson(rules, source, by))
    frame = pl.concat(matched).drop(KEYS).with_columns(explained(pl.col("adjusted_odds_ratio")))
    return Checks(frame.with_columns(outcome=_outcome()).sort("row", "outcome", maintain_order=True))


def groupings(source: Counter, control: Control) -> list[str]:
    """The attributes to check rules by, where none is named."""
    if not has_attributes(source):
        return []
    sizes, items = by_attribute(source).attribute_sizes(control), source.items
    if "column" not in items.columns:
        return [name for name, size in sizes.items() if 2 <= size <= MOST_GROUPS]
    mined = set(items["column"])
    return [name for name, size in sizes.items() if 2 <= size <= FEW_VALUES and name in mined]


def _checked(judged: pl.DataFrame) -> pl.DataFrame:
    columns = as_frame(judged).columns if is_frame(judged) else []
    if missing := [name for name in [*KEYS[:2], *_SCHEMA] if name not in columns]:
        raise InputError(f"simpson must be the frame that simpson() returned; this has no column {some_of(missing)}.")
    figures = (pl.col(name).cast(dtype, strict=False) for name, dtype in _SCHEMA.items())
    checked = with_negated(checked_rules(judged, "report")).select(*identity(), *figures)
    checked = checked.with_columns(pl.col(pl.Float64).fill_null(float("nan")))
    if broken := [column.name for column in checked if column.has_nulls()]:
        raise InputError(f"simpson must be the frame that simpson() returned; this has nulls in {some_of(broken)}.")
    return checked


def _outcome() -> pl.Expr:
    verdict = pl.col("verdict")
    tests = {
        "mostly explained": verdict == "mostly_explained",
        "reverses": verdict.str.starts_with("reversed") & pl.col("significant"),
        "unclear": (verdict == "no_association") | ((verdict == "holds") & ~pl.col("significant")),
        "holds": verdict == "holds",
        "cannot tell": verdict == "uninformative",
    }
    cases = (pl.when(test).then(pl.lit(name)) for name, test in tests.items())
    return pl.coalesce(*cases, pl.lit("not supported")).cast(pl.Enum(OUTCOMES))
