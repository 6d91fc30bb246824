"""Whether a request is general, when no word says that it lasts.

"Put prices in euros" is about all prices and "Put the price in this table" about one. No single
sign settles it, so a logistic model weighs them. `benchmarks/fit_instructions.py` fits it.
"""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, takewhile
from pathlib import Path

from athena_core.extract.standing.phrasebook import find, opens
from athena_core.extract.standing.requests import Request, first_request, sets_task, sort_of_verb
from athena_core.extract.standing.shapes import among, reach, shapes, topics

WEIGHTS_FILE = Path(__file__).with_name("weights.json")

# Nobody minds only once how replies open, which units they use, or what pads them.
_DECISIVE = (
    {"ban: framing"},
    {"stop: framing"},
    {"style: about convention", "none first"},
    {"preferring: about convention", "none first"},
    {"style: about padding", "plural topic", "none first"},
)
_PHRASES = ("once", "marker", "grievance", "each_work", "quantifier")


def is_general(sentence: str, before: Sequence[str], after: Sequence[str]) -> bool:
    """Whether a plain sentence, among the others of its message, asks for something in general."""
    seen, weights = signs(sentence, before, after), _weights()
    return any(map(seen.issuperset, _DECISIVE)) or sum(weights.get(sign, 0) for sign in seen) > 0


def signs(sentence: str, before: Sequence[str], after: Sequence[str]) -> set[str]:
    """Name what can be seen in a request and around it; nothing, if it cannot be general."""
    request = first_request(sentence)
    if request is None or find("<idiom>, <own_plan>, <waiting>, <errand>, :$", sentence):
        return set()
    if any(map(_sets_work, before)) or opens("<consenting>", [*before, sentence][0]):
        return set()
    mood, words = request.mood, request.action.split()
    found = {"request", f"mood: {mood}", *_of_company(before, after)}
    if not request.stated and words:
        verb, *words = words
        sort = sort_of_verb(verb)
        found |= {f"says: {verb}", f"verb: {sort}", f"{mood}: {sort} verb"}
        mood = sort if mood == "order" else mood
    setting, action = (list(shapes(part)) for part in (request.setting.split(), words))
    # These mean one thing after "don't", another after "write", so each counts twice.
    for sign in (*_of_reach(setting, action), *_of_wording(request, words)):
        found |= {sign, f"{mood}: {sign}"}
    return found.union(_of_structure(setting, action), _of_size(words))


def _sets_work(sentence: str) -> bool:
    """In "Write a haiku. No emojis." the ban belongs to the haiku."""
    asks = opens("<question>, <ordering>", sentence) or sets_task(sentence)
    return bool(asks) and not find("<grievance>", sentence)


def _of_reach(setting: list[str], action: list[str]) -> Iterator[str]:
    """Whether the request speaks of things in general or in particular, and where."""
    target = next((shape for shape in _main_clause(action) if shape != "me"), "no")
    yield f"{reach(target)} object"
    # A pronoun after something general points back at it: "archive threads once they end".
    reaches = [reach(shape) for shape in setting + action]
    yield next((each for each in reaches if each in ("general", "particular")), "none") + " first"
    if any(a in among("frames") and b == "general" for a, b in pairwise(reaches)):
        yield "general frame"


def _of_wording(request: Request, words: list[str]) -> Iterator[str]:
    sentence = request.setting + request.clause
    yield from (phrase for phrase in _PHRASES if find(f"<{phrase}>", sentence))
    if opens("<framing>", request.action):
        yield "framing"
    if find("<asking>", request.manner):
        yield "polite"
    if "only" in request.manner:
        yield "only"
    if named := topics([*request.setting.split(), *words]):
        yield from (f"about {topic}" for topic in named)
        yield f"topics: {min(len(named), 2)}"
    if topics([word for word in words if word.endswith("s")]):
        yield "plural topic"


def _of_structure(setting: list[str], action: list[str]) -> Iterator[str]:
    clause, whole = _main_clause(action), setting + action
    yield from (f"has: {shape}" for shape in clause)
    yield from (f"pair: {a} + {b}" for a, b in pairwise(["verb", *map(reach, clause), "end"]))
    yield from _asides("setting", setting)
    yield from _asides("tail", action[len(clause) :])
    general = sum(reach(shape) == "general" for shape in whole)
    yield from (f"general: {n + 1}" for n in range(min(general, 3)))
    if not among("choices").isdisjoint(whole):
        yield "choice"
    yield from _of_condition(setting)
    yield from _of_condition(action)


def _of_condition(part: list[str]) -> Iterator[str]:
    """A link can be dead many times, but "if it rains" is about one day."""
    start = next((n + 1 for n, shape in enumerate(part) if shape in among("conditions")), 0)
    if not start:
        return
    inside = list(takewhile(lambda each: each != "pause", map(reach, part[start : start + 4])))
    yield "condition"
    yield from (f"condition opens: {first}" for first in inside[:1])
    if not {"general", "a", "something"}.isdisjoint(inside):
        yield "general condition"
    if "particular" in inside:
        yield "particular condition"


def _of_size(words: list[str]) -> Iterator[str]:
    return (f"over {n} words" for n in (12, 16, 20) if len(words) > n)


def _of_company(before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    others = [*before, *after]
    yield from (f"other sentences: {n + 1}" for n in range(min(len(others), 3)))
    if sum(map(len, others)) > 70:
        yield "long message"
    if before and find("<grievance>", before[-1]):
        yield "after a complaint"
    for side, sentences in (("before", before), ("after", after)):
        for other in sentences:
            yield f"{side}: {_sort_of_sentence(other)}"
            yield from _asides("nearby", list(shapes(other.split())))
            yield from (f"nearby: {topic}" for topic in topics(other.split()))


def _sort_of_sentence(sentence: str) -> str:
    if opens("<question>", sentence):
        return "question"
    if (request := first_request(sentence)) is None:
        return "remark"
    if request.mood == "order":
        return sort_of_verb(request.action.partition(" ")[0]) + " verb"
    return request.mood


def _main_clause(action: list[str]) -> list[str]:
    return list(takewhile(lambda shape: shape not in among("joints"), action))


def _asides(place: str, part: list[str]) -> Iterator[str]:
    """Outside the main clause few shapes count, or a request would lose by giving its reason."""
    return (f"{place}: {each}" for each in among("telling").intersection(map(reach, part)))


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS_FILE.read_bytes()))
