"""Reads what is left open, and what was done that may have been open."""

from collections.abc import Sequence
from itertools import pairwise, takewhile

from athena_core.extract.reader.claims import Source
from athena_core.extract.reader.clauses import Clause, is_past, wording
from athena_core.extract.reader.rules import rules
from athena_core.knowledge.notes import Opening, Resolution, Task
from athena_core.text.terms import terms

LONGEST_MATTER = 8  # terms
LONGEST_REPORT = 12  # words
WAIT = "wait"


def tasks(source: Source, sentence: Sequence[Clause]) -> list[Task]:
    """Return the openings and resolutions of one sentence."""
    found: list[Task] = []
    opened: list[Task] = []
    for clause in sentence:
        if opened and clause.joint in ("and", ",") and clause.keys[0] in rules().tasks.errands:
            opened = _open(source, clause, 0, "I need to ")  # "... and renew the insurance"
        else:
            opened = [] if rules().task_cues.isdisjoint(clause.keys) else _opened(source, clause)
        if opened:
            found += [] if any(map(_is_standing, sentence)) else opened
        elif clause.mood == "stated":
            found += _resolved(source, clause)
    return found


def left_open(source: Source, sentence: Sequence[Clause]) -> list[Task]:
    """Return what a reply says is still open. Its plans and advice are no one's tasks."""
    stated = (c for c in sentence if c.mood == "stated" and len(c.keys) <= LONGEST_REPORT)
    return [task for clause in stated for task in _open_state(source, clause)]


def opening(source: Source, text: str, verb: str, about: Sequence[str]) -> list[Task]:
    """Return the opening of a task, if it is about anything."""
    if not (matter := matter_of(about)):
        return []
    message, action = source.message, actions_of(verb)[0]
    text = source.sentence(source.dated(text, ahead=True)[0])
    at, turn = message.at.timestamp(), source.turn
    return [Opening(source=message.id, at=at, turn=turn, action=action, matter=matter, text=text)]


def resolution(source: Source, action: str, matter: str) -> Resolution:
    """Return a note that something was done."""
    at, turn = source.message.at.timestamp(), source.turn
    return Resolution(source=source.message.id, at=at, turn=turn, action=action, matter=matter)


def matter_of(keys: Sequence[str]) -> str:
    """Return the terms that say what a task is about, less when it is due."""
    table = rules()
    about = takewhile(lambda key: key not in table.tasks.deadlines, keys)
    found = terms(" ".join([key for key in about if key not in table.no_matter]))
    return " ".join(sorted(set(found[:LONGEST_MATTER])))


def actions_of(verb: str) -> list[str]:
    """Return the jobs that a verb may do: "phoned" is a call."""
    term = "".join(terms(verb)) or verb
    return rules().actions.get(term) or [term]


def _is_standing(clause: Clause) -> bool:
    """Tell whether it makes a rule of its sentence: "always remind me to ..." is never done."""
    return any(rules().tasks.standing.at(clause.keys, at) for at in range(len(clause.keys)))


def _opened(source: Source, clause: Clause) -> list[Task]:
    table, keys = rules(), clause.keys
    for start, key in enumerate(keys):
        if key in ("remind", "not", "next") and (length := table.tasks.reminders.at(keys, start)):
            return _open(source, clause, start + length, "I need to ")
    if clause.mood == "unreal":
        return []
    start = int(keys[0] in ("i", "we"))
    if not start and clause.joint not in ("", ";", ":", "but"):
        return _open_state(source, clause)
    plain = [n for n in range(start, len(keys)) if keys[n] not in table.grammar.adverbs]
    said = [keys[n] for n in plain]
    if (start or said[:1] in (["need"], ["gotta"])) and (length := table.tasks.intents.at(said, 0)):
        return _open(source, clause, plain[length]) if length < len(plain) else []
    if (length := table.tasks.waits.at(said, 0)) and "your" not in keys:
        return opening(source, wording(clause.words), WAIT, said[length:])
    if start and (length := table.tasks.deferrals.at(said, 0)):
        return opening(source, wording(clause.words), "decide", said[length:])
    if start and _is_promise(said):
        return _open(source, clause, plain[1])
    undone = said[:2] == ["have", "not"] and len(said) > 2 and is_past(said[2])
    if undone and ("yet" in keys or "still" in keys or said[2] in ("decided", "chosen")):
        return _open(source, clause, plain[2])
    return _open_state(source, clause)


def _is_promise(keys: list[str]) -> bool:
    """Tell "will send the report tomorrow" from "will try that"."""
    table = rules()
    errand = len(keys) > 3 and keys[0] in ("will", "should") and keys[1] in table.tasks.errands
    return errand and not (table.time.words.isdisjoint(keys) and "later" not in keys)


def _open(source: Source, clause: Clause, verb: int, preface: str = "") -> list[Task]:
    keys = clause.keys
    if verb >= len(keys) or keys[verb] in rules().tasks.idle_verbs or "you" in keys[verb:]:
        return []
    text = preface + wording(clause.words[verb:]) if preface else wording(clause.words)
    return opening(source, text, keys[verb], keys[verb + 1 :])


def _open_state(source: Source, clause: Clause) -> list[Task]:
    """Read "the brake noise is unresolved" and "the tap is still leaking"."""
    table, keys = rules().tasks, clause.keys
    if keys[-1] == "yet" and "not" in keys[2:-2] and is_past(verb := keys[-2]):
        about = keys[: keys.index("not")]  # "The bug isn't fixed yet."
        if table.no_particular.isdisjoint(about):
            return opening(source, wording(clause.words), verb, about)
    mended = keys[-4:-1] == ["needs", "to", "be"] or keys[-2:-1] == ["needs"]
    if mended and keys[0] in ("the", "my", "our") and "fix" in actions_of(keys[-1]):
        return opening(source, wording(clause.words), "fix", keys[: keys.index("needs")])
    if "still" not in keys and rules().open_cues.isdisjoint(keys):
        return []
    for at, key in enumerate(keys[1:], 1):
        after_be = not {"be", "'s", "remains"}.isdisjoint(keys[max(at - 2, 0) : at])
        is_open = (table.open_states.at(keys, at) and after_be and "not" not in keys) or (
            keys[at - 1] == "still" and key in table.still_open
        )
        if is_open and table.no_particular.isdisjoint(keys[:at]):
            return opening(source, wording(clause.words), WAIT, keys[:at])
    return []


def _resolved(source: Source, clause: Clause) -> list[Task]:
    table, keys = rules(), clause.keys
    start = int(keys[0] in ("i", "we"))
    if length := table.tasks.dismissals.at(keys, start):
        matter = matter_of(keys[start + length :])
        return [resolution(source, "", matter)] if matter else []
    past = table.grammar.past
    verbs = [key for key in keys if key in past or key[-2:] == "ed"]
    if not verbs or not table.undoes.isdisjoint(keys) or ("to", "be") in pairwise(keys):
        return []
    if not table.tasks.closers.isdisjoint(verbs):
        return [resolution(source, "", matter_of(keys))]
    verb = verbs[-1] if verbs[0] in ("got", "had") else verbs[0]
    actions, at = actions_of(verb), keys.index(verb)
    reported = keys[0] in ("i", "we") or at <= 1 or keys[at - 1] == "be" or WAIT in actions
    if not reported or not is_past(verb):
        return []
    matter = matter_of(keys[:at] + keys[at + 1 :])
    return [resolution(source, action, matter) for action in actions if matter]
