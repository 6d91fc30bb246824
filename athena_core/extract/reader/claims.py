"""Turns what a reader found into claims: dated, attributed, and in their slots."""

from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta

from athena_core.extract.reader.clauses import Clause
from athena_core.extract.reader.rules import Predicate, Sense, rules
from athena_core.extract.reader.subjects import Subject, belonging
from athena_core.knowledge.note import Note
from athena_core.knowledge.notes import USER, Alias, Claim, Ends
from athena_core.records import EntityKind, Message
from athena_core.text.dates import MONTHS, Period, periods
from athena_core.text.terms import terms

LONG_AGO = timedelta(days=366)
_FIRST_PERSON = frozenset(("i", "im", "ive", "my", "me", "we", "our", "us", "let"))
_PREPOSITIONS = frozenset(
    ("on", "in", "since", "by", "until", "for", "of", "from", "to", "before", "after", "is")
)


@dataclass(slots=True)
class Statement:
    """A clause, whom it is about, and where its verb phrase starts."""

    subject: Subject
    clause: Clause
    verb: int


@dataclass(frozen=True, slots=True)
class Source:
    """A person's message, its place in its chain, and who "I" is in it."""

    message: Message
    turn: int
    me: Subject

    def claim(
        self,
        subject: Subject,
        sense: Sense,
        value: str,
        text: str,
        *,
        key: str = "",
        denial: bool = False,
        since: datetime | None = None,
    ) -> Claim:
        """Return a claim. Its `key` is the value's terms, unless it is given."""
        predicate, at = sense.predicate, self.message.at
        key = key or key_of(value)
        opposite = predicate.opposite if not denial else ""
        denial = not sense.positive and not opposite
        broad = bool(predicate.broad) and value.lower() in rules().values[predicate.broad]
        return Claim(
            source=self.message.id,
            at=at.timestamp(),
            subject=subject.name,
            subject_kind=subject.kind or _kind(predicate),
            predicate=predicate.name if sense.positive else opposite or f"not {predicate.name}",
            value=value,
            value_kind=None if denial else predicate.kind,
            text=self.sentence(text),
            # Whoever "my friend" is, they may not be the friend of another message.
            slot=(predicate.slot if predicate.holds != "many" else f"{predicate.slot}: {key}")
            + (f" ({self.message.id})" if subject.vague else ""),
            key=key,
            positive=sense.positive,
            denial=denial,
            ends=_ends(sense),
            broad=broad,
            since=(since or at).timestamp(),
            offset=int((at.utcoffset() or timedelta()).total_seconds()),
            turn=self.turn,
            own=subject.own,
            lasting=(subject.named or not predicate.passing) and not subject.vague,
            rank=0 if denial else predicate.rank,
        )

    def ending(self, subject: Subject, name: str, slot: str, text: str) -> Claim:
        """Return a claim that nothing in a slot holds any longer."""
        sense = Sense(Predicate(name, slot, holds="one"), positive=False)
        return replace(self.claim(subject, sense, "any", text, key="*"), ends="all", lasting=False)

    def introduction(self, who: Subject) -> list[Note]:
        """Return what "my sister Ada" says: that Ada is the sister, and "my sister" is Ada."""
        roles, head = rules().roles, who.role.rpartition(" ")[2]
        holds = "one" if who.role in roles.one else "many"
        rank = 0 if head in roles.many else 9 if head in roles.pets else 8
        predicate = Predicate(who.role, who.role, holds=holds, kind=who.kind, rank=rank)  # type: ignore[arg-type]
        claim = self.claim(self.me, Sense(predicate), who.name, f"{who.name} is my {who.role}")
        if head in roles.many:
            return [claim]
        return [claim, self.alias(who.name, belonging(self.me, who.role))]

    def alias(self, name: str, alias: str) -> Alias:
        """Return a note that `alias` is another way to say `name`."""
        return Alias(source=self.message.id, at=self.message.at.timestamp(), name=name, alias=alias)

    def sentence(self, text: str) -> str:
        """Return the words as a sentence that says who "I" is, if it is not the user."""
        if text[:3].islower() or text[:2] in ("i ", "i'"):
            text = text[0].upper() + text[1:]
        if self.me.name != USER and not _FIRST_PERSON.isdisjoint(_plain_words(text)):
            text = f"{self.me.name}: {text}"
        return text if text.endswith((".", "!", "?", "。")) else f"{text}."

    def dated(self, text: str, *, ahead: bool = False) -> tuple[str, Period | None]:
        """Return the text with dates in place of relative times, and the first period in it."""
        if rules().time.words.isdisjoint(_plain_words(text)) and not any(map(str.isdigit, text)):
            return text, None
        # A bare "Friday" is the coming one only after a word that speaks of the future.
        found = periods(f"will {text}" if ahead else text, self.message.at)
        done = ""
        for period in found:
            if period.relative:
                before, _, text = text.partition(period.phrase)
                before, text = _absolute(period, before, text)
                done += before
        return done + text, found[0] if found else None

    def start_of(self, period: Period) -> datetime:
        """Return when a period began, or the message's time if that is earlier."""
        at = self.message.at
        return min(at, datetime.combine(period.start, time(), at.tzinfo))

    def long_ago(self, period: Period | None) -> datetime | None:
        """Return the start of a period so far back that speaking of it is no news."""
        if period and self.message.at.date() - period.end > LONG_AGO:
            return self.start_of(period)
        return None


def key_of(value: str) -> str:
    """Return a form that is equal for equal values. Stems would make "C++" and "C#" one."""
    value = rules().synonyms.get(value.lower(), value)
    stems = "" if "+" in value or "#" in value else " ".join(terms(value))
    return stems or value.casefold()


def _plain_words(text: str) -> list[str]:
    return text.lower().replace("’", " ").replace("'", " ").replace(",", " ").rstrip(".!").split()


def _kind(predicate: Predicate) -> EntityKind:
    return "thing" if predicate.subject == "any" else predicate.subject


def _ends(sense: Sense) -> Ends:
    if not sense.positive or sense.predicate.holds == "many":
        return "nothing"
    return "all" if sense.change else "peers" if sense.predicate.holds == "one" else "nothing"


def _absolute(period: Period, before: str, after: str) -> tuple[str, str]:
    """Return the words up to a relative time, in a form that stays true, and those after it."""
    previous = before.rstrip().rpartition(" ")[2].lower()
    following = after.lstrip().partition(" ")[0].rstrip(".!,")
    if previous in ("every", "each"):
        return before + period.phrase, after
    label = period.label
    if " to " in label or after[:1] in ("'", "’") or previous in ("my", "our", "a", "the"):
        return f"{before}{period.phrase} ({label})", after
    if period.start == period.end and any(month in period.phrase.lower() for month in MONTHS):
        label = f"{period.phrase} {period.start.year}"  # "1 July" lacks only its year.
    if following in rules().time.parts:
        label, after = f"the {following} of {label}", after.replace(f" {following}", "", 1)
    if previous not in _PREPOSITIONS:
        before = before.removesuffix("about ").removesuffix("around ")
        label = f"{'on' if period.start == period.end else 'in'} {label}"
    return before + label, after
