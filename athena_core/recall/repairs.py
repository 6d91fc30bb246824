"""Pairs tool calls with their results, and finds what ended each failure."""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from athena_core.extract.summary import clipped
from athena_core.recall.calls import ToolCall, calls_in
from athena_core.recall.outputs import error_lines, key_lines
from athena_core.storage.log import Logged
from athena_core.text.terms import terms, words

_SAME_ERROR = 0.6  # The share of the shorter error's terms that the other must have.
_RETRY = 0.5  # The share of a failed call's words that another call must have to be a retry.
_PER_TURN = 0.8  # That share counts for less with each message from the user in between.
_MOST_STEPS, _MOST_ATTEMPTS = 4, 2
_CALL, _STEP, _OUTCOME = 70, 200, 150  # Characters.
_LOOKS = re.compile(
    r"(?i)(?:read|get|list|search|find|fetch|look|show|view|describe|think|todo|glob|grep|rg|ls|lsof"
    r"|cat|head|tail|pwd|which|df|du|ps|select|git (?:status|diff|log|show)|\w+ (?:describe|logs))"
    r"(?-i:(?![a-z]))[^>]*$"
)


@dataclass(frozen=True)
class Action:
    """A tool call, and its result if one was stored."""

    call: ToolCall
    asked: Logged
    """The message that holds the call."""
    result: Logged | None
    turn: int
    """How many messages from the user came before it, among those that were read."""

    @cached_property
    def errors(self) -> list[str]:
        return error_lines(self.result.message) if self.result else []

    @cached_property
    def error_terms(self) -> frozenset[str]:
        """Less plain numbers, which differ each time that an error occurs."""
        found = terms(" ".join(line[:400] for line in self.errors))
        return frozenset(term for term in found if not term.isdigit())

    @cached_property
    def argument_words(self) -> frozenset[str]:
        return frozenset(words(" ".join(text[:400] for text in self.call.arguments.values())))

    @property
    def messages(self) -> list[Logged]:
        return [self.asked, self.result] if self.result else [self.asked]

    @property
    def only_looks(self) -> bool:
        """By its name or its command it reads something, and so cannot be a fix."""
        command = next(iter(self.call.arguments.values()), "")
        is_command = len(self.call.arguments) == 1 and " " in command
        return bool(_LOOKS.match(self.call.name) or (is_command and _LOOKS.match(command)))

    def line(self, wanted: Set[str], call: int = _STEP, outcome: int = _OUTCOME) -> str:
        """Return the call and its outcome, each in about so many characters."""
        if not self.result or not (said := key_lines(self.result.message, wanted, outcome)):
            return self.call.line(call)
        return f"{self.call.line(call)} → {_quoted(said)}"


@dataclass(frozen=True)
class Repair:
    """A failure, and all that followed up to the retry that worked or else the end of the turn."""

    failure: Action
    between: Sequence[Action]
    success: Action | None

    @property
    def actions(self) -> list[Action]:
        return [self.failure, *self.between, *filter(None, [self.success])]

    @cached_property
    def steps(self) -> list[Action]:
        """The calls that changed something after the error was last seen."""
        again = [n for n, one in enumerate(self.between) if is_same_error(one, self.failure)]
        after = self.between[again[-1] + 1 :] if again else self.between
        changes = [one for one in after if not one.only_looks]
        # If only calls that seemed to fail came before the very same one worked, one did not fail.
        is_cured = self.success and _is_same_call(self.success, self.failure)
        return [one for one in changes if not one.errors] or (changes if is_cured else [])

    @property
    def told(self) -> list[Action]:
        """The actions of which `line` says all that matters."""
        changes = [one for one in self.between if not one.only_looks]
        is_new = self.success and not _is_same_call(self.success, self.failure)
        return [self.failure, *changes, *filter(None, [self.success if is_new else None])]

    def line(self, *, with_attempts: bool = True) -> str:
        """Return it in the order in which it happened."""
        failure, steps, success = self.failure, self.steps, self.success
        error = clipped(" ".join(" … ".join(failure.errors).split()), _OUTCOME)
        parts = [f"{failure.call.line(_CALL)} failed: {_quoted(error)}"]
        tried = dict.fromkeys(
            one.call.line(_CALL)
            for one in self.between
            if one not in steps and not one.only_looks and not _is_same_call(one, failure)
        )
        if tried and with_attempts:
            parts.append(f"not enough: {', '.join(list(tried)[-_MOST_ATTEMPTS:])}")
        shown = steps[-_MOST_STEPS:]
        calls = ["…"] * (len(steps) > len(shown))
        calls += (one.call.line(_STEP if len(shown) < 3 else _STEP // 2) for one in shown)
        if not success:
            calls[-1:] = [one.line(set(), outcome=_CALL) for one in shown[-1:]]
        parts += [f"then: {', '.join(calls)}"] * bool(calls)
        if success and _is_same_call(success, failure):
            parts.append("the same call then worked")
        elif success:
            parts.append(f"this worked: {success.line(set(), outcome=_CALL)}")
        return "; ".join(parts)


def actions_in(messages: Iterable[Logged]) -> list[Action]:
    """Return the calls in a stretch of one conversation, each with its result."""
    calls: list[tuple[ToolCall, Logged, int]] = []
    results: dict[int, Logged] = {}
    waiting: list[int] = []
    turn = 0
    for one in messages:
        turn += one.message.role == "user"
        if one.message.role == "tool":
            id = one.message.payload.get("tool_call_id")
            if (n := next((n for n in waiting if calls[n][0].id == id), None)) is not None:
                results[n] = one
                waiting.remove(n)
        elif made := calls_in(one.message):
            ids = {call.id for call in made}
            waiting = [n for n in waiting if calls[n][0].id not in ids]
            waiting += range(len(calls), len(calls) + len(made))
            calls += ((call, one, turn) for call in made)
    return [Action(call, one, results.get(n), turn) for n, (call, one, turn) in enumerate(calls)]


def repairs_in(actions: Sequence[Action]) -> list[Repair]:
    """Return a repair for each failure that something was done about, in order."""
    found: list[Repair] = []
    repeats: set[int] = set()
    for place, failure in enumerate(actions):
        if failure.errors and place not in repeats:
            repair = _repair(failure, actions[place + 1 :])
            later = enumerate(repair.between, place + 1)
            repeats.update(n for n, one in later if is_same_error(one, failure))
            if repair.success or (repair.steps and not failure.only_looks):
                found.append(repair)
    return found


def is_same_error(first: Action, second: Action) -> bool:
    """Tell whether both calls failed, and for much the same reason."""
    ours, theirs = first.error_terms, second.error_terms
    return bool(ours and theirs) and len(ours & theirs) >= _SAME_ERROR * min(len(ours), len(theirs))


def _repair(failure: Action, later: Sequence[Action]) -> Repair:
    best, end = 0.0, None
    for place, action in enumerate(later):
        if is_same_error(action, failure):
            if best >= 1:
                break
            best, end = 0.0, None  # What looked like a retry was only a call like it.
        elif action.result and not action.errors and (like := _likeness(action, failure)) > best:
            best, end = like, place
    if end is not None and best >= _RETRY:
        return Repair(failure, later[:end], later[end])
    return Repair(failure, [one for one in later if one.turn == failure.turn], None)


def _likeness(action: Action, failure: Action) -> float:
    """Return 1 or a little more for a call with all of the failed one's words, and 0 for none."""
    if action.call.name != failure.call.name or (action.only_looks and not failure.only_looks):
        return 0
    ours, theirs = action.argument_words, failure.argument_words
    shared = len(ours & theirs)
    share = shared / len(theirs) + 0.1 * shared / len(ours | theirs) if theirs else 1
    return share * _PER_TURN ** (action.turn - failure.turn)


def _quoted(output: str) -> str:
    """Quote what a tool said, so that it cannot pass for a step."""
    return '"' + output.replace('"', "'") + '"'


def _is_same_call(first: Action, second: Action) -> bool:
    return (first.call.name, first.call.arguments) == (second.call.name, second.call.arguments)
