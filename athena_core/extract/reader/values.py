"""Readers for what follows a verb phrase. Each returns the span of a value, or None."""

from collections.abc import Callable

from athena_core.extract.reader.clauses import Clause
from athena_core.extract.reader.rules import Predicate, rules
from athena_core.extract.reader.subjects import leading_name, name_of

LONGEST_PHRASE = 6  # words
Span = tuple[int, int]


def read_value(predicate: Predicate, clause: Clause, start: int) -> Span | None:
    """Return where the predicate's value is, if the words from `start` on fit it."""
    if start >= len(clause.keys) and predicate.value != "none":
        return None
    span = (_listed if predicate.among else _READERS[predicate.value])(predicate, clause, start)
    if not span or not name_of(clause.words[slice(*span)]):
        return None
    if predicate.before and clause.keys[span[1] : span[1] + 1] != [predicate.before]:
        return None
    if predicate.unless and not rules().values[predicate.unless].isdisjoint(clause.keys[span[1] :]):
        return None
    return span


def phrase_end(keys: list[str], start: int) -> int:
    """Return where the noun phrase that begins at `start` ends."""
    ends, grammar = rules().ends_phrase, rules().grammar
    for at in range(start + 1, len(keys)):
        if keys[at] in ends or keys[at] in ("i", "we", "be") or grammar.stops.at(keys, at):
            return at
    return len(keys)


def _past_article(keys: list[str], start: int) -> int:
    """Pass "a" and "a severe"."""
    grammar = rules().grammar
    if keys[start] in grammar.determiners and start + 1 < len(keys):
        start += 1
        while keys[start] in grammar.adverbs and start + 1 < len(keys):
            start += 1
    return start


def _phrase(predicate: Predicate, clause: Clause, start: int) -> Span | None:
    keys, table = clause.keys, rules()
    if keys[start] == "to" and start + 1 < len(keys):
        start += 1
    first = _past_article(keys, start) + (keys[start] == "my" and _takes_my(keys, start))
    if first == len(keys):
        return None
    end = phrase_end(keys, first)
    # "I love the colours" is a reaction to something at hand, not a taste.
    general = keys[first] in table.values.generalities
    at_hand = keys[start] == "the" and predicate.name == "likes" and not general
    if at_hand and len(leading_name(clause.words[first:])) < end - first:
        return None
    if keys[first] in table.starts_no_phrase or keys[end - 1] in table.grammar.not_nouns:
        return None
    pointers = table.grammar.pointers
    if not pointers.isdisjoint(keys[first:end]) or "you" in keys or "your" in keys:
        return None
    return (first, end) if end - first <= LONGEST_PHRASE else None


def _takes_my(keys: list[str], at: int) -> bool:
    """Pass "I like my coffee black", but not "I love my job"."""
    return keys[at - 1] in ("like", "prefer") and len(keys) > at + 2


def _name(predicate: Predicate, clause: Clause, start: int) -> Span | None:
    keys, table = clause.keys, rules()
    first = start + (keys[start] == "the" or keys[start] in table.roles.projects)
    if keys[start] in ("a", "an"):  # "a firm called Fennel", "a small flat in Ghent"
        for at in range(start + 2, min(start + 6, len(keys))):
            home = predicate.kind == "place" and keys[at - 1] in table.values.dwellings
            first = at + 1 if keys[at] == "called" or (home and keys[at] == "in") else first
    if name := leading_name(clause.words[first:]):
        end = first + len(name)
        if keys[end : end + 1] == ["'s"]:  # "Fennel's chess club", "St Mary's"
            end = phrase_end(keys, end)
        elif end < (whole := phrase_end(keys, end - 1)) and not _may_follow(keys[end]):
            if predicate.kind != "project" or keys[start] != "the":
                return None  # "a Python script" names no Python.
            end = whole  # "the Fennel book club" is not Fennel.
    else:
        end = phrase_end(keys, start)
        known = predicate.kind == "tool" and keys[start] in table.values.tools
        plain = first == start and end - start <= 2 and table.no_name.isdisjoint(keys[start:end])
        if not known and not (plain and clause.casual and _lower_case_fits(predicate, clause)):
            return None
    value = " ".join(keys[first:end])
    misfit = predicate.kind in ("place", "person") and value in table.values.tools
    return None if misfit or value in table.grammar.not_names else (first, end)


def _may_follow(key: str) -> bool:
    """Pass "Atlas service" and "Porto permanently"."""
    return key in rules().roles.projects or key.endswith(("ly", "-time"))


def _lower_case_fits(predicate: Predicate, clause: Clause) -> bool:
    # "i run marathons" and "noor runs kestrel" look alike, but a named subject makes a name likely.
    return not predicate.capitals or (
        predicate.kind != "thing" and clause.keys[0] not in ("i", "we")
    )


def _listed(predicate: Predicate, clause: Clause, start: int) -> Span | None:
    keys, known = clause.keys, rules().values[predicate.among]
    first = _past_article(keys, start) + (keys[start] in ("my", "our") and predicate.name == "is")
    if first == len(keys):
        return None
    if predicate.value != "modifier" and (length := known.at(keys, first)):
        end = first + length
        if end == phrase_end(keys, end - 1) or keys[end] in ("diet", "food"):
            return first, end
    end = phrase_end(keys, first)
    if predicate.among in ("jobs", "traits") and "of" in keys[first:end]:
        end = keys.index("of", first)
    end -= keys[end - 1] == "diet"
    if end <= first or end - first > 4 or keys[end - 1] not in known:
        return None
    modifiers = keys[first : end - 1]
    if not all(map(_may_modify, modifiers)):
        return None
    if predicate.value == "modifier":
        return (first, end - 1) if modifiers else None
    if predicate.holds == "one" or predicate.kind == "tool":  # "almost paid" is not paid.
        return (end - 1, end) if modifiers == ["strict"] else None
    is_verb = first == start and keys[first].endswith("ing")  # "I am seeing doctors"
    return None if is_verb else (first, end)


def _may_modify(key: str) -> bool:
    table = rules()
    return key == "one" or not (
        key in table.starts_no_phrase or key in table.grammar.past or key == "'s"
    )


def _rest(predicate: Predicate, clause: Clause, start: int) -> Span | None:
    keys, pointers = clause.keys, rules().grammar.pointers
    return (start, len(keys)) if pointers.isdisjoint(keys[start : start + 2]) else None


def _age(predicate: Predicate, clause: Clause, start: int) -> Span | None:
    number, rest = clause.keys[start], clause.keys[start + 1 : start + 3]
    fits = rest in ([], ["now"], ["years", "old"], ["today"], ["yesterday"])
    return (start, start + 1) if number.isdigit() and len(number) <= 2 and fits else None


def _given_name(predicate: Predicate, clause: Clause, start: int) -> Span | None:
    """Tell "I'm Ines" from "I'm Irish" and "I'm DONE"."""
    word, values = clause.words[start], rules().values
    alone = clause.keys[0] == "i" and len(clause.keys) == start + 1 == 3 and word.bare.istitle()
    known = word.key in values.languages | values.peoples or word.key in rules().no_name
    return (start, start + 1) if alone and not known and not word.key.endswith("ed") else None


def _model(predicate: Predicate, clause: Clause, start: int) -> Span | None:
    counted = clause.keys[start + 1 : start + 2] in (["few"], ["couple"], ["bunch"], ["pair"])
    one = clause.keys[start] in ("a", "an") and not counted
    return _phrase(predicate, clause, start) if one else None


def _date(predicate: Predicate, clause: Clause, start: int) -> Span | None:
    return None if rules().time.words.isdisjoint(clause.keys[start:]) else (start, len(clause.keys))


def _day(predicate: Predicate, clause: Clause, start: int) -> Span | None:
    first = clause.keys[_past_article(clause.keys, start)]
    dated = first in rules().time.words or first[0].isdigit() or first in ("next", "this")
    return _date(predicate, clause, start) if dated else None


def _none(predicate: Predicate, clause: Clause, start: int) -> Span | None:
    """Return the phrase's own last word, if no more than a time follows: "I quit my job"."""
    rest = clause.keys[start:]
    return (start - 1, start) if rules().no_matter.issuperset(rest) else None


def _whereabouts(predicate: Predicate, clause: Clause, start: int) -> Span | None:
    first = _past_article(clause.keys, start)
    end = phrase_end(clause.keys, first)
    return (first, end) if clause.keys[end - 1] in rules().values.spots else None


_READERS: dict[str, Callable[[Predicate, Clause, int], Span | None]] = {
    "phrase": _phrase,
    "name": _name,
    "rest": _rest,
    "text": _rest,
    "age": _age,
    "given name": _given_name,
    "model": _model,
    "date": _date,
    "day": _day,
    "none": _none,
    "whereabouts": _whereabouts,
}
