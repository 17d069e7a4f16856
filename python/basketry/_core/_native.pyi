"""Ids are UInt32, id lists `List(UInt32)`, counts Int64; a price is bytes per row and per item."""

from collections.abc import Callable, Sequence
from typing import Literal, Protocol, final

from polars import Series

from basketry.control import Control

__version__: str

class _ItemsetFields(Protocol):
    @property
    def min_count(self) -> int: ...

class _RuleFields(Protocol):
    @property
    def min_confidence(self) -> float: ...

class _DiscoveryFields(Protocol):
    @property
    def distinct(self) -> bool: ...

class _DesignFields(Protocol):
    @property
    def strata(self) -> Series | None: ...

class _Histories(Protocol):
    @property
    def ticks(self) -> Series: ...

@final
class Data:
    @staticmethod
    def from_baskets(baskets: Series, frequencies: Series | None, limits: Control) -> tuple[Data, Series]:
        """The data, and the label of each id."""
    @staticmethod
    def from_lines(
        row_of: Series, items: Series, rows: int, frequencies: Series | None, limits: Control
    ) -> tuple[Data, Series]:
        """As `from_baskets`, from each line's row (null to leave it out) and item; frequencies are by row."""
    @staticmethod
    def from_columns(
        columns: Sequence[tuple[Series, int]], ids: Series, items: int, frequencies: Series | None, limits: Control
    ) -> Data:
        """From each column's places among so many values. `ids` has an id or a null for all the values in turn."""
    @staticmethod
    def from_ids(rows: Series, items: int, frequencies: Series | None, limits: Control) -> Data:
        """From lists of ids below `items`."""
    @property
    def total(self) -> int: ...
    def __len__(self) -> int: ...
    def item_counts(self) -> Series: ...
    def sizes(self) -> Series:
        """The UInt32 number of items in each row."""
    def longest(self, n: int) -> tuple[Series, Series]:
        """The positions and the sizes of the longest rows."""
    def slice(self, start: int, len: int) -> tuple[Series, Series]:
        """The id lists and the frequencies of some rows."""
    def count(self, itemsets: Series, limits: Control) -> Series: ...
    def matching(self, itemset: Sequence[int], limits: Control) -> Series: ...
    def select(self, rows: Series, limits: Control) -> Data: ...
    def project(self, rows: Series, excluded: Series, limits: Control) -> tuple[Series, Series]:
        """As `slice`, for the rows at these positions, and less the `excluded` ids."""
    def split(self, share: float, seed: int, customers: Series | None, limits: Control) -> list[tuple[Data, Series]]:
        """The rest, and what was held out with probability `share`; each with the positions that its rows had."""
    def held_out(self, share: float, keys: Series, stays_whole: Series, limits: Control) -> Series:
        """How many occurrences of each row are held out with probability `share`, by its random Int64 key."""
    def sum_lines(self, row_of: Series, ids: Series, values: Series, limits: Control) -> Series:
        """For each row, the sum of the Int64 or Float64 `values` of each of its ids. A null row or id is skipped."""
    def relabel(self, new_ids: Series, items: int, limits: Control) -> Data:
        """The same rows with each id replaced by its entry in `new_ids`, or removed where that is null."""

_Source = Data | tuple[int, list[int], Callable[[Series], Series]]
_Price = tuple[float, float]

@final
class HeldMemory: ...

@final
class Memory:
    """The bytes that one call has in use, over all its steps."""

    @property
    def in_use(self) -> int: ...
    def hold(self, bytes: int) -> HeldMemory:
        """Count so many more bytes, for as long as the result lives."""

def kernels() -> list[str]: ...
def available_cores() -> int: ...
def number_rows(keys: Sequence[Series], limits: Control) -> tuple[Series, Series]:
    """Each line's row by first appearance (null if a key is), and each row's first line."""

def number_texts(columns: Sequence[Series], limits: Control) -> list[tuple[Series, list[str]]]:
    """For each column of text by itself, the number of each row, and the text with each number."""

def count_rows(keys: Sequence[Series], limits: Control) -> tuple[Series, Series]:
    """The first line of each of those rows, and its number of lines."""

def run_numbers(starts: Series) -> Series:
    """The number of each line's run, from whether each line starts one."""

class Baskets:
    """Baskets of Python objects. The list that is given is never changed."""

    def __init__(self, baskets: Sequence[object], /) -> None: ...
    @property
    def list(self) -> Sequence[object]:
        """The baskets, with a tuple of its items in place of any that could be read only once."""

    def encode(self, limits: Control) -> tuple[Data, Series] | None:
        """The data and its ascending labels, if the baskets have only plain strings."""

    def read(self, limits: Control) -> tuple[Series, Series | None] | None:
        """Lists of integers, and for strings the ascending labels that they stand for; None unless all are plain."""

def are_plain(labels: Series) -> bool:
    """True only if the labels are tidy ASCII strings, and no two look alike."""

def unite(columns: Sequence[Series], limits: Control) -> Series: ...
def are_among(all: Sequence[Series], some: Sequence[Series]) -> Series:
    """Whether each row of two columns of ids is among `some` of those rows, which are in the same order."""

def nest(values: Series, sizes: Sequence[int]) -> Series: ...
def attach_labels(ids: Series, labels: Series, limits: Control) -> Series: ...
def find_ids(lists: Series, labels: Series, limits: Control) -> tuple[Series, Series]:
    """The ascending ids of the known labels in each list, and whether all in the list were known."""

def repeated(value: int, len: int, limits: Control) -> Series: ...
def list_sizes(lists: Series, limits: Control) -> Series: ...
def quotients(above: Series, below: Series, limits: Control) -> Series: ...
def rounded_products(numbers: Series, factor: float, limits: Control) -> Series: ...
def lifts(count: Series, x: Series, y: Series, total: Series, limits: Control) -> Series: ...
def search(
    data: Data, kind: str, fields: _ItemsetFields, labels: Series | None, price: _Price, limits: Control
) -> tuple[Series, Series]:
    """The itemsets, as ids unless there are labels, and their counts."""

def census(data: Data, kind: str, fields: _ItemsetFields, limits: Control) -> list[tuple[tuple[int, int], int]]:
    """The number of families with each number of base items and of optional items."""

def apriori(
    source: _Source, fields: _ItemsetFields, pairs: tuple[Series, Series] | None, price: _Price, limits: Control
) -> tuple[Series, Series]: ...
def apriori_trace(source: _Source, fields: _ItemsetFields, price: _Price, limits: Control) -> tuple[Series, Series]: ...
def put_in_order(ids: Series, counts: Series, items: int, limits: Control) -> tuple[Series, Series]: ...
def generate_rules(
    source: _Source,
    ids: Series,
    counts: Series,
    fields: _RuleFields,
    labels: Series | None,
    price: _Price,
    limits: Control,
) -> list[Series]:
    """Antecedents, consequents, and the counts of both together, of the one and of the other."""

def counts_from_closed(closed: Series, counts: Series, itemsets: Series, items: int, limits: Control) -> Series: ...
def fisher_log_p(cells: Sequence[Series], less: bool, limits: Control) -> Series:
    """The logarithm of the upper or lower tail for each f11, f10, f01 and f00; NaN if one is negative."""

def chi_squared_tail(statistic: Series, freedom: Series) -> Series: ...
def against_generalisations(
    source: _Source,
    antecedents: Series,
    consequents: Series,
    negated: Sequence[bool],
    objective: Literal["log_p", "improvement", "improves"],
    limits: Control,
) -> Series: ...
def discover_rules(
    data: Data,
    design: _DesignFields,
    fields: _DiscoveryFields,
    scores: Callable[[list[Series], bool], Series],
    falls_with: Literal["misses", "expected"] | None,
    price: _Price,
    limits: Control,
) -> list[Series]:
    """Both sides, whether negated, the four counts, the expected count and the excess, ln p, and the customers."""

def test_rules(
    data: Data, design: _DesignFields, rules: tuple[Series, Series, Series], limits: Control
) -> list[Series]:
    """The same for given antecedents, consequents and whether each is negated."""

class _TestFields(Protocol):
    @property
    def rules(self) -> tuple[Series, Series, Series]: ...
    @property
    def items(self) -> int: ...
    @property
    def groups(self) -> int: ...
    @property
    def largest(self) -> int | None: ...

_Part = tuple[Data, _DesignFields, Series]

def tables_of_part(fields: _TestFields, part: _Part, limits: Control) -> Series: ...
def customer_sums_of_part(
    fields: _TestFields, part: _Part, cells: Series, limits: Control
) -> tuple[Series, Series]: ...
def test_in_parts(
    fields: _TestFields, cells: Series, sums: tuple[Series, Series] | None, limits: Control
) -> list[Series]:
    """The columns of `test_rules`, from the totals of those two over all the parts."""

_StratifiedRules = tuple[Data, _DesignFields, Series, Series]

def size_classes(sizes: Series) -> Series: ...
def stratified_counts(rules: _StratifiedRules, limits: Control) -> tuple[list[Series], list[Series]]:
    """The group and the size class of each stratum; and for each rule and stratum, the four counts."""

def expectations(rules: _StratifiedRules, limits: Control) -> list[Series]:
    """The expected count of each rule, and its excess."""

def design_effects(rules: _StratifiedRules, among: Series | None, limits: Control) -> list[Series]:
    """For each rule, that of its association; then for each rule and stratum, that and that of its confidence."""

def compare_items(
    data: Data, design: _DesignFields, in_group: Series, items: tuple[Series, ...], log_critical: float, limits: Control
) -> list[Series]:
    """For ids and the log odds ratios to beat: the excess, ln p, and each side's count, total, expected and holds."""

def compare_links(
    data: Data, design: _DesignFields, in_group: Series, items: tuple[Series, ...], log_critical: float, limits: Control
) -> list[Series]:
    """The same for the first and the second id of each link."""

def mean_values_by_side(data: Data, values: Series, in_group: Series, limits: Control) -> list[Series]:
    """By id, an item's mean value in the rest, and in the group; NaN where it does not occur."""

def productivities(rules: _StratifiedRules, negated: Series, limits: Control) -> Series:
    """The largest ln p of each rule against a generalisation, divided by its design effect."""

def recommend(
    antecedents: Series, consequents: Series, baskets: Series, items: int, n: int, limits: Control
) -> list[Series]:
    """The position of the basket, the rank from 1, the id of the item, and the position of the rule.

    The rules are in order of merit, and each item is credited to the first that gives it.
    """

def mine_sequences(
    histories: _Histories, fields: _ItemsetFields, labels: Series, price: _Price, limits: Control
) -> list[Series]:
    """The sequences as lists of lists of labels, their sizes and their counts."""

def mine_sequential_rules(
    histories: _Histories, fields: _RuleFields, within: int | None, price: _Price, limits: Control
) -> list[Series]:
    """The columns of `generate_rules`, in no particular order."""

def count_sequential_rules(
    histories: _Histories, antecedents: Series, consequents: Series, within: int | None, limits: Control
) -> list[Series]:
    """The customers with the antecedent and then the consequent, those with the one, and those with the other."""

def cover_sequential_rules(
    histories: _Histories,
    antecedents: Series,
    consequents: Series,
    within: int | None,
    bytes_per_row: float,
    limits: Control,
) -> list[Series]:
    """The first row of each customer with the antecedent, and of each with it and then the consequent."""

def count_sequences(histories: _Histories, sequences: Series, spacing: _ItemsetFields, limits: Control) -> Series:
    """The customers with each sequence, which is a list of lists of ids."""

def cover_sequences(
    histories: _Histories,
    sequences: Series,
    spacing: _ItemsetFields,
    bytes_per_row: float,
    limits: Control,
) -> Series:
    """The first row of each of those customers."""

class _OrderFields(Protocol):
    @property
    def log_critical(self) -> float: ...

def discover_orders(
    histories: _Histories, owners: Series | None, fields: _OrderFields, price: _Price, limits: Control
) -> tuple[list[Series], int, int]:
    """Both sides, the votes forward and backward, the median gap in ticks, and ln p.

    Then how many orders were rejected for resting on a few customers, and how many for resting on the calendar.
    """

def count_next_steps(
    histories: _Histories, after: Sequence[int], merge_repeats: bool, price: _Price, limits: Control
) -> list[Series]:
    """Both sides, the steps, their customers, their share and their median gap in ticks; the commonest first."""

def count_funnel(
    histories: _Histories, steps: Sequence[int | None], within: int | None, groups: Series | None, limits: Control
) -> list[Series]:
    """For each group and step: the customers, those who had it only at the time of the one before, and two medians."""

class _Study(Protocol):
    @property
    def outcome(self) -> Sequence[int]: ...

def discover_precursors(
    study: _Study, alpha: float, top_k: int | None, has_dates: bool, price: _Price, limits: Control
) -> tuple[list[Series], Series, int]:
    """The items, whether they are in order, and their figures; the adjusted p-values; and the number of outcomes."""

def measure_precursors(
    study: _Study, antecedents: Series, in_order: Series, limits: Control
) -> tuple[list[Series], int]:
    """The same columns for given precursors, and the number of outcomes."""

def cover_precursors(
    study: _Study, antecedents: Series, in_order: Series, bytes_per_row: float, limits: Control
) -> list[Series]:
    """The first row of each customer with the antecedent before any outcome, and of each who then had one."""

class _TaxonomyFields(Protocol):
    @property
    def is_across(self) -> bool: ...

class _Features(Protocol):
    @property
    def data(self) -> Data: ...

class _Descriptions(Protocol):
    @property
    def columns(self) -> list[Series]: ...

class _SubgroupFields(Protocol):
    @property
    def is_allowed(self) -> Series: ...

class _Rows(Protocol):
    @property
    def features(self) -> _Features: ...

def allowed_rules(
    fields: _TaxonomyFields, antecedents: Series, consequents: Series, items: int, limits: Control
) -> Series: ...
def mine_high_utility(
    data: Data, values: Series, fields: _ItemsetFields, labels: Series, price: _Price, limits: Control
) -> list[Series]:
    """The itemsets as labels, their counts and their values. `values` has an Int64 for each item of each row."""

def itemset_values(data: Data, values: Series, itemsets: Series, limits: Control) -> Series: ...
def sales(data: Data, values: Series, parts: Series, wholes: Series, limits: Control) -> list[Series]:
    """The sum, the count and the largest of each part's values, in the transactions that have its whole."""

def fit_recommender(
    data: Data, customers: Series | None, times: Series | None, limits: Control
) -> tuple[list[Series], list[Series]]:
    """By item and then by customer: transactions, associates, and their counts and strengths.

    Then by item alone: its two popularities, and its associates' coefficients. A missing time is NaN.
    """

@final
class Names:
    def __new__(cls, names: Sequence[str]) -> Names: ...
    def nearest(self, text: str, n: int) -> list[int]:
        """The places of the names that share the most pairs of characters with `text`."""

@final
class Recommender:
    def __new__(
        cls, by_source: Sequence[Series], by_item: Sequence[Series], adds_squares: bool, total: int
    ) -> Recommender: ...
    def serve(
        self,
        baskets: Series,
        ids: Sequence[int | None],
        customers: Series | None,
        n: int,
        restrictions: tuple[bool, bool, Sequence[int] | None, Sequence[int]],
        limits: Control,
    ) -> list[Series]:
        """Each offer's basket, rank, item, score, reason, antecedent, count and total.

        `baskets` has places in `ids`. `restrictions` is whether to rank by bare counts, whether to offer only new
        items, the only ids to offer, and those never to offer.
        """

def cut_points(column: Series) -> Series: ...
def discover_subgroups(
    rows: _Rows, held_out: _Features | None, fields: _SubgroupFields, limits: Control
) -> list[Series]:
    """The columns of `Descriptions`."""

def estimate_subgroups(
    rows: _Rows, descriptions: _Descriptions, is_tested: bool, limits: Control
) -> tuple[list[Series], list[Series]]:
    """The figures of each description; and the four cells of its 2×2 tables within strata, end to end."""

def are_new_subgroups(rows: _Rows, descriptions: _Descriptions, limits: Control) -> Series: ...
def covers(features: _Features, descriptions: _Descriptions, bytes_per_row: float, limits: Control) -> Series:
    """The positions of the rows that meet each description."""
