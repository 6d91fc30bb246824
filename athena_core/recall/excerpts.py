"""Shortens a message by extraction: a person's key sentences, or the gist of a reply.

Every excerpt is the speaker's own words, in their order, with "…" for what is left out.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Set
from typing import NamedTuple

from athena_core.text.lexicon import SMALL_TALK
from athena_core.text.sentences import sentences
from athena_core.text.terms import terms

CHARACTERS_A_TOKEN = 4.3
_READ = 6000  # Characters of a long text that an excerpt is chosen from.
_LONGEST = 320  # A longer sentence is cut, at a comma if there is one.
_RUN_ON, _LEAST_CLAUSE = 130, 45  # Characters.
_WORTH_TELLING = 1.0  # As much as one new number or name.
_LIST = 3  # Points.
_CONSIDERED = 12  # Sentences.
_SELF_CONTAINED = 7  # A statement of this many terms needs no question after it to have a subject.

_FILLER = SMALL_TALK | frozenset(
    terms(
        """help advice tip guidance suggest suggestion idea example show give provide offer figure
        wonder kinda sorta maybe best make try need get go use code far currently free additional
        certainly step approach follow let’s ensure effectively"""
    )
)
_CODE = re.compile(r"(?s)```.*?(?:```|\Z)")
_SPECIFIC = re.compile(
    r"\d[\d,.:]*|(?<=[\w,] )[\"“(]?[A-Z][\w-]+|`[^`\n]+`"
    r"|\b(?:never|yesterday|tomorrow|today|ago|(?:last|next) \w+|decided|agreed|chose|instead)\b"
)
_REQUEST = (
    r"(?:(?:can|could|would|will|do) you|(?:how|what) (?:can|do|should|would|are|is|['’]s)"
    r"|what['’]s|should i|(?:got |do you have )?any (?:tips|advice|ideas|suggestions)"
    r"|is (?:that|this|it|there)|i['’]m (?:\w+ )?(?:wondering|not sure|unsure|hoping)"
    r"|i (?:want|need) to make sure|i['’]d (?:love|like|appreciate)|please)\b"
)
_CLOSING_REQUEST = re.compile(rf"(?i)(?:,| [-–—]) (?:(?:and|but|so) )*{_REQUEST}")
_OPENING_REQUEST = re.compile(rf"(?i)(?:(?:and|but|so|also),? )*{_REQUEST}")
_NEXT_CLAUSE = re.compile(
    rf"(?i)(?<=,) (?=(?:and|but|so|which|since|because|considering|especially|given)\b|{_REQUEST})"
)
_PREFERENCE = re.compile(
    r"(?i)\bI (?:\w+ly |always |much |do |don['’]t )?"
    r"(?:prefer|like|love|enjoy|hate|dislike|avoid|can['’]t stand)\b|\bI(?:['’]d| would) rather\b"
)
_REVISING = re.compile(r"(?i)(?:but|however|actually|sorry|no|wait|update|scratch that)\b")
# The ways to mark a reply's main points. The first that is used twice gives them.
_POINTS = [
    re.compile(rf"(?m)^{mark}([^\n*]{{3,90}}?)[:*]*(?:\*\*|$)")
    for mark in (
        r"#{2,4} +\**(?:Step |Phase )?\d+[.:] +\**",
        r"\d+\. +\*\*",
        r"#{2,4} +\**",
        r"(?:[-*] +)?\*\*",
    )
]
_SECTIONS = frozenset(
    terms("summary conclusion explanation introduction final thoughts considerations notes key")
)
_HEADING = re.compile(r"#+ |[\W\d]*\*\*[^*]+\*\*:?\s*$")
_LIST_ITEM = re.compile(r"[ \t]*(?:[-*•]|\d+\.)[ \t]+|[ \t]+")
_DRAFT = re.compile(r'^["“]|\b(?:[Mm]y|I (?:am|have|was))\b')
_ABOUT_THE_REPLY = re.compile(
    r"(?i)\b(?:here(?:['’]s| is| are)|let(?:['’]s| me| us)|feel free|if you have any|would you like"
    r"|(?:these|this|the following) (?:\w+ )?(?:steps|tips|strategies|approach|plan|changes))\b"
    r"|^by \w+ing\b"
)
_VERDICT = re.compile(
    r"(?i)\b(?:(?:I|I['’]d|would) (?:recommend|suggest)|(?:be|is|are) (?:the )?(?:best|better|wise)"
    r"|you should|(?:good|right|great|excellent) (?:call|choice|decision))"
)


class _Sentence(NamedTuple):
    text: str
    terms: frozenset[str]
    """Less those of pleasantries and of asking for help."""
    specifics: frozenset[str]
    """Its numbers, names and dates, and the words that mark a decision or a denial."""


def without_code(text: str) -> str:
    """Return the text with line breaks for its code blocks, so that offsets stay valid."""
    return _CODE.sub(lambda block: "\n" * len(block[0]), text) if "```" in text else text


def key_sentences(text: str, wanted: Set[str], tokens: float) -> str:
    """Return the sentences with most of the `wanted` terms and of the specifics, or "".

    The best one is given even if it exceeds `tokens`. A sentence that opens with "But" or
    "Actually" stays with the one before it.
    """
    whole = sentences(" \n".join(filter(None, _part_with(text, wanted).splitlines())))
    found = [_read(part) for one in whole for part in _clauses(_without_request(one, wanted))]
    wanted = wanted - _FILLER
    room, chosen, told = tokens * CHARACTERS_A_TOKEN, set[int](), set[str]()

    def worth(place: int) -> float:
        sentence = found[place]
        news = sentence.terms - told
        value = 2 * len(news & wanted) + min(len(sentence.specifics - told), 4)
        value += min(len(news), 8) // 3
        is_request = _OPENING_REQUEST.match(sentence.text) or sentence.text.endswith(":")
        return (value + 0.1 * len(news)) * (0.5 if is_request else 1) * (1 if place else 1.3)

    places = (place for place, sentence in enumerate(found) if sentence.terms)
    left = set(sorted(places, key=worth, reverse=True)[:_CONSIDERED])
    while left and room > 0:
        left.remove(best := max(left, key=lambda place: (worth(place), -place)))
        is_revised = any(_revises(after.text) for after in found[best + 1 : best + 2])
        group = {best, best + 1} - chosen if is_revised else {best}
        size = sum(len(found[place].text) for place in group)
        if chosen and worth(best) < _WORTH_TELLING:
            break
        if not chosen or size <= room:
            chosen, left, room = chosen | group, left - group, room - size
            told.update(*(found[place].terms | found[place].specifics for place in group))
    text = _joined((place, found[place].text) for place in sorted(chosen))
    if chosen and (first := min(chosen)) and found[first - 1].text.endswith(","):
        text = f"…{text}"
    is_cut = chosen and any(sentence.terms for sentence in found[max(chosen) + 1 :])
    return f"{text.rstrip('.,…')}…" if is_cut else text


def without_requests(text: str, wanted: Set[str]) -> str:
    """Return the whole text less each closing "…, can you help me with that?"."""
    for sentence in sentences(text) if _CLOSING_REQUEST.search(text) else ():
        text = text.replace(sentence, _without_request(sentence, wanted))
    return text


def preference_in(text: str) -> str:
    """Return the first sentence in which the speaker says what they like or dislike, or ""."""
    found = (
        (s for s in sentences(text) if _PREFERENCE.search(s)) if _PREFERENCE.search(text) else ()
    )
    return next((_read(_without_request(sentence, frozenset())).text for sentence in found), "")


def gist(reply: str, asked: str, tokens: float) -> str:
    """Return a reply's most central sentences and then its main points, or "" if it says nothing.

    What only repeats `asked`, the message that it answers, counts for little.
    """
    reply = without_code(reply[:_READ])
    known, room = set(terms(asked[:_READ])), tokens * CHARACTERS_A_TOKEN
    points = _main_points(reply)
    lines = [s for s in dict.fromkeys(reply.splitlines()) if s.strip() and not _HEADING.match(s)]
    found, weights = list[_Sentence](), list[float]()
    for place, line in enumerate(lines):
        mark = _LIST_ITEM.match(line)
        # A reply states its verdict at its start or its end. A list item is one detail of many.
        weight = 0.4 if mark else 1 if place == 0 or place >= len(lines) - 2 else 0.75
        for text in sentences(line[mark.end() if mark else 0 :].replace("**", "")):
            is_aside = text[-1] in ":?" or _ABOUT_THE_REPLY.search(text) or _DRAFT.search(text)
            # Around a list of points, a sentence with no verdict only restates the request.
            is_framing = len(points) >= _LIST and not mark and not _VERDICT.search(text)
            found.append(_read(text))
            weights.append(weight * (0.4 if is_aside else 1) * (0.3 if is_framing else 1))
    counts = Counter(term for sentence in found for term in sentence.terms if term[2:])
    counts.update(2 * terms(" ".join(points)))

    def worth(place: int) -> float:
        text, held, specifics = found[place]
        value = sum(math.log(1 + counts[term]) * (0.2 if term in known else 1) for term in held)
        return (value + min(len(specifics), 3)) / math.sqrt(len(text) + 60) * weights[place]

    chosen: list[int] = []
    for_points = min(0.9 * room, sum(len(point) + 2 for point in points))
    for place in sorted(range(len(found)), key=worth, reverse=True)[:_CONSIDERED]:
        size = len(found[place].text)
        if found[place].terms and (not chosen or size <= room - for_points):
            chosen.append(place)
            room -= size
    said = _joined((place, found[place].text) for place in sorted(chosen))
    told, room = set(terms(said)), max(room, 0.8 * for_points)
    news = (point for point in points if 2 * len(set(terms(point)) - told) > len(terms(point)))
    listed = [point for point in news if (room := room - len(point) - 2) >= 0]
    return " … ".join(filter(None, (said, "; ".join(listed)))) if len(listed) > 1 else said


def _main_points(reply: str) -> list[str]:
    for pattern in _POINTS:
        found = dict.fromkeys(pattern.findall(reply))
        if len(points := [p for p in found if set(terms(p)) - _FILLER - _SECTIONS]) > 1:
            return points
    return []


def _part_with(text: str, wanted: Set[str]) -> str:
    """Return the text or, of a long one, the opening and the lines with a wanted term."""
    if len(text) <= _READ:
        return text
    lines = text[_READ // 3 : 20 * _READ].splitlines()[1:]
    later = "\n".join(line for line in lines if line and not wanted.isdisjoint(terms(line)))
    return f"{text[: _READ // 3]}\n{later}"[:_READ]


def _read(sentence: str) -> _Sentence:
    if len(sentence) > _LONGEST:
        head = sentence[:_LONGEST]
        comma = head.rfind(", ", _LONGEST // 2)
        sentence = f"{head[:comma] if comma > 0 else head.rsplit(' ', 1)[0]}…"
    specifics = frozenset(_SPECIFIC.findall(sentence))
    return _Sentence(sentence, frozenset(terms(sentence)) - _FILLER, specifics)


def _clauses(sentence: str) -> list[str]:
    """Return a sentence or, if it runs on, its clauses."""
    if len(sentence) <= _RUN_ON:
        return [sentence]
    first, *others = _NEXT_CLAUSE.split(sentence)
    clauses = [first]
    for other in others:
        if min(len(clauses[-1]), len(other)) < _LEAST_CLAUSE:
            clauses[-1] += f" {other}"
        else:
            clauses.append(other)
    return clauses


def _revises(sentence: str) -> bool:
    return bool(_REVISING.match(sentence)) and not _OPENING_REQUEST.match(sentence)


def _without_request(sentence: str, wanted: Set[str]) -> str:
    """Cut off a closing "…, can you help me with that?", unless it holds something needed."""
    for request in _CLOSING_REQUEST.finditer(sentence, 0, _LONGEST):
        head, tail = _read(sentence[: request.start()]), _read(sentence[request.start() :])
        news = tail.terms - head.terms
        is_clear = len(head.terms) >= _SELF_CONTAINED and (
            head.specifics or news.isdisjoint(wanted)
        )
        if head.terms and tail.specifics <= head.specifics and (is_clear or len(news) < 2):
            return f"{head.text}…"
    return sentence


def _joined(placed: Iterable[tuple[int, str]]) -> str:
    text, last = "", None
    for place, sentence in placed:
        is_next = last is None or place == last + 1 or text.endswith("…")
        text, last = f"{text}{' ' if is_next else ' … '}{sentence}", place
    return text.lstrip()
