"""The reader's rules, loaded from the tables beside this file on first use."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Any, Literal

from athena_core.records import EntityKind
from athena_core.text.terms import terms


@dataclass(frozen=True)
class Predicate:
    """One entry of predicates.toml, which explains the fields."""

    name: str
    slot: str
    phrases: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    against: list[str] = field(default_factory=list)
    opposite: str = ""
    holds: Literal["one", "some", "many"] = "many"
    value: str = "phrase"
    capitals: bool = False
    among: str = ""
    before: str = ""
    unless: str = ""
    ends: list[str] = field(default_factory=list)
    broad: str = ""
    kind: EntityKind | None = None
    subject: Literal["person", "project", "thing", "any"] = "person"
    rank: int = 0
    passing: bool = False


@dataclass(frozen=True, slots=True)
class Sense:
    """What a verb phrase may mean."""

    predicate: Predicate
    positive: bool = True
    change: bool = False


@dataclass(slots=True)
class Branch:
    """A tree of verb phrases, one word to a level."""

    following: dict[str, "Branch"] = field(default_factory=dict)
    senses: list[Sense] = field(default_factory=list)


class Words(frozenset[str]):
    """A word list, some of whose entries have several words."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._longest: dict[str, int] = {}
        for entry in sorted(self, key=lambda entry: entry.count(" ")):
            self._longest[entry.partition(" ")[0]] = entry.count(" ") + 1

    def at(self, keys: Sequence[str], start: int) -> int:
        """Return the length of the longest entry that begins at `start`, or 0."""
        if start >= len(keys) or not (longest := self._longest.get(keys[start])):
            return 0
        for length in range(min(longest, len(keys) - start), 0, -1):
            if " ".join(keys[start : start + length]) in self:
                return length
        return 0


Pattern = tuple[str | Words, ...]
"""The left of an implication: letters, and the words that may stand between them."""


class Section(dict[str, Words]):
    """One table of words.toml, whose lists can be read as attributes."""

    def __init__(self, table: Mapping[str, str]) -> None:
        for name, text in table.items():
            self[name] = Words([entry.replace("_", " ") for entry in text.split()])
        vars(self).update(self)

    def __getattr__(self, name: str) -> Words:
        raise AttributeError(name)


class Rules:
    """The tables, ready for look-ups."""

    def __init__(self) -> None:
        words, entries = _table("words.toml"), _table("predicates.toml")
        self.grammar, self.time = Section(words["grammar"]), Section(words["time"])
        words["values"]["tools"] += " ".join(words["rivals"].values())
        self.roles, self.values = Section(words["roles"]), Section(words["values"])
        self.tasks, self.lasting = Section(words["tasks"]), Section(words["lasting"])
        rivals = Section(words["rivals"])
        self.families = {tool: family for family, tools in rivals.items() for tool in tools}
        self.synonyms: dict[str, str] = words["synonyms"]
        self._read_implications(_table("implications.toml"))
        self.chatter = frozenset(terms(words["chatter"]["words"]))
        self.actions: dict[str, list[str]] = {}
        for action, verbs in words["same"].items():
            for term in terms(verbs):
                self.actions.setdefault(term, []).append(action)
        self.forms: dict[str, str] = words["forms"]
        self.paraphrases: dict[str, str] = words["paraphrases"]
        self.labels: dict[str, str] = words["labels"]
        self.paraphrased = Words(self.paraphrases)
        self.attributes: dict[str, int] = entries.pop("attributes")
        self.attribute_kinds: dict[str, EntityKind] = entries.pop("attribute_kinds")
        self.predicates = {title: _predicate(title, entry) for title, entry in entries.items()}
        self.verbs = Branch()
        for predicate in (each for p in self.predicates.values() for each in _spread(p)):
            self._plant(predicate.phrases, Sense(predicate))
            self._plant(predicate.changes, Sense(predicate, change=True))
            self._plant(predicate.against, Sense(predicate, positive=False))

        grammar, roles, tasks = self.grammar, self.roles, self.tasks
        self.any_role = roles.one | roles.definite | roles.many | roles.pets
        self.ends_phrase = grammar.stops | grammar.breaks | self.time.words
        self.starts_no_phrase = self.ends_phrase | grammar.not_nouns | grammar.pointers
        self.no_name = self.starts_no_phrase | grammar.not_names | grammar.determiners
        self.no_name |= self.time.links
        self.starts_verb = frozenset(
            {*self.verbs.following, *grammar.adverbs, *grammar.modals, "not", "never", "no", "used"}
        )
        self.describes = self.values.diets | self.values.restrictions | grammar.determiners
        self.describes |= grammar.adverbs | self.values.payment | self.values.progress | {"not"}
        self.undoes = grammar.negators | grammar.modals | {"almost", "nearly", "half"}
        self.no_matter = self.time.words | self.time.links | grammar.adverbs | tasks.closers
        self.no_matter |= tasks.fillers | grammar.pointers
        self.no_activity = self.no_matter | self.time.habitual | self.time.repeats
        self.no_activity |= grammar.trailers | {"go", "goes", "going"}
        self.auxiliaries = grammar.adverbs | {"have"}
        self.no_person = self.values.tools | self.values.regions | self.values.pastimes
        self.open_cues = frozenset(state.rpartition(" ")[2] for state in tasks.open_states)
        self.task_cues = self.open_cues | tasks.cues
        self.joints = grammar.breaks | grammar.weak_breaks
        self.leads_in = _parts_of(grammar.openers) | self.time.words | self.time.links
        # Most sentences hold none of these, and need no further reading.
        known = [
            *self.attributes,
            *self.paraphrases,
            *chain(*self.values.values()),
            *tasks.dismissals,
            *self.implied_by,
            *self.lasting.duties,
            *self.lasting.roles,
            *self.lasting.milestones,
            *self.roles.projects,
        ]
        phrases = chain(*(p.phrases + p.changes + p.against for p in self.predicates.values()))
        telling = _parts_of([*known, *phrases]) | self.task_cues | tasks.closers | grammar.past
        self.cues = (
            (telling | self.starts_verb | self.time.words) - grammar.commonplace - grammar.adverbs
        )
        self.cues |= {"i", "we", "my", "our", "me", "still", "favourite"}

    def _read_implications(self, table: dict[str, Any]) -> None:
        self.acts = Section(table["acts"])
        self.implications: list[tuple[Pattern, list[str]]] = []
        self.implied_by: dict[str, list[int]] = {}
        for number, (left, right) in enumerate(table["implications"].items()):
            pattern = tuple(map(self._token, left.split()))
            self.implications.append((pattern, right))
            # An entry is tried only on clauses that have one of its longest, so rarest, words.
            choices = [
                {max(entry.split(), key=len) for entry in token}
                for token in pattern
                if not isinstance(token, str)
            ]
            for cue in max(choices, key=lambda cues: sum(map(len, cues)) / len(cues)):
                self.implied_by.setdefault(cue, []).append(number)

    def _token(self, text: str) -> str | Words:
        if text.startswith("<"):
            return self.acts[text.strip("<>")]
        return text if text.isupper() else Words(text.replace("_", " ").split("/"))

    def _plant(self, phrases: Iterable[str], sense: Sense) -> None:
        for first, *rest in map(str.split, phrases):
            for verb in (first, _third_person(first)):
                branch = self.verbs
                for word in (verb, *rest):
                    branch = branch.following.setdefault(word, Branch())
                branch.senses.append(sense)


@cache
def rules() -> Rules:
    """Return the rules."""
    return Rules()


def _table(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _predicate(title: str, entry: dict[str, Any]) -> Predicate:
    name = entry.get("name", title)
    return Predicate(**{"name": name, "slot": name, **entry})


def _parts_of(entries: Iterable[str]) -> frozenset[str]:
    return frozenset(" ".join(entries).split())


def _spread(predicate: Predicate) -> list[Predicate]:
    """Return a nameless entry as one predicate for each phrase, named after it."""
    if predicate.name:
        return [predicate]
    spread = []
    for phrase in predicate.phrases:
        verb, *rest = phrase.split()
        name = " ".join(rest if verb == "be" else [_third_person(verb), *rest])
        negated = f"not {name}" if verb == "be" else f"{predicate.opposite} {phrase}"
        opposite = negated if predicate.opposite else ""
        spread.append(replace(predicate, name=name, slot=name, phrases=[phrase], opposite=opposite))
    return spread


def _third_person(verb: str) -> str:
    if verb.endswith("y") and verb[-2] not in "aeiou":
        return f"{verb[:-1]}ies"
    return f"{verb}es" if verb.endswith(("o", "ch", "sh")) else f"{verb}s"
