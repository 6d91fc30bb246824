"""Distillation without an LLM: one pass over a chain's sentences."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from athena_core.extract.digest import Distillate
from athena_core.extract.instructions import directives
from athena_core.extract.own_words import own_words
from athena_core.extract.reader.claims import Source
from athena_core.extract.reader.clauses import clauses
from athena_core.extract.reader.rules import Predicate, Sense, rules
from athena_core.extract.reader.statements import Statements
from athena_core.extract.reader.subjects import speaker
from athena_core.extract.reader.tasks import left_open, tasks
from athena_core.extract.summary import Line, clipped, summarise
from athena_core.ids import stable_id
from athena_core.knowledge.note import Note
from athena_core.knowledge.notes import Claim, Opening, Resolution, Task
from athena_core.lifecycle.importance import ORDINARY, importance
from athena_core.records import Message
from athena_core.text.sentences import sentences
from athena_core.text.terms import terms

REPLY_OPENING = 240  # How many characters of a reply may reach the summary.
SUBSTANTIAL = 400  # A message of this many characters is no chatter, whatever it says.
LONGEST_NAME = 80

_THE_USER = re.compile(r"(?i)(?:the )?user(['’]s)?(?= )")
_NOTED = Sense(Predicate("noted", "noted", kind="thing"))


def distil(messages: Sequence[Message]) -> Distillate:
    """Return the summary, importance and notes of a closed chain."""
    notes: list[Note] = []
    said: list[Line] = []
    replies: list[Line] = []
    for turn, message in enumerate(messages):
        if message.role == "user":
            for sentence, found, lasting in _read(message, turn):
                said.append(_line(message.name or "", sentence, _priority(found, lasting), lasting))
                notes += found
        elif message.role == "assistant":
            if len(replies) < 4:
                opening = sentences(message.safe_text[:REPLY_OPENING].partition("```")[0])[:2]
                replies += [_line("Assistant", sentence, 0) for sentence in opening]
            for sentence, opened in _reported(message, turn, notes):
                said.append(_line("Assistant", sentence, 3))
                notes += opened
    notes = list(_settled(notes))
    chatter = rules().chatter
    lines = [line for line in said + replies if line.priority > 1 or len(line.terms - chatter) > 1]
    summary = summarise(lines or (said + replies)[:1])
    lasting = any(line.lasting for line in said) or any(
        directives(m) for m in messages if m.role == "user"
    )
    spoken = set().union(*(line.terms for line in said or replies))
    topics = spoken - chatter
    topical = (
        (len(topics) >= 2 and len(topics) >= 0.4 * len(spoken))
        or any(isinstance(note, Claim | Opening) for note in notes)
        or any(m.role != "system" and len(m.safe_text) >= SUBSTANTIAL for m in messages)
        or _dwells_on(topics, said, replies)
    )
    worth = importance(lasting=lasting, topical=topical, informative_terms=len(topics))
    return Distillate(summary, worth, tuple(notes))


def remembered(message: Message) -> list[Note]:
    """Return what a `remember` states: at least one fact, in the given words."""
    text = message.safe_text
    for wording in _wordings(text):
        read = _read(replace(message, safe_text=wording), 0)
        notes = list(_settled([note for _, found, _ in read for note in found]))
        if claims := [note for note in notes if isinstance(note, Claim)]:
            break
    else:
        notes = []
        me, name = speaker(message.name), clipped(" ".join(text.split()), LONGEST_NAME)
        claims = [Source(message, 0, me).claim(me, _NOTED, name, text, key=stable_id("", text))]
    main = max(claims, key=lambda claim: (not claim.denial, len(claim.text)))
    # The old value of "I switched from ... to ..." is not what was asked to be remembered.
    return [replace(main, text=text, denial=False), *(note for note in notes if note is not main)]


def worth_a_call(messages: Sequence[Message], importance: float) -> bool:
    """Tell whether an LLM could learn anything from a chain."""
    return importance >= ORDINARY[0] and any(
        message.role == "user" and own_words(message.safe_text) for message in messages
    )


def _read(message: Message, turn: int) -> Iterator[tuple[str, list[Note], bool]]:
    """Yield each sentence, its notes, and whether it says something that lasts."""
    source = Source(message, turn, speaker(message.name))
    statements = Statements(source)
    for sentence in own_words(message.safe_text):
        if parts := clauses(sentence):
            notes, lasting = statements.read(parts)
            yield sentence, [*notes, *tasks(source, parts)], lasting
        else:
            yield sentence, [], False


def _reported(reply: Message, turn: int, known: list[Note]) -> Iterator[tuple[str, list[Task]]]:
    """Yield the sentences in which a reply calls something open that its chain has not."""
    cues = rules().tasks.reported
    if not any(map(reply.safe_text.__contains__, cues)):
        return
    source = Source(reply, turn, speaker(None))
    opened = {term for note in known if isinstance(note, Opening) for term in note.matter.split()}
    for sentence in own_words(reply.safe_text):
        if any(map(sentence.__contains__, cues)):
            found = left_open(source, clauses(sentence))
            if found := [task for task in found if opened.isdisjoint(task.matter.split())]:
                yield sentence, found


def _wordings(text: str) -> list[str]:
    """Return ways to read a note, which may call its subject "the user", or leave it out."""
    if third_person := _THE_USER.match(text):
        return [("My" if third_person[1] else "I") + text[third_person.end() :]]
    return [text, f"I {text[:1].lower()}{text[1:]}"]


def _line(speaker: str, sentence: str, priority: int, lasting: bool = False) -> Line:
    return Line(speaker, sentence, set(terms(sentence)), priority, lasting)


def _priority(notes: Sequence[Note], lasting: bool) -> int:
    """What was decided or left open comes first, then other facts, then the rest."""
    if not notes:
        return 1 + lasting
    claims = [note for note in notes if isinstance(note, Claim)]
    if any(isinstance(n, Opening) for n in notes) or any(c.predicate == "decided" for c in claims):
        return 3
    return 2 if claims or lasting else 1


def _settled(notes: Sequence[Note]) -> Iterator[Note]:
    """Give "that's done" the matter of the opening before it."""
    matter = ""
    for note in notes:
        if isinstance(note, Opening):
            matter = note.matter
        if not isinstance(note, Resolution) or note.matter:
            yield note
        elif matter:
            yield replace(note, matter=matter)


def _dwells_on(topics: set[str], said: list[Line], replies: list[Line]) -> bool:
    """One word makes a topic if it is all that was asked about, or a reply takes it up."""
    asked = any(line.text.startswith("What") and set() < line.terms <= topics for line in said)
    return asked or any(topics & r.terms and len(r.terms - rules().chatter) > 3 for r in replies)
