"""What a person says themselves, as against what they paste, quote or make up."""

import re

from athena_core.distill.standing.pasted import own_sentences
from athena_core.text.sentences import sentences

LONGEST = 3000  # A longer message is a paste with a few words before or after it.
MARGIN = 600
MOST_SENTENCES = 40
_TITLE_WORDS = 4  # A quotation this short may be a title or a name.

_CODE = re.compile(r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)", re.DOTALL)
_QUOTED = re.compile(r"""^ {0,3}>.*|"[^"]*"|“[^“”]*”|(?<!\w)'I\b.{9,200}?'(?!\w)""", re.MULTILINE)
_PREFACE = re.compile(
    r"(?i)\W{0,4}(?:(?:please|quick|important|side|just) )?(?:remember|note)(?: this| to self)?:"
)
_MAKE_BELIEVE = re.compile(
    r"(?i)(?:(?:ok|okay|now|so|just|please),? )?(?:let['’]?s )?"
    r"(?:pretend|imagine|suppose|assume|hypothetically|role-?play|act as|say (?:that|i)\b)"
)


def own_words(text: str) -> list[str]:
    """Return the sentences of a person's message that speak for them."""
    text = _unquoted(text)
    if preface := _PREFACE.match(text):
        text = text[preface.end() :]
    may_paste = ": " in text or "\n" in text or "this?" in text or "this." in text
    said = [sentence.text for sentence in own_sentences(text)] if may_paste else sentences(text)
    for position, sentence in enumerate(said[:MOST_SENTENCES]):
        if _MAKE_BELIEVE.match(sentence):
            return said[:position]
    return said[:MOST_SENTENCES]


def _unquoted(text: str) -> str:
    if "```" in text or '"""' in text:
        text = _CODE.sub("\n", text)
    if len(text) > LONGEST:
        head, tail = text[:MARGIN], text[-MARGIN:]
        # Only whole paragraphs, or failing that whole sentences, so that none is misread.
        first = head.partition("\n\n")[0] if "\n\n" in head else head[: head.rfind(". ") + 1]
        last = tail.rpartition("\n\n")[2] if "\n\n" in tail else tail.rpartition(". ")[2]
        text = f"{first}\n{last}"
    if '"' in text or ">" in text or "“" in text or "'I" in text:
        text = _QUOTED.sub(lambda quote: quote[0] if _is_title(quote[0]) else "…", text)
    return text


def _is_title(quote: str) -> bool:
    return quote.count(" ") < _TITLE_WORDS and quote[0] in '"“' and quote[1:3] not in ("I ", "I'")
