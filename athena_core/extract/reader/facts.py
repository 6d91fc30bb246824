"""Matches a statement against the table of predicates."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from athena_core.extract.reader.claims import Source, Statement, key_of
from athena_core.extract.reader.clauses import Clause, Word, is_past, wording
from athena_core.extract.reader.rules import Predicate, Sense, rules
from athena_core.extract.reader.subjects import find_verb, name_of
from athena_core.extract.reader.values import read_value
from athena_core.extract.reader.verbs import Reading, readings
from athena_core.knowledge.note import Note

LONGEST_ITEM = 3  # words


class Match(NamedTuple):
    """A statement, what its verb phrase means, and where its value is."""

    said: Statement
    sense: Sense
    reading: Reading
    start: int
    end: int


def facts(source: Source, said: Statement, later: Sequence[Clause]) -> list[Note]:
    """Return what a statement claims. `later` clauses may go on with a list of its values."""
    if not (match := _match(said)):
        return []
    return [note for each in _one_by_one(match, later) for note in _notes(source, each)]


def _match(said: Statement) -> Match | None:
    for reading in readings(said.clause.keys, said.verb):
        predicate = reading.sense.predicate
        span = read_value(predicate, said.clause, reading.end) if _suits(predicate, said) else None
        if span and (sense := _sense(reading, said.clause.keys)):
            return Match(said, sense, reading, *span)
    return None


def _suits(predicate: Predicate, said: Statement) -> bool:
    subject, adverbs = said.subject, rules().grammar.adverbs
    if subject.kind is None:
        # "Dogs love walks" names nobody: a name takes a singular verb.
        verb, written, _ = next(w for w in said.clause.words[said.verb :] if w.key not in adverbs)
        plural = verb in rules().verbs.following and not written.lower().endswith("s")
        plural = plural and "and" not in said.clause.keys[: said.verb]
        return not (plural and written and not is_past(verb) and verb not in ("can", "will"))
    if predicate.subject == "any":
        return True
    return subject.animate == (predicate.subject == "person")


def _sense(reading: Reading, keys: list[str]) -> Sense | None:
    """Return the sense as negated or qualified. "I don't hate it" says too little."""
    sense = reading.sense
    if reading.negated or reading.former:
        unsure = not sense.positive or sense.change or sense.predicate.value == "rest"
        return None if unsure else Sense(sense.predicate, False)
    if sense.change and ("when" in keys or "once" in keys):  # "when I was ten" is no news.
        return None
    if sense.change and sense.predicate.kind == "place" and "as" in keys:  # Nor "as a child".
        return None
    if "also" in keys or keys[-1] == "too" or keys[-2:] == ["as", "well"]:
        holds = "many" if sense.predicate.holds == "many" else "some"
        return Sense(replace(sense.predicate, holds=holds), sense.positive)  # type: ignore[arg-type]
    return replace(sense, change=True) if not rules().time.changed.isdisjoint(keys) else sense


def _one_by_one(match: Match, later: Sequence[Clause]) -> Iterator[Match]:
    """Yield a match for each value of "I like tea, jazz and rowing"."""
    said, predicate, clause = match.said, match.sense.predicate, match.said.clause
    items = _items(later) if match.end + (predicate.value == "modifier") == len(clause.keys) else []
    if items and _is_one_value(match, items):
        whole = clause.of(clause.words + [w for item in items for w in (_joint(item), *item.words)])
        end = match.end if predicate.holds == "one" else len(whole.words)
        yield match._replace(said=replace(said, clause=whole), end=end)
        return
    yield match
    for item in items:
        # Not "I love hiking and explore new trails".
        parallel = item.keys[0].endswith("ing") or not clause.keys[match.start].endswith("ing")
        words = clause.words[: match.reading.end] + item.words
        if (parallel or len(item.keys) == 1) and (
            other := _match(replace(said, clause=clause.of(words)))
        ):
            yield other


def _is_one_value(match: Match, items: list[Clause]) -> bool:
    predicate = match.sense.predicate
    # "Salt and vinegar crisps" are one thing.
    compound = len(items) == 1 and match.end - match.start == 1 < len(_bare(items[0].words))
    single = predicate.holds == "one" and not predicate.among
    return single or predicate.value == "rest" or (compound and predicate.name == "likes")


def _items(later: Sequence[Clause]) -> list[Clause]:
    items = list(takewhile(_is_item, later))
    while items and items[-1].joint == ",":  # "I love hiking, Mel" is no list.
        items.pop()
    return items


def _is_item(clause: Clause) -> bool:
    table, first = rules(), clause.keys[0]
    if clause.mood != "stated" or clause.joint not in (",", "and", "or"):
        return False
    verbal = first in table.starts_verb or first in table.starts_no_phrase or is_past(first)
    verbal = verbal or (
        first in table.verbs.following["be"].following and first not in ("a", "the")
    )
    return len(_bare(clause.words)) <= LONGEST_ITEM and not verbal and not find_verb(clause)


def _joint(item: Clause) -> Word:
    return Word(item.joint, "", item.joint.strip(","))


def _bare(words: list[Word]) -> list[Word]:
    """Return the words less those at the end that only stress them or say "now"."""
    end = len(words)
    while end > 1 and words[end - 1].key in rules().grammar.trailers:
        end -= 1
    return words[:end]


def _notes(source: Source, match: Match) -> Iterator[Note]:
    said, sense, reading, start, end = match
    subject, words, predicate = said.subject, said.clause.words, sense.predicate
    if sense.positive and (employer := _employer(source, said, sense, end)):
        yield employer
        words = words[:end]
    text, period = wording(words), None
    taste = predicate.name in ("likes", "eats", "prefers")
    if not taste and predicate.value != "text":  # "I love Friday nights" names no day.
        text, period = source.dated(
            text, ahead=predicate.value in ("date", "day", "rest") or _is_present(match)
        )
    value = _value(source, match)
    # To love hiking in the hills and to hate hiking in the rain is no change of mind.
    key = key_of(name_of(_bare(words[start:]))) if taste else ""
    if predicate.name == "prefers" and (rival := _rival(words, end)):
        key = key_of(value)
        yield source.claim(subject, Sense(predicate, positive=False), rival, text)
    since = source.long_ago(period) if sense.change else None
    if period and predicate.value == "none":  # It names nothing, so it ends only what came before.
        since = source.start_of(replace(period, start=period.end))
    sense = _among_rivals(match, value)
    yield source.claim(subject, sense, value, text, key=key, denial=reading.former, since=since)
    if reading.left and predicate.holds == "many":
        left = name_of(words[slice(*reading.left)])
        former = Sense(_among_rivals(match, left).predicate, positive=False)
        yield source.claim(subject, former, left, text, denial=True)
    if sense.positive and not source.long_ago(period):
        yield from (source.ending(subject, slot, slot, text) for slot in predicate.ends)
    if predicate.name == "goes by" and subject.named and sense.positive:
        yield source.alias(subject.name, value)


def _among_rivals(match: Match, value: str) -> Sense:
    """Narrow the slot to the values that this one can replace: one editor, another."""
    sense, table, keys = match.sense, rules(), match.said.clause.keys
    predicate, change = sense.predicate, sense.change
    count, _, counted = value.lower().partition(" ")
    if predicate.slot == "uses":
        family = table.families.get(value.lower(), "")
        # To switch from one thing, or for one purpose, leaves the others as they are.
        change &= "instead" in keys or not (match.reading.left or "for" in keys[match.end :])
    elif predicate.name == "has" and (count.isdigit() or count in table.values.counts):
        family, change = key_of(counted), "have" in keys and "adopted" not in keys
    elif predicate.name == "decided" and "for" in keys and table.acts.chose.at(keys, 1):
        family = key_of(" ".join(keys[keys.index("for") :]).removesuffix("instead"))
        change = "instead" in keys
    else:
        return sense
    narrow = replace(predicate, slot=f"{predicate.slot} ({family})", holds="some")
    return Sense(narrow, sense.positive, change) if family else sense


def _is_present(match: Match) -> bool:
    keys = match.said.clause.keys
    return not ({"since", "was", "have"} & set(keys) or any(map(is_past, keys[: match.start])))


def _value(source: Source, match: Match) -> str:
    clause, reader = match.said.clause, match.sense.predicate.value
    words = clause.words[match.start : match.end]
    if reader not in ("rest", "date", "day"):
        return wording(words) if reader == "text" else name_of(words)
    value, period = source.dated(wording(words), ahead=True)
    if reader != "rest" and period:
        return period.label
    refused = not {"not", "against"}.isdisjoint(clause.keys[match.said.verb : match.start])
    return f"against: {value}" if refused else value


def _rival(words: list[Word], end: int) -> str:
    """Return "coffee" of "I prefer tea to coffee"."""
    rest = _bare(words[end:])
    return name_of(rest[1:]) if 1 < len(rest) <= 4 and rest[0].key in ("to", "over") else ""


def _employer(source: Source, said: Statement, sense: Sense, end: int) -> Note | None:
    """Return the second fact of "I'm a nurse at Fennel"."""
    clause, works_at = said.clause, rules().predicates["works at"]
    link = "".join(clause.keys[end : end + 1])
    heads = link == "of" and clause.keys[end - 1] in rules().values.heads
    if sense.predicate.slot != "works as" or not (heads or link in ("at", "for")):
        return None
    if not (span := read_value(works_at, clause, end + 1)):
        return None
    name = name_of(clause.words[slice(*span)])
    text = f"I work at {name}" if said.subject.own else f"{said.subject.name} works at {name}"
    # A student at Leiden, or the founder of Fennel, may well work somewhere else.
    holds = "one" if clause.keys[end] == "at" and "student" not in clause.keys else "some"
    return source.claim(said.subject, Sense(replace(works_at, holds=holds)), name, text)  # type: ignore[arg-type]
