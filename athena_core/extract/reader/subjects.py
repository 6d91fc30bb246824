"""Whom or what a clause is about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from athena_core.extract.reader.clauses import Clause, Word, is_past
from athena_core.extract.reader.rules import rules
from athena_core.knowledge.names import spelled
from athena_core.knowledge.notes import USER
from athena_core.records import EntityKind

LONGEST = 7  # words


@dataclass(frozen=True, slots=True)
class Subject:
    """`kind` is None for a bare name, which may be anyone's or anything's."""

    name: str
    kind: EntityKind | None
    own: bool = False
    """It is the speaker."""
    named: bool = False
    animate: bool = False
    vague: bool = False
    """The same words may mean someone else next time: "my friend"."""
    role: str = ""
    """What it is to its owner: "sister", "dog"."""
    attribute: str = ""
    """The clause is about this attribute of it: "birthday", "favourite film"."""


def speaker(name: str | None) -> Subject:
    """Return what "I" means in a message with this name."""
    return Subject(spelled(name or "") or USER, "person", own=True, animate=True)


def find_verb(clause: Clause) -> int:
    """Return where the verb phrase starts, or 0 if none follows a subject."""
    keys, starts = clause.keys, rules().starts_verb
    if keys[0] in ("i", "we", "he", "she"):
        return int(len(keys) > 1)
    if keys[0] in rules().no_name and keys[0] not in ("my", "our", "the"):
        return 0
    possessive = 0
    for n in range(2 if keys[0] in ("my", "our", "the") else 1, min(len(keys), LONGEST + 1)):
        if keys[n] == "'s":
            following = keys[n + 1 : n + 2]
            if following and following[0] in rules().verbs.following["be"].following:
                return n
            possessive = possessive or n
        elif keys[n - 1] in ("the", "my", "our"):
            continue
        elif (
            keys[n] in starts or is_past(keys[n]) or _follows_person(clause, n)
        ) and not clause.words[n].bare.istitle():
            if not possessive or n > possessive + 1:
                return n
            if keys[n] in rules().grammar.adverbs or is_past(keys[n]) or keys[n] == "not":
                break
    following = keys[possessive + 1 : possessive + 2]  # "Ada's a nurse", but not "Ada's nurse".
    is_verb = following and (following[0] in rules().describes or is_past(following[0]))
    return possessive if is_verb else 0


def _follows_person(clause: Clause, at: int) -> bool:
    """Tell whether a word that no table knows is a verb: "my daughter Alma swims"."""
    before = clause.words[at - 1]
    after_name = before.bare.istitle() and before.key not in rules().no_name
    return clause.keys[at][-1] == "s" and (after_name or before.key in rules().any_role)


def read_subject(words: Sequence[Word], me: Subject, casual: bool) -> Subject | None:
    """Return the subject that these words name, if they surely name one."""
    keys = [word.key for word in words]
    if keys in (["i"], ["we"]) or keys[-2:] == ["and", "i"]:
        return me
    if "'s" in keys:
        mark = len(keys) - 1 - keys[::-1].index("'s")
        owner = read_subject(words[:mark], me, casual) if mark else None
        return _owned(owner, words[mark + 1 :], casual) if owner and not owner.attribute else None
    if keys[0] in ("my", "our"):
        return _owned(me, words[1:], casual)
    definite = keys[0] == "the"
    if not rules().values.features.isdisjoint(keys):
        return _feature(words[definite:], me, casual)
    if definite and len(keys) <= 3 and keys[-1] in rules().time.appointments:
        return _owned(me, words[1:], casual)
    if definite and keys[1:] in (["team"], ["board"], ["committee"]):
        return Subject(belonging(me, keys[1]), "thing")
    return _named(words[definite:], casual, definite)


def _feature(words: Sequence[Word], me: Subject, casual: bool) -> Subject | None:
    """Read "deadline for Kestrel" and "Kestrel deadline"."""
    words = [word for word in words if word.key != "new"]
    keys = [word.key for word in words]
    if keys == ["deadline"]:
        return Subject("the deadline", "thing")
    link = next((n for n, key in enumerate(keys) if key in ("for", "of")), 0)
    start = len(keys) - 1 - (keys[-1] == "date")
    noun, whose = (keys[:link], words[link + 1 :]) if link else (keys[start:], words[:start])
    if not whose or (attribute := " ".join(noun)) not in rules().values.features:
        return None
    owner = read_subject(whose, me, casual) or _owned(me, whose[whose[0].key == "the" :], casual)
    return replace(owner, attribute=attribute) if owner and not owner.attribute else None


def introductions(clause: Clause, me: Subject) -> Iterator[Subject]:
    """Yield everyone whom the clause names as the speaker's: "... with my sister Ada"."""
    for start, key in enumerate(clause.keys):
        if key in ("my", "our"):
            rest = clause.words[start + 1 : start + 7]
            role = next((n for n, word in enumerate(rest[:3]) if _is_role(word)), -1)
            name = leading_name(rest[role + 1 :]) if role >= 0 else ()
            if name and (subject := _owned(me, rest[: role + 1 + len(name)], casual=False)):
                yield from [subject] if subject.named else []


def leading_name(words: Sequence[Word]) -> Sequence[Word]:
    """Return the capitalised words, and numbers after them, with which the words begin."""
    no_name, end = rules().starts_no_phrase, 0
    for n, word in enumerate(words[:6]):
        capital = _is_capital(word.bare) and (word.key not in no_name or word.key == "us")
        if capital or (end and word.key.lstrip("#")[:1].isdigit() and end == n):
            end = n + 1
        elif not (end == n > 0 and word.key in ("of", "de", "la", "van", "von", "upon", "am")):
            break
    return words[:end]


def _is_capital(bare: str) -> bool:
    """A word in a script without case, set in an English sentence, counts as one."""
    return bare != bare.lower() or (bare.isalpha() and not bare.islower())


def name_of(words: Sequence[Word]) -> str:
    """Return the words as an entity's name."""
    return spelled(" ".join(word.bare or word.key for word in words).replace(" 's", "'s"))


def belonging(owner: Subject, noun: str) -> str:
    """Return "my sister" for the user's, and "Ada's sister" for anyone else's."""
    return f"my {noun}" if owner.name == USER else f"{owner.name}'s {noun}"


def _owned(owner: Subject, words: Sequence[Word], casual: bool) -> Subject | None:
    table, keys = rules(), [word.key for word in words]
    noun = " ".join(keys)
    if not keys or len(keys) > 5:
        return None
    if attribute := _attribute(keys):
        return replace(owner, attribute=attribute)
    if not table.ends_phrase.isdisjoint(keys) or keys[-1] in table.starts_no_phrase:
        return None
    titled = not table.roles.projects.isdisjoint((keys[0], keys[-1]))
    if titled and (project := _named(words, casual, definite=True)):
        return project
    at = max((n for n, word in enumerate(words) if _is_role(word)), default=-1)
    name = words[at + 1 :]
    noun_and_name = words[0].bare.islower() and name_of(words[1:]).istitle()  # "my protégé Noor"
    if at < 0 and noun_and_name and keys[0] not in table.roles.plain:
        return Subject(name_of(words[1:]), None, named=True)
    if at < 0 or (name and (not is_name(name, casual) or name[0].key == "id")):
        return Subject(belonging(owner, name_of(words)), "thing", vague=owner.vague)
    role = " ".join(key for key in keys[: at + 1] if key not in table.roles.plain) or keys[at]
    kind: EntityKind = "thing" if keys[at] in table.roles.pets else "person"
    if name:
        return Subject(name_of(name), kind, named=True, animate=True, role=role * owner.own)
    vague = owner.vague or keys[at] in table.roles.many
    return Subject(belonging(owner, noun), kind, animate=True, vague=vague, role=role * owner.own)


def _attribute(keys: list[str]) -> str:
    """Return the attribute that the words name, in the form that the table has."""
    table = rules()
    noun = " ".join(keys[keys[0] in ("new", "current") :]).replace("color", "colour")
    noun = table.synonyms.get(noun, noun)
    qualifier, _, head = noun.partition(" ")
    if head in table.values.qualifiable and qualifier not in table.values.bygone:
        return noun
    known = noun.partition(" for ")[0] in table.attributes or (qualifier == "favourite" and head)
    return noun if known else ""


def _is_role(word: Word) -> bool:
    return word.key in rules().any_role and not word.bare.istitle()  # Not "my Snake Plant".


def _named(words: Sequence[Word], casual: bool, definite: bool) -> Subject | None:
    table, keys = rules(), [word.key for word in words]
    if not keys or keys[0] in table.no_name or keys[0] in table.grammar.openers:
        return None
    if len(keys) > 1 and keys[0] in table.roles.projects and is_name(words[1:], casual):
        return Subject(name_of(words[1:]), "project", named=True)
    if len(keys) > 1 and keys[-1] in table.roles.projects and is_name(words[:-1], casual):
        return Subject(name_of(words[:-1]), "project", named=True)
    described = definite and 1 < len(keys) <= 3 and table.no_name.isdisjoint(keys)
    if described and keys[-1] in table.roles.projects and table.any_role.isdisjoint(keys):
        return Subject(name_of(words), "project", named=True)  # "the billing service"
    if len(keys) <= 3 and any(map(str.isdigit, keys[-1])) and table.no_name.isdisjoint(keys):
        kind: EntityKind | None = "thing" if len(keys) > 1 else None
        return None if keys[0][0].isdigit() else Subject(name_of(words), kind, named=True)
    if keys[0] in table.grammar.titles and len(keys) in (2, 3):
        return Subject(name_of(words), "person", named=True, animate=True)
    if not definite and is_name(words, casual):
        return Subject(name_of(words), None, named=True)
    return None


def is_name(words: Sequence[Word], casual: bool) -> bool:
    """Tell whether the words are a name and nothing more."""
    if casual and len(words) == 1:
        return words[0].key not in rules().no_name and words[0].key.isalpha()
    return len(leading_name(words)) == len(words)
