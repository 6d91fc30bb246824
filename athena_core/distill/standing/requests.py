"""The grammar of a request: whether a sentence asks for something, and whether for good.

Every function takes a sentence in its plain form.
"""

from collections.abc import Iterator
from typing import NamedTuple

from athena_core.distill.standing.phrasebook import find, opens, pattern, skip

MOST_CLAUSES = 12


class Request(NamedTuple):
    """A sentence, split where the thing that it asks for begins."""

    setting: str
    """What comes before the request: "when i ask for code ,"."""
    manner: str
    """How it is put: "could you please never"."""
    action: str
    """From the verb on."""

    @property
    def clause(self) -> str:
        return self.manner + self.action

    @property
    def negative(self) -> bool:
        return bool(find("<not>", self.manner))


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


def is_standing(sentence: str, *, alone: bool) -> bool:
    """Whether the sentence asks for something beyond the next reply.

    `alone` says that its message sets no task that a bare "no emojis" could belong to.
    """
    if find("<once>", sentence) and not find("<for_good>", sentence):
        return False
    for request in requests(sentence):
        meant = not find("<idiom>", request.clause)
        if meant and (_is_marked(request) or (alone and _is_habit(request))):
            return True
    rest = skip("<opening>", sentence)
    if opens("<stated_rule>", rest) or (alone and opens("<stated_taste>", rest)):
        return not find("<idiom>", rest)
    marker = find("<marker>", sentence)
    marked = marker and marker.start() < len(sentence) - len(rest)
    return bool(marked and opens("<stated_after_marker>", rest))


def sets_task(sentence: str) -> bool:
    """Whether the sentence asks for one piece of work."""
    return not find("<marker>, always, never", sentence) and any(
        opens("<task_verb>", request.action) and not request.negative and not _is_habit(request)
        for request in requests(sentence)
    )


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
    if condition := find("<each_time>, ^(when|if) (i|you)", sentence):  # Often with no comma.
        words = pattern("<after_condition>").finditer(sentence, condition.end())
        starts |= {word.start() for word in words}
    return sorted(starts)[:MOST_CLAUSES]


def _has_verb(request: Request) -> bool:
    word = request.action.partition(" ")[0]
    if find("<before_gerund>", request.manner):
        return _is_verb_with("ing", word) or bool(find("avoid", request.manner))
    if opens("<verb>(?! <after_noun> )", request.action):
        return True
    if find("<before_past>", request.manner):  # "I'd rather you kept it short."
        return _is_verb_with("ed", word) or bool(opens("<past_verb>", word))
    # A verb that is not listed shows itself by its place: "always reconcile the totals".
    marked = find("always, never, please, <lasting>", request.manner)
    return bool(marked and opens("<unlisted_verb>", request.action))


def _is_verb_with(ending: str, word: str) -> bool:
    root = word.removesuffix(ending)
    return root != word and any(opens("<verb>", form) for form in (root, f"{root}e", root[:-1]))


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
        stops = find("<stop>", request.manner) and not opens("<one_action>", request.action)
        grieved = find("<grievance>", request.setting)
        return bool(
            stops or grieved or find("<any_more>, ever, again$, <each_work>", request.action)
        )
    if find("<grievance>", request.setting) and opens("<remedy>", request.action):
        return True
    recurring = find("<each_work>", request.setting + request.action)
    return bool(
        (recurring and opens("<shaping>", request.action)) or opens("<naming>", request.action)
    )


def _is_habit(request: Request) -> bool:
    if request.negative:
        return bool(opens("<bad_habit>", request.action))
    return bool(opens("<good_habit>", request.action) or find("<speaking>", request.clause))
