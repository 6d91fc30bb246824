"""What a person says themselves, as against what they paste, quote or make up."""

import re

LONGEST = 3000  # A longer message is a paste with a few words before or after it.
MARGIN = 600

_WRAPPED = re.compile(r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)", re.DOTALL)
_QUOTED = re.compile(r'^ {0,3}>.*|"[^"]*"|“[^“”]*”', re.MULTILINE)
_TITLE_WORDS = 4  # A quotation this short may be a title or a name.

# After any of these, the rest of the message is someone else's, or is not meant.
_HANDOVER = re.compile(
    r"""
    \n\W{0,12}(?:from:|subject:|dear\ |forwarded\ message|begin\ forwarded|original\ message)
    | \b(?:wrote|writes|says|said|reads|sent|texted|replied|e-?mail|message|letter|text|draft|post
        |review|transcript|article|story|essay|poem|lyrics|bio|paragraph|sentence|passage|following
        |below|this|translate|rewrite|proofread|summari[sz]e|paraphrase)\b[^\n:.?!]{0,50}:(?=\s)
    | [\n.!?,]\ ?(?:let's\ |let\ us\ |just\ |now\ )?
        (?:pretend|imagine|suppose|assume|hypothetically|role-?play|act\ as|say\ (?:that|i)\b)
    """,
    re.VERBOSE,
)


def own_words(text: str) -> str:
    """Return the parts of a person's message that speak for them, a few thousand characters."""
    if "```" in text or '"""' in text:
        text = _WRAPPED.sub("\n", text)
    if len(text) > LONGEST:
        head, tail = text[:MARGIN], text[-MARGIN:]
        # Only whole paragraphs, or failing that whole sentences, so that none is misread.
        first = head.partition("\n\n")[0] if "\n\n" in head else head[: head.rfind(". ") + 1]
        last = tail.rpartition("\n\n")[2] if "\n\n" in tail else tail.rpartition(". ")[2]
        text = f"{first}\n{last}"
    if '"' in text or ">" in text or "“" in text:
        text = _QUOTED.sub(lambda quote: quote[0] if _is_title(quote[0]) else "…", text)
    handover = _HANDOVER.search(f"\n{text}".lower())
    return text[: handover.start()] if handover else text


def _is_title(quote: str) -> bool:
    return quote.count(" ") < _TITLE_WORDS and quote[0] in '"“'
