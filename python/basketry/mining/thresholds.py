"""Convert the user's threshold to the count that a miner needs."""

import math
from numbers import Real

from basketry.control import fraction, whole_number
from basketry.errors import InputError
from basketry.hints import Arguments, Function, Message, Name


def count_for(support: float, total: int) -> int:
    """The smallest count for which `count / total >= support` in double precision.

    >>> count_for(0.07, 100)  # though 0.07 * 100 is 7.000000000000001
    7
    """
    count = max(math.ceil(support * total), 1)
    while count > 1 and (count - 1) / total >= support:
        count -= 1
    while count <= total and count / total < support:
        count += 1
    return count


def resolve_threshold(min_support: object, min_count: object, total: int, *, of: str = "transactions") -> int:
    """The minimum count `of` transactions or customers, from exactly one of `min_support` and `min_count`."""
    if min_support is not None and min_count is not None:
        raise InputError(
            "Give {} (a fraction) or {} (a number of {}), not both.", Name("min_support"), Name("min_count"), of
        )
    if min_count is not None:
        if isinstance(min_count, float) and 0 < min_count < 1:
            raise InputError(
                "{} is a number of {}; for a fraction pass {}.",
                Name("min_count"),
                of,
                Arguments(min_support=min_count),
            )
        return whole_number("min_count", min_count)
    if min_support is None:
        others = Message("{} finds significant orders with no threshold at all.", Function("discover_sequences()"))
        if of == "transactions":
            template = "{} shows what each threshold would yield, and {} finds rules with no threshold at all."
            others = Message(template, Function("forecast()"), Function("discover_rules()"))
        raise InputError(
            "Give {} (a fraction) or {} (a number of {}). {}", Name("min_support"), Name("min_count"), of, others
        )
    if isinstance(min_support, Real) and 1 < float(min_support) < math.inf:
        given = float(min_support)
        offers = [Message("for {:g}% pass {}", given, Arguments(min_support=given / 100))] if given <= 100 else []
        offers.append(Message("for {} {} pass {}", math.ceil(given), of, Arguments(min_count=math.ceil(given))))
        raise InputError("{} is a fraction from 0 to 1: {}.", Name("min_support"), Message.joining("; ", offers))
    if (support := fraction("min_support", min_support)) == 0:
        raise InputError(
            "{} must be above 0. For every pattern that occurs at all, pass {}.",
            Name("min_support"),
            Arguments(min_count=1),
        )
    return count_for(support, total)


def needs_threshold(noun: str) -> InputError:
    """The error for a `top_k` with no threshold, when the patterns to keep may be anywhere in the canonical order."""
    names = Name("min_support"), Name("min_count"), Name("top_k")
    return InputError("To filter or rank the {}, give {} or {} as well as {}.", noun, *names)


def check_sizes(min_size: int, max_size: int | None) -> None:
    """Raise `InputError` if no size is within both limits."""
    if max_size is not None and max_size < min_size:
        raise InputError("{} is below {}.", Arguments(max_size=max_size), Arguments(min_size=min_size))
