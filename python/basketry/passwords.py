"""Find the passwords in URIs and options, so that they can be left out of whatever is shown or stored.

People type a password as it is, with `@`, `/` or `#` in it. A parser that follows the standard would take a part of
such a password for the host or the path, and show that. So the patterns here are more generous than `urllib`.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

VARIABLE = re.compile(r"\$\{(\w+)\}")
"""Stands for an environment variable, and so is no secret itself."""
OPTIONS = "storage_options"
"""The argument whose values may be secrets."""

_SCHEME = r"[A-Za-z][\w+.-]+:"
# A Path turns two slashes into one.
_START = rf"(?:(?:{_SCHEME})+/+|adbc:\w+:)"
_KEY = r"[\w.%-]+\s*="
_PORT = rf"\d+(?:[/,][^@?]*)?(?:\?{_KEY}|$)"
_AFTER_USER = re.compile(rf"(?s)^(\s*(?>{_START})[^:/?\[]*):(?!{_PORT})(.*?)(?=@[^@?]*(?:\?{_KEY}|[^@]*$))")
_IN_QUERY = re.compile(rf"(?s)([?&]([\w.%-]+)=)(.*?)(?=&{_KEY}|$)")
_IN_PAIRS = re.compile(rf"(?is)((?:^|[;\s])(?:password|pwd)\s*=)(.*?)(?=[;\s]+{_KEY}|$)")
_SECRET_NAME = re.compile(r"(?i)passw|passc|passp|pass$|pwd|secret|token|key|^sig$|-signature|credential|authorization")
# Web addresses are left alone in free text, where they are likely to be items: the pages of a log.
_URI = rf"(?!https?:){_START}"
_IN_TEXT = re.compile(rf"""(?s)^\s*{_URI}.*|(?<='){_URI}[^']*|(?<="){_URI}[^"]*|(?<![\w+.:/-]){_URI}\S*""")


def is_secret(name: str) -> bool:
    """Whether an option or a parameter of this name holds a secret."""
    return bool(_SECRET_NAME.search(unquote(name)))


def with_passwords(uri: str, change: Callable[[str], str | None]) -> str:
    """`uri` with each of its passwords changed. One that becomes None is removed, along with its name."""

    def changed(before: str, name: str, password: str) -> str:
        return before if (new := change(password)) is None else before + name + new

    uri = _AFTER_USER.sub(lambda found: changed(found[1], ":", found[2]), uri)
    path, mark, query = uri.partition("?")
    query = _IN_QUERY.sub(
        lambda found: changed("", found[1], found[3]) if is_secret(found[2]) else found[0], mark + query
    )
    return _IN_PAIRS.sub(lambda found: changed("", found[1], found[2]), path) + (query and f"?{query[1:]}")


def public_uri(uri: str) -> str:
    """`uri` without its passwords. It still works if the environment has them.

    >>> public_uri("postgresql://ann:p@ss/word@host/shop?password=x&sslmode=require")
    'postgresql://ann@host/shop?sslmode=require'
    """
    return with_passwords(uri, lambda password: password if VARIABLE.fullmatch(password) else None)


def public_text(text: str) -> str:
    """`text` without the passwords of any URIs in it."""
    return _IN_TEXT.sub(lambda found: public_uri(found[0]), text) if ":/" in text or "adbc:" in text else text


def public_settings(value: Any) -> Any:
    """A copy of a config, or of any part of it, without its passwords and secret options."""
    if isinstance(value, Mapping):
        own = {OPTIONS: _public_options, "query": _public_query}
        return {key: own.get(key, public_settings)(one) for key, one in value.items()}
    if isinstance(value, list):
        return list(map(public_settings, value))
    return public_text(value) if isinstance(value, str) else value


def _public_query(query: Any) -> Any:
    """A query may reach another database, through a connection string in quotes."""
    return (
        re.sub(r"(?i)(?<=[\s';])(password|pwd)=[^\s';]+", "", public_text(query)) if isinstance(query, str) else query
    )


def _public_options(options: Any) -> Any:
    kept = {name: value for name, value in options.items() if not is_secret(name) or VARIABLE.fullmatch(str(value))}
    return {name: public_uri(value) if isinstance(value, str) else value for name, value in kept.items()}
