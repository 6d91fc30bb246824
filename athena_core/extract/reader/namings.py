"""Who is who ("Ada is my sister"), and attributes ("my birthday is 3 May")."""

from dataclasses import replace

from athena_core.extract.reader.claims import Source, Statement
from athena_core.extract.reader.clauses import read_words, wording
from athena_core.extract.reader.rules import Predicate, Sense, rules
from athena_core.extract.reader.subjects import (
    Subject,
    is_name,
    leading_name,
    name_of,
    read_subject,
    speaker,
)
from athena_core.knowledge.note import Note

_IS = ("be", "'s")
PHONE_DIGITS = 7
_CALLED = ("called", "named")


def introduced(said: Statement) -> Subject | None:
    """Return the person or pet whom the statement names as the speaker's."""
    subject, clause = said.subject, said.clause
    verb, rest = clause.keys[said.verb], clause.words[said.verb + 1 :]
    rest = [word for word in rest if word.key != "now"]
    keys = [word.key for word in rest]
    if verb in _IS and subject.role and not subject.named and subject.attribute in ("", "name"):
        sure = subject.attribute or (keys and keys[0] in _CALLED)
        name = rest[bool(keys and keys[0] in _CALLED) :]
        if (
            name
            and is_name(name, clause.casual and bool(sure))
            and (sure or _personal(name[0].key))
        ):
            return replace(subject, name=name_of(name), named=True, vague=False, attribute="")
    if verb in _IS and subject.named and keys[:1] in (["my"], ["our"]):
        role = read_subject(rest, speaker(None), casual=False)
        if role and role.role and not role.named and not role.attribute:
            return replace(role, name=subject.name, named=True, vague=False)
    if subject.own and not rules().roles.acquired.isdisjoint(
        clause.keys[said.verb : said.verb + 2]
    ):
        at = next((n for n, key in enumerate(keys[:7]) if key in rules().any_role), None)
        if at is not None and "not" not in keys and "no" not in keys:
            called = keys[at + 1 : at + 2] in (["called"], ["named"])
            after = rest[at + 1 + called :]
            name = list(leading_name(after)) or after[: called and clause.casual]
            words = [*read_words("my"), rest[at], *name]
            who = read_subject(words, speaker(None), clause.casual)
            return who if who and who.named and who.role else None
    return None


def attribute(source: Source, said: Statement) -> list[Note]:
    """Return the claim of "my ... is ...", if the value looks like one."""
    subject, clause, table = said.subject, said.clause, rules()
    words = [word for word in clause.words[_value_start(said) :] if word.key != "now"]
    if not words or "not" in clause.keys or words[0].key in table.grammar.modals:
        return []
    value, noun = wording(words), subject.attribute
    if noun == "number" and sum(map(str.isdigit, value)) >= PHONE_DIGITS:
        noun = "phone number"
    favourite = noun.startswith("favourite ")
    if noun.endswith("name"):
        fits = is_name(words, clause.casual)
    elif favourite:
        fits = words[0].key not in table.starts_no_phrase and noun.split()[-1] not in table.no_name
    else:  # Not "my budget is tight".
        fits = not value.replace(" ", "").isalpha() or not value.islower()
        fits = fits or value in table.values.tools
    if not fits:
        return []
    text = wording(clause.words)
    if noun.endswith(("deadline", "date")):
        text, period = source.dated(text, ahead=True)
        value = period.label if period else value
    rank = 12 if favourite else table.attributes.get(noun, 0)
    kind = table.attribute_kinds.get(noun)
    value = name_of(words) if kind else value
    predicate = Predicate(noun, noun, holds="one", kind=kind, rank=rank)
    if noun in table.values.features:
        predicate = replace(predicate, subject="project")
    key = "" if noun == "name" else value.casefold()
    notes: list[Note] = [source.claim(subject, Sense(predicate), value, text, key=key)]
    return notes + (
        [source.alias(subject.name, value)] if noun == "nickname" and subject.named else []
    )


def _value_start(said: Statement) -> int:
    """Return where the value follows "is" or "has been moved to", or else the clause's end."""
    table, keys, verb = rules(), said.clause.keys, said.verb
    if "to" in keys[verb:] and not table.acts.revised.isdisjoint(keys[verb : verb + 3]):
        return keys.index("to", verb) + 1 if table.undoes.isdisjoint(keys) else len(keys)
    if keys[verb] not in _IS:
        return len(keys)
    plain = (n for n in range(verb + 1, len(keys)) if keys[n] not in table.grammar.adverbs)
    return next(plain, len(keys))


def _personal(key: str) -> bool:
    """Tell a name from "my wife is Irish"."""
    return key not in rules().values.languages and key not in rules().values.peoples
