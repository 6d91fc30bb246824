"""Follows one message from clause to clause, supplying the subjects that it leaves out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from athena_core.distill.reader.claims import Source, Statement
from athena_core.distill.reader.clauses import Clause, Word, is_past, read_words, wording
from athena_core.distill.reader.doings import doings
from athena_core.distill.reader.facts import facts
from athena_core.distill.reader.namings import attribute, introduced
from athena_core.distill.reader.rules import rules
from athena_core.distill.reader.subjects import (
    Subject,
    find_verb,
    introductions,
    is_name,
    name_of,
    read_subject,
)
from athena_core.knowledge.note import Note
from athena_core.knowledge.notes import Claim

_OBJECT_STARTS = ("a", "an", "the", "my", "to")
_SHARING = ("and", "but", ",", "then", "though", "although", "plus")


class Statements:
    """The reader of one person's message."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._people: dict[str, Subject] = {}

    def read(self, sentence: Sequence[Clause]) -> list[Note]:
        """Return the notes of the message's next sentence."""
        notes: list[Note] = []
        shared: list[Word] = []
        for position, clause in enumerate(sentence, 1):
            if clause.mood != "stated":
                shared = []
                continue
            if not rules().any_role.isdisjoint(clause.keys):
                for who in introductions(clause, self._source.me):
                    notes += self._introduce(who)
            if position > 1 and clause.keys[0] in ("who", "which"):
                clause, shared = _relative(sentence[position - 2], clause), []
            for whole in _completions(clause, shared):
                if (said := self._statement(whole)) is None:
                    continue
                found = self._notes(said, sentence[position:])
                if found or whole is clause:
                    notes += found
                    shared = _shared_subject(said, found, sentence[position:])
                    break
            else:
                shared = shared if len(clause.keys) <= 3 else []
        return list(dict.fromkeys(notes)) if len(notes) > 1 else notes

    def _statement(self, clause: Clause) -> Statement | None:
        if not (verb := find_verb(clause)):
            return None
        if clause.keys[0] not in ("he", "she"):
            subject = read_subject(clause.words[:verb], self._source.me, clause.casual)
            return Statement(subject, clause, verb) if subject else None
        if len(self._people) != 1:
            return None
        (subject,) = self._people.values()
        pronoun, *rest = clause.words
        written = subject.name + pronoun.written[len(pronoun.bare) :]
        return Statement(
            subject, replace(clause, words=[pronoun._replace(written=written), *rest]), 1
        )

    def _notes(self, said: Statement, later: Sequence[Clause]) -> list[Note]:
        source, subject = self._source, said.subject
        if who := introduced(said):
            return self._introduce(who)
        if subject.attribute:
            return attribute(source, said)
        notes = facts(source, said, later) or doings(source, said)
        person = any(isinstance(n, Claim) and n.subject_kind == "person" for n in notes)
        if not subject.own and (subject.animate or person):
            self._people[subject.name] = replace(subject, role="")
        return (self._introduce(subject) if subject.named and subject.role else []) + notes

    def _introduce(self, who: Subject) -> list[Note]:
        self._people[who.name] = replace(who, role="")
        return self._source.introduction(who)


def _completions(clause: Clause, shared: list[Word]) -> Iterator[Clause]:
    """Yield the ways to read a clause: "I'm vegan and live in Oslo and allergic to nuts"."""
    table, keys = rules(), clause.keys
    if "my" in keys[2:5] and (turned := _turned(clause)):
        yield from _completions(turned, [])
    if not clause.joint and len(keys) > 1 and keys[1] in _OBJECT_STARTS and is_past(keys[0]):
        yield clause.of(read_words(f"I {keys[0]}") + clause.words[1:])  # "Ran a 10k yesterday."
    if (
        not shared
        and clause.joint in ("", ";", ":", ",")
        and (n := table.paraphrased.at(clause.keys, 0))
    ):
        yield clause.of(read_words(table.paraphrases[" ".join(clause.keys[:n])]) + clause.words[n:])
    verbs, first = table.verbs.following, clause.keys[0]
    if shared and clause.joint in _SHARING:
        if first in table.starts_verb or is_past(first):
            yield clause.of(shared + clause.words)
        if first in verbs["be"].following or first in table.describes:
            be = {"i": "am", "we": "are"}.get(shared[0].key, "is")
            yield clause.of(shared + read_words(be) + clause.words)
    yield clause


def _relative(before: Clause, clause: Clause) -> Clause:
    """Return "... Kestrel, which runs on ClickHouse" as "Kestrel runs on ClickHouse"."""
    for start in range(len(before.words)):
        if is_name(name := before.words[start:], casual=False):
            return clause.of(read_words(name_of(name)) + clause.words[1:])
    return clause


def _turned(clause: Clause) -> Clause | None:
    """Return "rowing is my favourite sport" as "my favourite sport is rowing"."""
    my = clause.keys.index("my", 2)
    noun = [word for word in clause.words[my + 1 :] if word.key != "now"]
    if clause.keys[my - 1] != "be" or not noun or noun[0].key not in ("favourite", "home"):
        return None
    if clause.keys[0] in rules().starts_no_phrase:
        return None
    return clause.of(read_words(f"my {wording(noun)} is") + clause.words[: my - 1])


def _shared_subject(said: Statement, found: list[Note], later: Sequence[Clause]) -> list[Word]:
    """Return the subject, unless the next verb may hang on this one: "I want to go and live..."."""
    keys, subject = said.clause.keys, said.clause.words[: said.verb]
    both_past = later and is_past(later[0].keys[0]) and any(map(is_past, keys[said.verb :][:2]))
    plain = found and "used" not in keys and not any(_is_intent(note) for note in found)
    if not (plain or both_past or keys[said.verb] == "be") or "going" in keys:
        return []
    if not plain and "to" in keys:
        return []
    last = subject[-1]
    written = last.written.replace("’", "'").partition("'")[0]
    return [*subject[:-1], last._replace(written=written)]


def _is_intent(note: Note) -> bool:
    return isinstance(note, Claim) and note.predicate in ("decided", "plans")
