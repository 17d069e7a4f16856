"""Explain an exceeded limit: the size of the result, the causes, and settings that would fit.

Every suggested setting is checked right after the failure, by counting its result.
"""

from dataclasses import replace
from itertools import takewhile

import polars as pl

from basketry.control import Control, approximately, in_bytes
from basketry.data import Counter, Transactions, in_memory
from basketry.errors import LimitError, some_of
from basketry.hints import Argument, Arguments, Function, Message, Name
from basketry.mining.diagnostics.sizes import Size, falling_thresholds, size_of
from basketry.plugin import engine
from basketry.plugin.generators import RuleQuery
from basketry.plugin.miners import ItemsetQuery, Miner
from basketry.plugin.registry import get_miner

# Each of the four trials may take this long, or this share of the caller's timeout.
_TRIAL_SECONDS, _TRIAL_SHARE = 0.3, 0.05
# A basket of this many items has a million subsets.
_LONG = 20
_NEARLY_ALWAYS = 0.9


def explain_itemsets(
    error: LimitError, source: Counter, query: ItemsetQuery, miner: Miner, control: Control, *, for_rules: bool = False
) -> LimitError:
    """Add the causes and remedies to the `error` from an itemset search that was too large."""
    lines: list[str] = [Message("{}", error)]
    offers: list[str] = []
    if query.top_k is not None and "top_k" in miner.applies:
        offers.append(Message("a lower {}", Name("top_k")))
    elif miner.census is not None and (tx := in_memory(source)) is not None:
        trials = _Trials(tx, query, miner, control)
        if control.seconds_left > 0 and (whole := trials.size(query, miner)):
            lines.append(
                f"In all there are {approximately(whole.itemsets)} {miner.finds} itemsets, which need "
                f"{in_bytes(whole.memory)}."
            )
        offers = [*trials.threshold(), *trials.size_limit(for_rules), *trials.condensed_miner()]
    offers = offers or [
        Message("a higher {}", Name("min_support")),
        Message("a limit such as {}", _size_limit(3, for_rules)),
    ]
    return advice([*lines, *_causes(source)], offers, control)


def explain_rules(
    error: LimitError, source: Counter, itemsets: pl.DataFrame, query: RuleQuery, control: Control
) -> LimitError:
    """Add the causes and remedies to the `error` from itemsets that split into too many rules."""
    sizes = itemsets["itemset"].list.len().cast(pl.Float64)
    longest = int(sizes.max() or 0)  # type: ignore[arg-type]
    lines = [
        str(error),
        f"The longest of the itemsets ({itemsets.height:,} in all) has {longest:,} items, which split into "
        f"{approximately(2**longest - 2)} rules.",
    ]
    offers: list[str] = [
        Message("a higher {} or {}", Name("min_support"), Name("min_confidence")),
        Message("{}, which keeps only statistically significant rules", Function("discover_rules()")),
    ]
    per_row, per_item = engine.price(source, "rules")
    rules, items = float(sizes.sum()), float((sizes * sizes).sum())
    if query.max_consequent_size != 1 and rules * per_row + items * per_item <= control.memory_left:
        offers.insert(0, Message("{} (at most {} rules)", Arguments(max_consequent_size=1), approximately(rules)))
    return advice([*lines, *_causes(source)], offers, control)


def advice(lines: list[str], offers: list[str], control: Control) -> LimitError:
    """Build an error from `lines` that suggests the `offers`, and then raising the exceeded limit."""
    limit = "max_memory" if control.seconds_left > 0 else "timeout"
    listed = [Message("  - {}", offer) for offer in [*offers, Message("a higher {}", Name(limit))]]
    return LimitError(Message.joining("\n", [*lines, "Try one of these:", *listed]))


def _causes(source: Counter) -> list[str]:
    causes, items = [], source.items
    if (tx := in_memory(source)) is not None and items.height:
        longest, typical = tx.longest().rows(), float(items["support"].sum())
        least = _LONG if source.total <= len(longest) else max(_LONG, 2 * typical)
        if long := [f"transaction {id!r} has {size:,} items" for id, size in longest if size >= least]:
            causes.append(f"Long baskets have very many subsets: {', '.join(long)}.")
        elif typical >= _LONG:
            causes.append(f"The baskets are long, {typical:,.0f} items on average, and so have very many subsets.")
    is_constant = items["support"] >= _NEARLY_ALWAYS
    if is_constant.any() and source.total > 1:
        counts = dict(zip(items["item"].filter(is_constant), items["count"].filter(is_constant), strict=True))
        causes.append(
            Message(
                "Each item that is in {:.0%} of the transactions or more nearly doubles the result; {} removes them: "
                "{}.",
                _NEARLY_ALWAYS,
                Argument("exclude"),
                some_of(sorted(counts, key=counts.__getitem__, reverse=True), 8),
            )
        )
    return causes


def _size_limit(size: int, for_rules: bool) -> Arguments:
    return Arguments(max_antecedent_size=size - 1, max_consequent_size=1) if for_rules else Arguments(max_size=size)


class _Trials:
    def __init__(self, source: Transactions, query: ItemsetQuery, miner: Miner, control: Control) -> None:
        self.source, self.query, self.miner, self.control = source, query, miner, control

    def _brief(self) -> Control:
        return self.control.brief(min(_TRIAL_SECONDS, _TRIAL_SHARE * self.control.timeout))

    def size(self, query: ItemsetQuery, miner: Miner, control: Control | None = None) -> Size | None:
        return size_of(self.source, query, miner, control or self._brief())

    def _fits(self, size: Size | None) -> bool:
        # Leave headroom, and reject results that were quick to count but would be slow to build.
        return size is not None and size.memory <= min(self.control.memory_left / 2, 2e8 * self.control.timeout)

    def _offer(self, setting: object, size: Size | None) -> list[str]:
        if size is None or not size.itemsets or not self._fits(size):
            return []
        noun = "itemset" if size.itemsets == 1 else "itemsets"
        return [Message("{} ({:,} {}, {})", setting, size.itemsets, noun, in_bytes(size.memory))]

    def threshold(self) -> list[str]:
        higher = replace(self.query, min_count=self.query.min_count + 1)
        fitting = list(
            takewhile(
                lambda step: self._fits(step[2]), falling_thresholds(self.source, higher, self.miner, self._brief())
            )
        )
        return [
            offer
            for support, count, size in fitting[-1:]
            for offer in self._offer(
                Message("{}, that is {}", Arguments(min_support=support), Arguments(min_count=count)), size
            )
        ]

    def size_limit(self, for_rules: bool) -> list[str]:
        control, best = self._brief(), list[str]()
        for limit in range(max(self.query.min_size, 1 + for_rules), min(self.query.max_size or _LONG, _LONG)):
            size = self.size(replace(self.query, max_size=limit), self.miner, control)
            if not self._fits(size):
                break
            best = self._offer(_size_limit(limit, for_rules), size)
        return best

    def condensed_miner(self) -> list[str]:
        if self.miner.condensed is None or self.query.taxonomy is not None:
            return []
        size, setting = self.size(self.query, get_miner(self.miner.condensed)), Arguments(miner=self.miner.condensed)
        return [Message("{}, which gives far fewer itemsets", setting)] if size is None else self._offer(setting, size)
