"""Habits, dated events and dated plans: statements whose verb no table needs to know."""

from itertools import pairwise

from athena_core.extract.reader.claims import Source, Statement, key_of
from athena_core.extract.reader.clauses import is_past, wording
from athena_core.extract.reader.rules import Predicate, Sense, rules
from athena_core.knowledge.note import Note
from athena_core.knowledge.notes import HABIT


def doings(source: Source, said: Statement) -> list[Note]:
    """Return the habit, event or plan that a statement tells of."""
    table, subject, keys = rules(), said.subject, said.clause.keys
    rest = [key for key in keys[said.verb :] if key not in table.grammar.adverbs]
    timed = not table.time.words.isdisjoint(keys) or not table.time.habitual.isdisjoint(keys)
    abstains = len(rest) == 2 and rest[0] in ("not", "never") and rest[1] in table.time.abstentions
    if len(rest) < 2 or not (timed or abstains or keys[-1].isdigit()):
        return []
    if not table.grammar.pointers.isdisjoint(_untimed(rest)):
        return []
    # A bare name may be any noun that starts a sentence, so it needs a verb that says much.
    animate = subject.animate or (subject.kind is None and rest[0] not in ("be", "was", "have"))
    if abstains or _is_habit(keys, rest):
        value = wording(said.clause.words[said.verb :])
        text = wording(said.clause.words)
        habit = Predicate(HABIT, _habit(rest), holds="some", rank=14)
        sense = Sense(habit, change=not table.time.changed.isdisjoint(keys))
        return [source.claim(subject, sense, value, text)] if animate else []
    if not table.grammar.negators.isdisjoint(rest):
        return []
    verb = rest[rest[0] in ("have", "'s") and is_past(rest[1])]
    happened = is_past(verb) or (verb == "was" and rest[1] in ("in", "at", "born"))
    if happened and animate and "to" not in rest[2:3]:
        return _dated(source, said, "did")
    planned = rest[0] == "will" or (rest[0] == "be" and rest[1] in table.time.underway)
    booked = rest[0] in ("have", "be") and not table.time.appointments.isdisjoint(keys)
    booked = booked or rest[0] in table.time.scheduled
    return _dated(source, said, "plans") if booked or (planned and animate) else []


def ceased(source: Source, said: Statement) -> list[Note]:
    """Return the end of a habit: "I stopped swimming", "I don't run any more"."""
    table, keys = rules(), said.clause.keys
    if table.time.ceasing_cues.isdisjoint(keys):
        return []
    rest = [key for key in keys[said.verb :] if key not in table.auxiliaries]
    anymore = rest[:1] == ["not"] and (keys[-1] == "anymore" or keys[-2:] == ["any", "more"])
    if not (length := table.time.ceasing.at(rest, 0) or int(anymore)):
        return []
    return [source.ending(said.subject, HABIT, _habit(rest[length:]), wording(said.clause.words))]


def _habit(keys: list[str]) -> str:
    """Return the slot that an activity's habits share, whenever it is done."""
    no_activity = rules().no_activity
    activity = [key for key in keys if key not in no_activity]
    return f"{HABIT} ({key_of(' '.join(activity))})"


def _is_habit(keys: list[str], rest: list[str]) -> bool:
    table = rules()
    verb = rest[rest[0] == "not"]
    if (
        is_past(verb)
        or verb.endswith("ed")
        or verb in table.grammar.modals
        or verb in table.grammar.stative
    ):
        return False
    if verb == "have" and (rest[1] in table.grammar.stative or rest[1].endswith(("ed", "en"))):
        return False
    repeated = any(
        key in table.time.repeats and not table.time.words.isdisjoint(keys[n + 1 : n + 3])
        for n, key in enumerate(keys)
    )
    # "The fear of Mondays" is no habit.
    return repeated or any(key in table.time.habitual and a != "of" for a, key in pairwise(keys))


def _dated(source: Source, said: Statement, name: str) -> list[Note]:
    words, today = said.clause.words, source.message.at.date()
    text, period = source.dated(wording(words), ahead=name == "plans")
    if period is None or (period.start > today if name == "did" else period.end < today):
        return []
    told = wording(words[0 if said.subject.kind == "thing" else said.verb :])
    before, _, after = (part.split() for part in told.partition(period.phrase))
    while before and before[-1] in ("on", "in", "for", "about", "the", "is"):
        before.pop()
    skipped = rules().grammar.adverbs | rules().time.parts | {"am", "is", "are"}
    if not (value := " ".join(w for w in before + after if w not in skipped)):
        return []
    predicate = Predicate(name, f"{name} {period.start}", passing=True)
    since = source.start_of(period) if name == "did" else None
    return [
        source.claim(said.subject, Sense(predicate), value, text, key=key_of(value), since=since)
    ]


def _untimed(keys: list[str]) -> list[str]:
    """Return the words less "this" of "this morning"."""
    time = rules().time.words | {"past", "coming"}
    return [
        key
        for key, after in zip(keys, [*keys[1:], ""], strict=True)
        if after not in time or key not in ("this", "these")
    ]
