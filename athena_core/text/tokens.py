"""A token count that needs no tokenizer.

Each character has a price in tokens. An ASCII character's depends on the kinds of its two
neighbours, which is enough to tell English from Finnish or base64; any other character has a
price of its own. `training/tokens/fit.py` fits the prices.
"""

import string
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

PRICES_FILE = Path(__file__).with_name("token_prices.npz")
UNIT = 50  # Prices are whole numbers of this part of a token.
CODE_POINTS = 0x20000  # Those beyond are priced like the last one.

# Characters of one kind share their prices. Everything that is not ASCII is one more kind.
_KINDS = (
    *string.ascii_lowercase,
    *("AEIOU", "BCDFGHJKLMNPQRSTVWXYZ", string.digits, " ", "\n", "\t\r", "'", '"', "-_", "*#="),
    *(".,", "!?:;", "([{<", ")]}>", "$%&+/@\\^`|~", "".join(map(chr, [*range(32), 127]))),
)
KINDS = len(_KINDS) + 1
NEWLINE = _KINDS.index("\n")
_KIND_OF_BYTE = bytes(
    next((n for n, kind in enumerate(_KINDS) if chr(byte) in kind), KINDS - 1)
    for byte in range(256)
)
_PLACES = np.array([KINDS * KINDS, KINDS, 1], np.float32)


def count_tokens(text: str) -> int:
    """Estimate the text's length in cl100k tokens, erring on the high side.

    Lines joined by newlines count no more than the lines apart plus one for each newline.

    The count is close for English and looser for other languages. It is an estimate: a single
    sentence, or a list of rare names, can be under. Pass a real tokenizer as
    `Settings(count_tokens=...)` where a budget must be exact.
    """
    if not text:
        return 0
    in_context, alone = _prices()
    total = int(in_context.take(trigrams(text)).sum())
    if not text.isascii():
        total += int(alone.take(code_points(text), mode="clip").sum())
    return -(-total // UNIT)


def trigrams(text: str) -> NDArray[np.intp]:
    """Number each byte by its kind and its neighbours', as if the text stood on its own line."""
    kinds = f"\n{text}\n".encode("utf-8", "surrogatepass").translate(_KIND_OF_BYTE)
    return np.correlate(np.frombuffer(kinds, np.uint8), _PLACES).astype(np.intp)


def code_points(text: str) -> NDArray[np.uint32]:
    """Return the number of each character."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


@cache
def _prices() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    with np.load(PRICES_FILE) as tables:
        return tables["in_context"], tables["alone"]
