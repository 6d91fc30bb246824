"""Finds payment card numbers, their security codes, and national identity numbers."""

import re
from collections.abc import Iterator

from athena_core.text.secrets.values import Span

_REACH = 40  # How many characters around a number may say what it is.
_DIGITS = bytes.maketrans(b"0123456789 -", b"0000000000--")
_IS = r"""[\s"'\\:=#*-]{0,6}+(?:(?:is|was|number|no\.?)[\s"':=#]{1,4}+){0,2}"""

_CARD = (
    r"(?a)(?<![\w.-])(?P<number>\d{13,19}+|\d{4}(?P<gap>[ -])"
    r"(?:\d{6}(?P=gap)\d{4,5}|\d{4}(?P=gap)\d{4}(?P=gap)\d{4}))(?![\w-]|\.\d)"
    r"(?P<expiry>[ ,|]{1,3}(?:exp\w{0,7}:? )?[01]\d[/|](?:20)?\d\d\b"
    r"(?:[ ,|]{1,3}(?P<code>\d{3,4})\b)?)?"
)
_CARD_WORD = r"(?i)card(?![a-z])|\b(?:visa|amex|debit|cc|pan|cv[vc]2?)\b"
_CALLED_A_CARD = rf"(?i)(?:card(?:_?number)?|\bvisa|\bamex){_IS}$"
_OTHER_NUMBER = (
    rf"(?i)(?:order|tracking|invoice|ticket|ref|reference|serial|part|sku|imei|case|[\W_]id|^id"
    rf"|(?:library|loyalty|membership) card)(?:_?(?:number|id))?{_IS}$"
)
_SECURITY_CODE = rf"(?i)(?:\b|_)(?:cv[vc]2?|ccv|security[ _]code)(?: code)?{_IS}(\d{{3,4}})\b"
_DASHED_SSN = r"(?a)(?<![\w-])(?!000|666)\d{3}-(?!00)\d\d-(?!0000)\d{4}(?![\w-])"
_IDENTITY_HINTS = ("ssn", "social ", "national ", "passport", "itin", "ni n")
_IDENTITY_NUMBER = (
    r"(?i)\b(?:ssn|itin|social (?:security|insurance)|national (?:insurance|id)|ni(?= number)"
    rf"|passport(?=[ _]n))(?:_number)?{_IS}"
    r"((?-i:[A-Z]{0,2} ?\d(?:[ -]?\d){5,11}(?: ?[A-D])?))\b"
)


def private_numbers(text: str, lowered: str) -> Iterator[Span]:
    """Yield the card and identity numbers. One that is called an order number is not among them."""
    outline = text.encode().translate(_DIGITS)
    if b"000" not in outline and b"00-00-00" not in outline:
        return
    if b"0" * 13 in outline or b"0000-0000" in outline:
        for match in filter(_is_card, re.finditer(_CARD, text)):
            yield from (match.span(part) for part in ("number", "code") if match[part])
    if b"000-00-0000" in outline:
        for match in re.finditer(_DASHED_SSN, text):
            if not re.search(_OTHER_NUMBER, _before(match)):
                yield match.span()
    if "cv" in lowered or "security" in lowered:
        yield from (match.span(1) for match in re.finditer(_SECURITY_CODE, text))
    if any(map(lowered.__contains__, _IDENTITY_HINTS)):
        yield from (match.span(1) for match in re.finditer(_IDENTITY_NUMBER, text))


def _before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - _REACH, 0) : match.start()]


def _is_card(match: re.Match[str]) -> bool:
    before, after = _before(match), match.string[match.end() : match.end() + _REACH]
    if re.search(_OTHER_NUMBER, before):
        return False
    if re.search(_CALLED_A_CARD, before) or re.search(_SECURITY_CODE, after):
        return True  # Even with a typing error.
    # One in ten long numbers passes the check by chance, so something else must point to a card.
    digits = re.sub(r"\D", "", match["number"])
    is_hinted = match["gap"] or match["expiry"] or re.search(_CARD_WORD, f"{before} {after}")
    return bool(is_hinted) and digits[0] in "23456" and _passes_luhn_check(digits)


def _passes_luhn_check(digits: str) -> bool:
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(value, 10)) for value in weighted) % 10 == 0
