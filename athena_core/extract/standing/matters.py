"""What an instruction is about, so that a later one can repeat, replace or withdraw it.

Every function takes a sentence in its plain form.
"""

from typing import Any, NamedTuple

from athena_core.extract.standing.phrasebook import book, find, pattern, without
from athena_core.extract.standing.requests import requests
from athena_core.knowledge.instructions import UNNAMED
from athena_core.text.terms import terms

Terms = frozenset[str]

# Stop words that still tell two instructions apart.
_TELLING = frozenset(("before", "after", "above", "below", "off"))


class Gist(NamedTuple):
    """An instruction in terms, as a `Directive` keeps them.

    "Use Celsius for baking" has the subject {bake, temperature} and the value {celsius}.
    """

    subject: Terms
    value: Terms
    negative: bool
    rejects: Terms
    compound: bool


class _Choice(NamedTuple):
    matter: str
    value: Terms
    rest: str


def gist(sentence: str) -> Gist:
    """Read an instruction."""
    wanted, unwanted = _split_contrast(sentence)
    request = next(requests(wanted), None)
    negative = request.negative if request else bool(find("<not>, <disliking>", wanted))
    compound = bool(request and find("<further_request>", request.action))
    if request and not find("<condition>, <grievance>", request.setting):
        wanted = request.action  # What came before only gave a reason.
    subject, value = _subject_and_value(wanted)
    if value and find("<limit>", wanted):  # "Never over 50 words" sets a value; it bans none.
        negative = False
    rejects = mentioned(unwanted) or frozenset([UNNAMED] if find("instead", sentence) else [])
    return Gist(subject or frozenset(sentence.split()), value, negative, rejects, compound)


def mentioned(phrase: str) -> Terms:
    """Return the terms by which the phrase names an instruction."""
    subject, value = _subject_and_value(phrase)
    return subject | value


def _split_contrast(sentence: str) -> tuple[str, str]:
    """Part what is wanted from what it replaces, as in "B, not A" and "do not use A, use B"."""
    asked = list(requests(sentence))
    if asked and (ban := asked[0]).negative:
        for later in asked[1:]:
            unwanted = later.setting[len(ban.setting + ban.manner) :]
            if not later.negative and _are_alternatives(unwanted, later.clause):
                return ban.setting + later.clause, unwanted
    elif contrast := find("<contrast>", sentence):
        before, after = sentence[: contrast.start()], sentence[contrast.end() + 1 :]
        scope = find("<condition>, <comma>", after)
        end = scope.start() if scope and scope.start() else len(after)
        return before + after[end:], after[:end]
    return sentence, ""


def _are_alternatives(unwanted: str, wanted: str) -> bool:
    old, new = _choice(unwanted), _choice(wanted)
    return bool(
        unwanted and (find("instead", wanted) or (old and new and old.matter == new.matter))
    )


def _subject_and_value(text: str) -> tuple[Terms, Terms]:
    if choice := _choice(text):
        rest = without(book()["matters"][choice.matter]["implied"], without("<light>", choice.rest))
        return _terms(rest).union(terms(choice.matter)), choice.value
    if limit := find("<limit>", text):
        bound, _, amount = limit[0].partition(" ")
        return _terms(text.replace(limit[0], bound)), frozenset([amount.replace(" ", "")])
    if direction := find("<direction>", text):  # The same terms, but not the same way round.
        return _terms(text) | {"to-" + direction[0].rpartition(" ")[2]}, frozenset()
    return _terms(text), frozenset()


def _choice(text: str) -> _Choice | None:
    """Return the matter that the text settles, its value, and the text without that value."""
    # A value inside a condition, as in "when I write in French", is part of the subject.
    request = next(requests(text), None)
    start = len(request.setting) if request else 0
    condition = pattern("when(ever)?, if, unless").search(text, start + 1)
    end = condition.start() if condition else len(text)
    for matter, rule in book()["matters"].items():
        if "any" in rule and (lead := pattern(rule["any"]).search(text, start, end)):
            given, _, scope = text[lead.end() : end].partition(" in ")
            value = _terms(given) or frozenset(given.split())
            return _Choice(matter, value, f"{text[: lead.end()]} {scope} {text[end:]}")
        if len(named := _named_values(rule, text, start, end)) == 1:
            name, (left, right) = named.popitem()
            return _Choice(matter, frozenset([name]), text[:left] + text[right:])
    return None


def _named_values(
    rule: dict[str, Any], text: str, start: int, end: int
) -> dict[str, tuple[int, int]]:
    values = {**rule.get("values", {}), "": rule.get("names")}
    return {
        name or match[0].replace(" ", "-"): match.span()
        for name, phrases in values.items()
        if phrases
        for match in pattern(phrases).finditer(text, start, end)
    }


def _terms(text: str) -> Terms:
    kept = without("<light>", text)
    return frozenset(terms(kept)) | _TELLING.intersection(kept.split())
