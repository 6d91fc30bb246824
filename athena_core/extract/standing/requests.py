"""The grammar of a request: whether a sentence asks for something, and whether for good.

A sentence is taken in its plain form.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from athena_core.extract.standing.phrasebook import find, opens, pattern, skip
from athena_core.extract.standing.shapes import kinds

VERBS = ("human", "style", "task", "errand", "conduct", "other")
MOST_CLAUSES = 12
STATEMENTS = ("excusing", "disliking", "preferring", "wanting")


class Request(NamedTuple):
    """A sentence, split where the thing that it asks for begins."""

    setting: str
    """What comes before the request: "when i ask for code ,"."""
    manner: str
    """How it is put: "could you please never"."""
    action: str
    """From the verb on."""
    stated: str = ""
    """The sort of statement, if the request has no verb of its own: "wanting" for "i want"."""

    @property
    def mood(self) -> str:
        """An "order", a "ban", a habit to "stop", or the sort of statement."""
        if self.stated or not self.negative:
            return self.stated or "order"
        return "stop" if find("<stop>", self.manner) else "ban"

    @property
    def clause(self) -> str:
        return self.manner + self.action

    @property
    def negative(self) -> bool:
        return bool(find("<not>", self.manner))


def may_ask(text: str) -> bool:
    """Whether a message as written could hold a request, judged in a few microseconds."""
    lower = text.lower().replace("’", "'").rstrip()
    sentences = re.split(r"[.!?]\s", lower)
    if len(sentences) > 1 and "?" in lower:  # Whatever it asks for belongs to its question.
        asked = re.search(r"you (?:keep|always)|(?:can|could|would) you (?:please )?(\w+)", lower)
        return bool(asked and sort_of_verb(asked[1] or "") not in ("task", "errand"))
    clauses = ",".join(sentences).split(",")
    return any(_may_open_request(clause.split(), len(sentences) == 1) for clause in clauses)


def _may_open_request(words: list[str], alone: bool) -> bool:
    """An unknown first word passes for a verb only in a message of one sentence."""
    openers = kinds("openers")
    if "wishing" in map(openers.get, words) or words[:2] == ["i", "like"]:
        return True
    first = next((word for word in words if openers.get(word) != "aside"), "")
    if first in openers or sort_of_verb(first) != "unlisted":
        return True
    return alone and first not in kinds("determiners") and first not in kinds("links")


@lru_cache(maxsize=4096)
def sort_of_verb(word: str) -> str:
    """Name the list of verbs that holds the word, which may end in "ing"."""
    root = word.removesuffix("ing")
    forms = (word, root, f"{root}e", root[:-1]) if root != word else (word,)
    listed = (sort for form in forms for sort in VERBS if opens(f"<{sort}_verb>", form))
    return next(listed, "unlisted")


def requests(sentence: str) -> Iterator[Request]:
    """Yield each clause that tells or asks the listener to do something."""
    asked = False
    for start in _clause_starts(sentence):
        setting, clause = sentence[:start], sentence[start:]
        action = skip("<manner>", clause)
        request = Request(setting, clause[: len(clause) - len(action)], action)
        if _has_verb(request) and (asked or _is_addressed(request)):
            asked = True
            yield request


@lru_cache(maxsize=16)
def first_request(sentence: str) -> Request | None:
    """Return the sentence's first request, or else the wish, dislike or rule that it states."""
    if request := next(requests(sentence), None):
        return request
    if find("<reporting>", sentence):
        return None
    for start in _clause_starts(sentence):
        rest = skip("<opening>", sentence[start:])
        setting = sentence[: len(sentence) - len(rest)]
        if opens("<general_subject>(?= <obliging> )", rest):
            return Request(setting, "", rest, "requiring")
        for sort in STATEMENTS:
            if lead := opens(f"<{sort}>", rest):
                return Request(setting, rest[: lead.end() + 1], rest[lead.end() + 1 :], sort)
    rest = skip("<manner>", sentence)
    manner = sentence[: len(sentence) - len(rest)]
    if opens("<likely_verb>", rest):
        return Request("", manner, rest)
    return Request("", manner, rest, "fragment") if find("<urging>", sentence) else None


def is_marked(sentence: str) -> bool:
    """Whether the sentence asks for something and says in so many words that it lasts."""
    if find("<once>", sentence) and not find("<for_good>", sentence):
        return False
    if any(_is_marked(r) and not find("<idiom>", r.clause) for r in requests(sentence)):
        return True
    rest = skip("<opening>", sentence)
    if opens("<stated_rule>", rest):
        return not find("<idiom>", rest)
    marker = find("<marker>", sentence)
    marked = marker and marker.start() < len(sentence) - len(rest)
    return bool(marked and opens("<stated_after_marker>", rest))


def sets_task(sentence: str) -> bool:
    """Whether the sentence asks for one piece of work."""
    return any(opens("<task_verb>", r.action) and not r.negative for r in requests(sentence))


def is_about_style(sentence: str) -> bool:
    """Whether the sentence says how to reply, so that it may continue an instruction."""
    request = next(requests(sentence), None)
    if request is None or find("<once>, <idiom>", sentence):
        return False
    return request.negative or bool(
        opens("<style_verb>, <remedy>", request.action) or find("instead$, ^just", sentence)
    )


def _clause_starts(sentence: str) -> list[int]:
    starts = {0, *(comma.end() + 1 for comma in pattern("<comma>").finditer(sentence))}
    starts |= {word.start() for word in pattern("<new_clause>").finditer(sentence)}
    if condition := find("<any_condition>", sentence):  # Often with no comma after it.
        words = pattern("<after_condition>").finditer(sentence, condition.end())
        starts |= {word.start() for word in words}
    return sorted(starts)[:MOST_CLAUSES]


def _has_verb(request: Request) -> bool:
    word = request.action.partition(" ")[0]
    if find("<before_gerund>", request.manner):
        return word.endswith("ing") or bool(find("avoid", request.manner))
    if opens("<verb>(?! <after_noun> )", request.action):
        return True
    if find("<before_past>", request.manner):  # "I'd rather you kept it short."
        return word.endswith("ed") or bool(opens("<past_verb>", word))
    if find("do not( ever)?$", request.manner.rstrip()):
        return bool(word) and not opens("<small_word>, know, think", word)
    # A verb that is not listed shows itself by its place: "reconcile the totals".
    return bool(opens("<unlisted_verb>", request.action))


def _is_addressed(request: Request) -> bool:
    """Rule out "he said, never ..." and the later verbs of "I wake, stretch, and always run"."""
    if find("<reporting>", request.setting):
        return False
    if not request.setting or find("<turning_to_you>", request.manner):
        return True
    goes_on = opens("and, but", request.manner) or find(r"<comma> (and|or) \w+", request.action)
    conditional = opens("<condition>", skip("<opening>", request.setting))
    return not (find("<narrating>", request.setting) or (goes_on and not conditional))


def _is_marked(request: Request) -> bool:
    """Whether the request says in so many words that it lasts."""
    if find("<always>", request.manner) or find("<marker>", request.setting + request.manner):
        return not find("<each_time>", request.setting) or not opens("<repairing>", request.action)
    # In "suggest how I can save from now on", the marker belongs to the question.
    marker = find("<closing_marker>", request.action)
    inquires = not request.negative and opens("<task_verb>", request.action)
    if marker and not (inquires and find("<inquiry>", request.action[: marker.start()])):
        return True
    if request.negative:
        return bool(find("<any_more>, ever", request.action))
    return bool(opens("<naming>", request.action))
