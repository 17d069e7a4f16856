"""How a delimited text separates and quotes its cells."""

import re
from dataclasses import dataclass

SEPARATORS = ",;\t|"
# These separate cells only where the text plainly says so: between the quoted names that R writes, and after `T1`.
_SIGNS = {" ": r'"[^"\n]*"(?: "[^"\n]*")+\n', ": ": r'(?:[A-Za-z #]*\d+: [^"\n]*(?:\n+|\Z)){3,}+\Z'}


@dataclass(frozen=True)
class Dialect:
    """The characters that structure a text. An empty separator means that each line is one cell."""

    separator: str
    quote: str = '"'
    escape: str = ""


def detect_dialect(sample: str, separator: str | None) -> Dialect:
    r"""The dialect that makes the most sense of some whole lines, given the separator if it is known.

    >>> detect_dialect("id;items\n1;tea,jam,gin\n2;tea\n", None).separator
    ';'
    """
    if separator is None:
        separator = next((one for one, sign in _SIGNS.items() if re.match(sign, sample)), None)
    unquoted = re.sub(rf'(?:^|(?<=[{SEPARATORS}])) *"[^"]*(?:""[^"]*)*"', "", sample, flags=re.MULTILINE)
    separators = [one for one in SEPARATORS if one in unquoted] if separator is None else [separator]
    edge = re.escape("".join(separators)) + r"\n"
    # An apostrophe quotes only where it encloses whole cells, in a text that no double quote does that in.
    is_single = unquoted == sample and re.search(rf"(?:^|[{edge}]) *'[^'\n]+' *(?:$|[{edge}])", sample)
    quote = "'" if is_single and not re.search(r"[\[({]'", sample) else '"'
    escape = "\\" if re.search(rf"\\{quote}(?:[^{edge}{quote}]|{quote}[{edge}])", sample) else ""
    if escape and re.search(rf"[^{edge}\\]{quote}{quote}[^{edge}]", sample):
        escape = ""
    if len(separators) > 1:
        separators = [_most_consistent(sample, separators, quote, escape)]
    return Dialect("".join(separators), quote, escape)


def _most_consistent(sample: str, separators: list[str], quote: str, escape: str) -> str:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(separator, quote, escape) for separator in separators]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample.replace("\0", ""), dialects)
    return str(max(dialects, key=lambda dialect: (scores[dialect].Q or 0, scores[dialect].P)).delimiter)
