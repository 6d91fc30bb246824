"""Supplies the words that a clause leaves out, mostly its subject."""

from collections.abc import Iterator, Sequence

from athena_core.extract.reader.claims import Statement
from athena_core.extract.reader.clauses import Clause, Word, is_past, read_words
from athena_core.extract.reader.rules import rules
from athena_core.extract.reader.subjects import is_name, name_of
from athena_core.knowledge.note import Note
from athena_core.knowledge.notes import Claim

_OBJECT_STARTS = ("a", "an", "the", "my", "to")
_OWN = ("my", "our")
_SHARING = ("and", "but", ",", "then", "though", "although", "plus")


def completions(clause: Clause, shared: list[Word]) -> Iterator[Clause]:
    """Yield the ways to read a clause: "I'm vegan and live in Oslo and allergic to nuts"."""
    table, keys = rules(), clause.keys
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
        apposed = first in _OWN and len(keys) <= 3 and shared[0].key not in ("i", "we")
        if first in verbs["be"].following or first in table.describes or apposed:
            be = {"i": "am", "we": "are"}.get(shared[0].key, "is")
            yield clause.of(shared + read_words(be) + clause.words)
    yield clause


def is_apposed(sentence: Sequence[Clause]) -> bool:
    """Tell "Noor, our CTO, leads Kestrel" from "Noor, look at this"."""
    if len(sentence) < 3 or sentence[1].keys[0] not in (*_OWN, "known", "the", "a"):
        return False
    name, aside, rest = sentence[:3]
    told = rest.keys[0] in rules().starts_verb and rest.words[0].bare.endswith("s")
    return told and aside.joint == rest.joint == "," and is_name(name.words, casual=False)


def is_as_a(clause: Clause, following: Clause) -> bool:
    """Tell "as a vegan, I need ..." from "as a student, I lived ..." and "as a nurse, you ..."."""
    if clause.keys[:2] not in (["as", "a"], ["as", "an"]) or "i" not in following.keys[:4]:
        return False
    return not any(is_past(key) or key in ("was", "used", "want") for key in following.keys[:4])


def relative(before: Clause, clause: Clause) -> Clause:
    """Return "... Kestrel, which runs on ClickHouse" as "Kestrel runs on ClickHouse"."""
    for start in range(len(before.words)):
        if is_name(name := before.words[start:], casual=False):
            return clause.of(read_words(name_of(name)) + clause.words[1:])
    return clause


def shared_subject(said: Statement, found: list[Note], later: Sequence[Clause]) -> list[Word]:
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
