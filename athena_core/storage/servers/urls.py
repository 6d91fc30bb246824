"""Servers' URLs, which hold passwords."""

from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

from athena_core.errors import InputError


def split(argument: str, url: str, schemes: tuple[str, ...]) -> SplitResult:
    """Parse a URL, unless a client could take part of its password for a host, and print that."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in schemes and url.count("@") == parts.netloc.count("@") <= 1:
            return parts
    raise malformed(argument, schemes[0])


def malformed(argument: str, scheme: str) -> InputError:
    """Return the error for a bad URL. Raise it outside any handler: parsers' errors quote URLs."""
    return InputError(
        f"{argument} is not a valid URL. Write {scheme}://user:password@host:port, "
        "with each of @ / ? # % [ ] in the password percent-encoded."
    )


def address(parts: SplitResult) -> str:
    """Return the part of a URL that is safe to show."""
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
