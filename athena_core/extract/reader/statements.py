"""Follows one message from clause to clause, and hands each statement to the readers."""

from collections.abc import Sequence
from dataclasses import replace

from athena_core.extract.reader.claims import Source, Statement
from athena_core.extract.reader.clauses import Clause, Word, read_words, unpunctuated, wording
from athena_core.extract.reader.doings import ceased, doings
from athena_core.extract.reader.facts import facts
from athena_core.extract.reader.implications import implications
from athena_core.extract.reader.lasting import is_lasting
from athena_core.extract.reader.namings import attribute, introduced
from athena_core.extract.reader.omissions import (
    completions,
    is_apposed,
    is_as_a,
    relative,
    shared_subject,
)
from athena_core.extract.reader.rules import rules
from athena_core.extract.reader.subjects import (
    Subject,
    find_verb,
    introductions,
    is_name,
    name_of,
    read_subject,
)
from athena_core.knowledge.note import Note
from athena_core.knowledge.notes import Claim


class Statements:
    """The reader of one person's message."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._people: dict[str, Subject] = {}

    def read(self, sentence: Sequence[Clause]) -> tuple[list[Note], bool]:
        """Return the notes of the message's next sentence, and whether what it says lasts."""
        notes: list[Note] = []
        lasting = False
        shared: list[Word] = []
        for position, clause in enumerate(sentence, 1):
            if clause.mood != "stated":
                shared = []
                continue
            if not rules().any_role.isdisjoint(clause.keys):
                for who in introductions(clause, self._source.me):
                    notes += self._introduce(who)
            if position > 1 and clause.keys[0] in ("who", "which"):
                clause, shared = relative(sentence[position - 2], clause), []
            elif position < len(sentence) and is_as_a(clause, sentence[position]):
                clause = clause.of(read_words("I am") + clause.words[1:])
            elif len(clause.words) > 2 and clause.words[1].written[:1] == "(":
                clause = self._less_aside(clause, notes)
            elif position == 1 and is_apposed(sentence):
                shared = [*map(unpunctuated, clause.words)]
                continue
            elif position == 2 and clause.joint == "and" and (both := self._both(*sentence[:2])):
                notes += both
                continue
            for whole in completions(clause, shared):
                implied = self._implied(whole)
                notes += implied
                if (said := self._statement(whole)) is None:
                    continue
                notes += ceased(self._source, said)
                found = self._notes(said, sentence[position:], implied)
                if found or whole is clause:
                    notes += found
                    lasting = lasting or (not found and is_lasting(said))
                    shared = shared_subject(said, found, sentence[position:])
                    break
            else:
                shared = shared if len(clause.keys) <= 3 else []
        if not notes:
            return notes, lasting
        lasting = lasting or any(isinstance(note, Claim) and note.lasting for note in notes)
        return list(dict.fromkeys(notes)), lasting

    def _both(self, first: Clause, second: Clause) -> list[Note]:
        """Read "Lena and Omar work on Atlas" once for each."""
        alone = is_name(first.words, casual=False) and first.keys[0] not in rules().no_name
        if not (alone and (said := self._statement(second)) and said.subject.kind is None):
            return []
        whole = second.of(first.words + read_words("and") + second.words)
        said = Statement(said.subject, whole, len(first.words) + 1 + said.verb)
        other = replace(said, subject=replace(said.subject, name=name_of(first.words)))
        return self._stated(other) + self._stated(said)

    def _implied(self, clause: Clause) -> list[Note]:
        if rules().implied_by.keys().isdisjoint(clause.keys):
            return []
        for implied in implications(clause):
            read = filter(None, map(self._statement, implied))
            if notes := [note for said in read for note in self._stated(said)]:
                # What is only implied to be over is told in the speaker's words.
                text = self._source.sentence(self._source.dated(wording(clause.words))[0])
                return [
                    replace(n, text=text, lasting=False) if isinstance(n, Claim) and n.denial else n
                    for n in notes
                ]
        return []

    def _less_aside(self, clause: Clause, notes: list[Note]) -> Clause:
        """Read "Katherine (Kate)" and "Kestrel (aka KS)". "Tom (Sales)" has no nickname."""
        name, *rest = clause.words
        end = next((n for n, word in enumerate(rest[:-1]) if word.written.endswith(")")), None)
        if end is None or not is_name([name], casual=False):
            return clause
        last = rest[end]
        alike = last.bare.istitle() and (last.key[0] == name.key[0] or last.key in name.key)
        if clause.keys[end - 1 : end + 1] == ["known", "as"] or (alike and not end):
            notes.append(self._source.alias(name_of([name]), name_of([last])))
        return clause.of([name, *rest[end + 1 :]])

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

    def _notes(self, said: Statement, later: Sequence[Clause], implied: list[Note]) -> list[Note]:
        source, subject = self._source, said.subject
        if who := introduced(said):
            return self._introduce(who)
        if subject.attribute:
            return attribute(source, said)
        # "I moved the review to Friday" tells of no event on Friday.
        explained = any(isinstance(note, Claim) and note.positive for note in implied)
        notes = facts(source, said, later) or ([] if explained else doings(source, said))
        person = any(isinstance(n, Claim) and n.subject_kind == "person" for n in notes)
        if not subject.own and (subject.animate or person):
            self._people[subject.name] = replace(subject, role="")
            notes += _first_name(source, subject)
        return (self._introduce(subject) if subject.named and subject.role else []) + notes

    def _stated(self, said: Statement) -> list[Note]:
        if said.subject.attribute:
            return attribute(self._source, said)
        return facts(self._source, said, ())

    def _introduce(self, who: Subject) -> list[Note]:
        self._people[who.name] = replace(who, role="")
        return self._source.introduction(who)


def _first_name(source: Source, who: Subject) -> list[Note]:
    """Return that "Noor" may mean Noor Haddad."""
    first, *rest = who.name.split()
    full = who.named and len(rest) == 1 and who.name.istitle() and (first + rest[0]).isalpha()
    titled = first.lower() in rules().grammar.titles
    return [source.alias(who.name, first)] if full and not titled else []
