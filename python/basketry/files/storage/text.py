"""The text of a stored result."""

from dataclasses import replace

from basketry.errors import InputError
from basketry.plugin.readers import InputFile, detected_encoding


def stored_text(file: InputFile) -> bytes:
    """The text in UTF-8. A code page is refused: it could only be guessed, and a changed label matches no basket."""
    encoding = detected_encoding(file.data())
    if encoding is None or not encoding.startswith(("ascii", "utf")):
        raise InputError('Its encoding is not Unicode. Save it again as UTF-8, which Excel calls "CSV UTF-8".')
    return replace(file, encoding=encoding).utf8()
