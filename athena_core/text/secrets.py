"""Masking of credentials."""

import re

MASK = "[secret]"
_SECRET = re.compile(r"\b(?:sk-|ghp_|xox[bp]-|AKIA|eyJ)[\w.-]{16,}")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def mask(text: str) -> str:
    """Return the text with its credentials replaced by "[secret]"."""
    return _SECRET.sub(MASK, _UNSTORABLE.sub("\ufffd", text))
