"""Labels in Arabic or Hebrew, within a line that reads from left to right."""

import re
import unicodedata


def left_to_right(line: str) -> str:
    r"""`line` with a mark before each arrow and figure, which such a label would otherwise draw to its left.

    >>> left_to_right("א → ב: 3 of 4") == "א \u200e→ ב\u200e: 3 of 4"
    True
    """
    if not any(unicodedata.bidirectional(char) in ("R", "AL") for char in line):
        return line
    return re.sub(r"(?=→|[,:] \d)", "\u200e", line)
