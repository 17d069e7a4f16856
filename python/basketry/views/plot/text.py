"""Labels in a chart. They are only ever data, never part of an expression, and never a key by themselves."""

import textwrap
import unicodedata

from basketry.analysis.prose import Row, left_to_right
from basketry.results.cells import number_text, percent_text, printable

# The mean width of a character in pixels, with room for labels in capitals.
CHARACTER = 7.2
LINE_BREAK = "\n"


def inert(text: object) -> str:
    """`text`, looking the same but safe inside the script element where a notebook or `save` puts a chart's JSON.

    An invisible word joiner follows each `<`, so that no `</script>` or `<!--` is left.
    """
    return left_to_right(printable(text)).replace("<", "<\u2060")


def shortened(text: str, most: int) -> str:
    """Truncate `text` to `most` characters. It is cut in the middle, since labels often differ at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def fitted(text: object, pixels: float, lines: int = 1) -> str:
    r"""Wrap `text` to at most `lines` lines of this width in pixels.

    >>> fitted("LUNCH BAG RED RETROSPOT", 110), fitted("LUNCH BAG RED RETROSPOT", 110, lines=2)
    ('LUNCH B…TROSPOT', 'LUNCH BAG RED\nRETROSPOT')
    """
    whole, room = printable(text), max(int(pixels / CHARACTER), 5)
    parts = textwrap.wrap(whole, room, break_on_hyphens=False) or [whole]
    if len(parts) > lines:
        rest = " ".join(parts[lines - 1 :]) if lines > 1 else whole
        parts[lines - 1 :] = [shortened(rest, room)]
    return LINE_BREAK.join(map(inert, parts))


def text_width(line: str, font_size: float) -> float:
    """About how many pixels wide a line is in Helvetica or Arial."""

    def share_of_size(char: str) -> float:
        if unicodedata.east_asian_width(char) in "WF" or char in "MW…":
            return 1.0
        return 0.3 if char in " .,:;'!|ijlI" else 0.72 if char.isupper() or char in "mw&%@" else 0.57

    return font_size * sum(map(share_of_size, line))


def side_text(rule: Row, side: str) -> str:
    """The antecedent or the consequent in words."""
    text = " + ".join(map(str, rule[side]))
    if side == "antecedent" or not rule["negated"]:
        return text
    return f"not {text}" if len(rule[side]) == 1 else f"not ({text})"


def rule_summary(rule: Row) -> str:
    """A rule and its figures on one line, for a tooltip."""
    return inert(
        f"{side_text(rule, 'antecedent')} → {side_text(rule, 'consequent')}: {rule['count']:,} of "
        f"{rule['antecedent_count']:,} ({percent_text(rule['confidence'])}), lift {number_text(rule['lift'])}"
    )
