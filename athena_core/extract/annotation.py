"""Turns the clauses that were read in a message into notes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from athena_core.extract.directives import as_directive, settles_a_matter
from athena_core.notes import Alias, Directive, Note, Statement
from athena_core.readings import Clause
from athena_core.records import Message
from athena_core.text.dates import expiry
from athena_core.text.lexicon import ROLE_WORDS
from athena_core.text.people import only_relative

_ABOUT_THE_USER = re.compile(r"(?i)(?:the )?user(?:['’]s)?$")
_PRONOUN = re.compile(r"(?i)(s?hes?|they|theyre|his|her|their|its?)(?:['’]\w+)?$")
_CORRECTING = re.compile(
    r"(?i)\s*(\*\w|(sorry|oops|actually|no wait|wait no|correction|i meant?|make (it|that))\b)"
)
_ROLE_PLAY = re.compile(
    r"(?i)\b(pretend|role-?play|act as|let['’]?s play|you(['’]re| are) (now )?an?)\b"
)
_EXPLICIT = r"(?i)\b(from now on|going forward|assistant|bot)\b|^(please )?always\b"
_ALSO_CALLED = r"(\(|known as |aka )"
_SHORT_CORRECTION, _NEAR, _LONGEST_JOINT = 60, 300, 12  # Characters.


def annotate(
    message: Message, number: int, clauses: Sequence[Clause], previous: Message | None
) -> list[Note]:
    """Return a message's notes. `previous` is what its speaker has only just said."""
    follows = previous.id if previous else ""
    if message.role == "note":
        clauses = [_remembered(message, clauses)]
    elif follows and _is_correction(message.safe_text):
        sure = [replace(clause, change=1.0) for clause in clauses if clause.kind != "unsure"]
        clauses = sure or [Clause("correction", message.safe_text.strip(), change=1.0)]
    notes: list[Note] = []
    subject, earlier = "", ""
    for clause in clauses:
        if clause.kind in ("instruction", "withdrawal"):
            notes.append(_directive(message, number, clause))
        elif clause.kind != "forget":
            # After another clause, "she" is more likely someone in that one.
            clause = _with_its_person(clause, message, None if earlier else previous)
            clause = _with_subject(clause, subject)
            subject = clause.subject or subject
            statement = _statement(message, number, clause, follows)
            joint, earlier = _between(earlier, clause.text, message.safe_text), clause.text
            notes += replace(statement, joint=joint), *_aliases(statement)
    return notes


def may_be_for_a_person(clause: Clause) -> bool:
    """Tell whether a request could be advice to a friend, as "don't give up" is."""
    if clause.kind != "instruction" or re.search(_EXPLICIT, clause.text):
        return False
    return clause.predicate in ("", "other") or not settles_a_matter(clause.text)


def _directive(message: Message, number: int, clause: Clause) -> Directive:
    """Return the note for an instruction, or for a withdrawal."""
    is_local = clause.local or bool(_ROLE_PLAY.search(message.safe_text.replace(clause.text, "")))
    blank = Directive(
        source=message.id,
        at=message.at.timestamp(),
        number=number,
        speaker=message.name or "",
        agent=message.agent,
        imported=message.imported,
        conversation=message.conversation if is_local else None,
        until=_seconds(expiry(clause.text, message.at)) if clause.kind == "instruction" else None,
    )
    return as_directive(clause, blank)


def _statement(message: Message, number: int, clause: Clause, follows: str) -> Statement:
    is_undated = message.metadata.get("undated") is True
    until = expiry(clause.text, message.at) if clause.temporary and not is_undated else None
    if message.role == "note" and "until" in message.metadata:
        until = datetime.fromisoformat(message.metadata["until"])
    offset = message.at.utcoffset()
    return Statement(
        source=message.id,
        at=message.at.timestamp(),
        number=number,
        clause=clause,
        speaker=message.name or "",
        offset=int(offset.total_seconds()) if offset else 0,
        until=_seconds(until),
        undated=is_undated,
        remembered=message.role == "note",
        follows=follows,
    )


def _between(first: str, second: str, text: str) -> str:
    """Return the few characters between two clauses of a text, or "" if they are further apart."""
    if not (first and second):
        return ""
    rest = text.partition(first)[2]
    joint, found, _ = rest[: _LONGEST_JOINT + len(second)].partition(second)
    return joint if found and joint.isprintable() else ""


def _remembered(message: Message, clauses: Sequence[Clause]) -> Clause:
    """Return one fact in the given words, with what the extractor made of them."""
    facts = [clause for clause in clauses if clause.kind in ("fact", "unsure")]
    main = max(facts, key=lambda clause: clause.harm, default=Clause("fact", ""))
    names = tuple(dict.fromkeys(name for fact in facts for name in fact.names))
    # Its other clauses hold too, so a statement that bears on one must not end it all.
    predicate = main.predicate if len(facts) == 1 else ""
    vector = main.vector if len(facts) == 1 else b""
    return replace(
        main, kind="fact", text=message.safe_text, names=names, predicate=predicate, vector=vector
    )


def _with_its_person(clause: Clause, message: Message, previous: Message | None) -> Clause:
    """Quote "she loves dahlias" with the "mum" of "what shall I get mum?"."""
    if not clause.lacks_its_person:
        return clause
    earlier = message.safe_text.partition(clause.text)[0], previous.safe_text if previous else ""
    relative = next(filter(None, (only_relative(text[-_NEAR:]) for text in earlier)), "")
    return replace(clause, question=relative or clause.question)


def _with_subject(clause: Clause, earlier: str) -> Clause:
    """Give a fact's subject in the form that its other mentions will have."""
    people = [name for name, kind in clause.names if kind == "person"]
    projects = [name for name, kind in clause.names if kind == "project"]
    if clause.predicate == "leads" and people and projects:
        return replace(clause, subject=people[0], value=projects[0])
    subject = re.sub(r"(?i)^(my|our|the) ", "", clause.subject)
    is_users = clause.predicate in ROLE_WORDS and "'s " not in clause.text  # "My boss is Tom."
    if not subject or is_users or _ABOUT_THE_USER.match(clause.subject):
        return replace(clause, subject="")
    if _PRONOUN.match(subject):
        return replace(clause, subject=earlier or subject)
    named = [
        name
        for name, kind in clause.names
        if kind != "role" and (name in subject or subject in name)
    ]
    is_owned = re.search(rf"(?i)\b(my|our) (\w+ )?{re.escape(subject)}", clause.text)
    is_role = (subject, "role") in clause.names
    return replace(
        clause, subject=named[0] if named else f"my {subject}" if is_owned or is_role else subject
    )


def _aliases(statement: Statement) -> Iterator[Alias]:
    """Yield the other names for people: "my sister" for Ada, "Bob" for Robert, and first names."""
    clause = statement.clause
    people = [name for name, kind in clause.names if kind == "person"]
    roles = [name for name, kind in clause.names if kind == "role"]
    pairs = [(name, name.split()[0]) for name in people if len(name.split()) == 2]
    if len(people) == 2 and (
        clause.predicate == "goes by" or re.search(_ALSO_CALLED + re.escape(people[1]), clause.text)
    ):
        pairs.append((people[0], people[1]))
    if len(people) == len(roles) == 1 and not statement.speaker:
        role, name = re.escape(roles[0]), re.escape(people[0])
        if re.search(
            rf"{role}( is| is called| called| named|,)? {name}"
            rf"|{name}( is|,) (my|our) {role}(?!['’])",
            clause.text,
        ):
            pairs.append((people[0], f"my {roles[0].lower()}"))
    for name, alias in pairs if clause.kind == "fact" else ():
        yield Alias(
            source=statement.source,
            at=statement.at,
            number=statement.number,
            name=name,
            alias=alias,
        )


def _is_correction(text: str) -> bool:
    return len(text) <= _SHORT_CORRECTION and "?" not in text and bool(_CORRECTING.match(text))


def _seconds(time: datetime | None) -> float | None:
    return time.timestamp() if time else None
