"""Sentence boundaries."""

import re

_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")


def sentences(text: str) -> list[str]:
    """Return the text's sentences, verbatim and in order."""
    return [part for piece in _BREAK.split(text) if (part := piece.strip())]
