"""Masking of credentials, card numbers and identity numbers.

A secret is known by its shape (an issuer's prefix, a PEM block, a card's check digit), by its place
(in a URL, a cookie header, a command's option), or by being named ("my password is ..."). A bare
random string is left alone, because it cannot be told from an id or a hash.

Every repeat in the patterns is possessive or bounded, which keeps the time linear in the text, and
each pattern is compiled and run only once a plain substring hints at it.
"""

import re

from athena_core.text.secrets.issued_keys import issued_tokens
from athena_core.text.secrets.named import named_secrets
from athena_core.text.secrets.numbers import private_numbers
from athena_core.text.secrets.places import placed_secrets
from athena_core.text.secrets.values import MASK

__all__ = ["MASK", "mask"]

_FINDERS = (issued_tokens, placed_secrets, named_secrets, private_numbers)


def mask(text: str) -> str:
    """Return the text with "[secret]" for each secret, and fit to be stored as UTF-8."""
    if "\0" in text or not text.isascii():
        text = re.sub("[\0\ud800-\udfff]", "\ufffd", text)
    lowered = text.replace("İ", "I").lower()  # The only letter whose lower case is longer.
    kept, done = [], 0
    for start, end in sorted(span for find in _FINDERS for span in find(text, lowered)):
        if start >= done:
            kept += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*kept, text[done:]])
