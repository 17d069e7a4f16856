"""The text of a stored result."""

import json

from basketry.errors import InputError
from basketry.plugin.readers import InputFile


def stored_text(file: InputFile) -> bytes:
    """The text in UTF-8. A code page is refused: it could only be guessed, and a changed label matches no basket."""
    # This tells the forms of Unicode apart by their first bytes, so no label can sway it.
    encoding = json.detect_encoding(file.head)
    try:
        return InputFile(file.name, file.source, encoding=encoding).utf8()
    except InputError:
        raise InputError(
            'It was cut short, or its encoding is not Unicode. Save it again as UTF-8, which Excel calls "CSV UTF-8".'
        ) from None
