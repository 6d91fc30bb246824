"""What an instruction is about, so that a later one can repeat, replace or withdraw it."""

from typing import NamedTuple

from athena_core.distill.standing.phrasebook import book, find, pattern, without
from athena_core.distill.standing.requests import requests
from athena_core.knowledge.instructions import UNNAMED
from athena_core.text.terms import terms

# Stop words that still tell two instructions apart.
_TELLING = frozenset(("before", "after", "above", "below", "off"))


class Gist(NamedTuple):
    """An instruction reduced to terms. "Use Celsius for baking" has the subject "bake" and
    "temperature", and the value "celsius"."""

    subject: frozenset[str]
    value: frozenset[str]
    negative: bool
    rejects: frozenset[str] = frozenset()
    """What it is to be done instead of."""
    compound: bool = False
    """It asks for several things, so that contradicting one of them does not end it."""


def gist(sentence: str) -> Gist:
    """Read an instruction in its plain form."""
    sentence, rejected = _split_contrast(sentence)
    asked = list(requests(sentence))
    negative = asked[0].negative if asked else bool(find("<not>, no, <disliking>", sentence))
    if asked and not find("<condition>, <each_work>", asked[0].setting):
        sentence = asked[0].manner + asked[0].action  # The rest only gives a reason.
    compound = bool(
        find(
            "(and|but|<comma>) (also |then )?(<not>|always|<verb>)",
            asked[0].action if asked else "",
        )
    )
    subject, value = _subject_and_value(sentence)
    if not subject and not value:
        subject = frozenset(sentence.split())
    if find("<limit>", sentence) and value:  # "Never over 50 words" sets a value; it bans none.
        negative = False
    rejects = frozenset().union(*_subject_and_value(rejected))
    if not rejects and find("instead", sentence):
        rejects = frozenset([UNNAMED])
    return Gist(subject, value, negative, rejects, compound)


def mentioned(phrase: str) -> frozenset[str]:
    """Return the terms by which a withdrawal names its instruction."""
    subject, value = _subject_and_value(phrase)
    return subject | value


def _split_contrast(sentence: str) -> tuple[str, str]:
    """Part what is wanted from what it replaces, as in "B, not A" and "do not use A, use B"."""
    first, *later = [*requests(sentence)] or [None]
    if first and first.negative:
        for second in later:
            unwanted = second.setting[len(first.setting + first.manner) :]
            wanted = second.manner + second.action
            if not second.negative and unwanted and _are_alternatives(unwanted, wanted):
                return first.setting + wanted, unwanted
    elif contrast := find("<contrast>", sentence):
        before, after = sentence[: contrast.start()], sentence[contrast.end() + 1 :]
        scope = find("<condition>, <comma>", after)
        end = scope.start() if scope else len(after)
        return before + after[end:], after[:end]
    return sentence, ""


def _are_alternatives(unwanted: str, wanted: str) -> bool:
    matter = _matter(unwanted)
    return bool(find("instead", wanted) or (matter and (_matter(wanted) or [""])[0] == matter[0]))


def _subject_and_value(text: str) -> tuple[frozenset[str], frozenset[str]]:
    if found := _matter(text):
        matter, value, rest = found
        implied = book()["matters"][matter]["implied"]
        return _terms(without(implied, without("<light>", rest))) | {*terms(matter)}, value
    if limit := find("<limit>", text):
        bound, _, amount = limit[0].partition(" ")
        return _terms(text.replace(limit[0], bound)), frozenset([amount.removeprefix("on ").replace(" ", "")])
    if direction := find("<direction>", text):  # The same terms, but not the same way round.
        return _terms(text) | {"to-" + direction[0].rpartition(" ")[2]}, frozenset()
    return _terms(text), frozenset()


def _matter(text: str) -> tuple[str, frozenset[str], str] | None:
    """Return the matter that the text settles, its value, and the text without that value."""
    # A value in a condition ("when I write in French") is part of the subject.
    request = next(requests(text), None)
    start = len(request.setting) if request else 0
    condition = pattern("when(ever)?, if, unless").search(text, start + 1)
    end = condition.start() if condition else len(text)
    for matter, rule in book()["matters"].items():
        if "any" in rule and (lead := pattern(rule["any"]).search(text, start, end)):
            given, _, rest = text[lead.end() : end].partition(" in ")
            return (
                matter,
                _terms(given) or frozenset(given.split()),
                f"{text[: lead.end()]} {rest} {text[end:]}",
            )
        values = {**rule.get("values", {}), "": rule.get("names")}
        found = [
            (name or match[0], match)
            for name, phrases in values.items()
            if phrases
            for match in pattern(phrases).finditer(text, start, end)
        ]
        if len({name for name, _ in found}) == 1:
            name, match = found[0]
            return (
                matter,
                frozenset([name.replace(" ", "-")]),
                text[: match.start()] + text[match.end() :],
            )
    return None


def _terms(text: str) -> frozenset[str]:
    kept = without("<light>", text)
    return frozenset(terms(kept)) | (_TELLING & {*kept.split()})
