"""What a person says themselves, as against what they paste, quote or make up."""

import re
from collections.abc import Iterator
from itertools import takewhile

from athena_core.extract.reader.rules import rules
from athena_core.extract.standing.pasted import own_sentences
from athena_core.text.sentences import sentences

LONGEST = 3000  # A longer message is a paste with a few words before or after it.
MARGIN = 600
MOST_SENTENCES = 40
_TITLE_WORDS = 4  # A quotation this short may be a title or a name.

_CODE = re.compile(r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)", re.DOTALL)
_QUOTED = re.compile(r"""^ {0,3}>.*|"[^"]*"|“[^“”]*”|(?<!\w)'I\b.{9,200}?'(?!\w)""", re.MULTILINE)
_PREFACE = re.compile(
    r"(?i)\W{0,4}(?:(?:please|quick|important|side|just) )?"
    r"(?:(?P<task>reminder|note to self)|(?:remember|note)(?: this)?):(?= *(?P<next>\w*))"
)
_MAKE_BELIEVE = re.compile(
    r"(?i)(?:(?:ok|okay|now|so|just|please),? )?(?:let['’]?s )?"
    r"(?:pretend|imagine|suppose|assume|hypothetically|role-?play|act as|say (?:that|i)\b)"
)


def own_words(text: str) -> list[str]:
    """Return the sentences of a person's message that speak for them."""
    text = _unquoted(text)
    if preface := _PREFACE.match(text):
        errand = preface["task"] and preface["next"].lower() in rules().tasks.errands
        text = ("TODO:" if errand else "") + text[preface.end() :]
    may_paste = ": " in text or "\n" in text or "this?" in text or "this." in text
    said = [sentence.text for sentence in own_sentences(text)] if may_paste else sentences(text)
    said = list(takewhile(lambda s: not _MAKE_BELIEVE.match(s), said[:MOST_SENTENCES]))
    return list(_labelled(said)) if ":\n" in text else said


def _labelled(said: list[str]) -> Iterator[str]:
    """Give each errand of a list its heading: "To do: call the vet"."""
    heading = ""
    for sentence in said:
        item = sentence.lstrip("0123456789.)[] ")
        if sentence.endswith(":") and sentence[:-1].lower() in rules().labels:
            heading = sentence
        elif heading and item.partition(" ")[0].lower() in rules().tasks.errands:
            yield f"{heading} {item}"
        else:
            yield sentence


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
