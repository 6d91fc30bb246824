"""An LLM's review of a closed chain: one call, which may add to the notes and overrule them.

Only words that a person really said are kept. No rule here depends on their language.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic import ValidationError

from athena_core.errors import UnavailableError
from athena_core.extract import llm_prompt
from athena_core.extract.annotation import annotate
from athena_core.extract.llm_prompt import IMPORTANCE, KINDS, MOST_FACTS, Answer, Quote, Triple
from athena_core.extract.own_words import LONGEST, unquoted
from athena_core.extract.reader.labels import FACETS
from athena_core.extract.summary import clipped
from athena_core.models.llm import LLM, Reply
from athena_core.notes import USER, Directive, Note, Override, Statement
from athena_core.readings import Clause, ClauseKind, Summary
from athena_core.storage.log import Logged
from athena_core.text.secrets import mask
from athena_core.text.sentences import sentences
from athena_core.text.terms import terms

LONGEST_SUMMARY = 400  # Characters.
GROUNDED = 0.5  # The share of an item's terms that a sentence of its message must hold.
_HARMFUL = ("health", "diet")


class Review(NamedTuple):
    """What an LLM made of a chain."""

    summary: Summary
    notes: list[Note]


def ask(llm: LLM, chain: Sequence[Logged], known: Sequence[Statement | Directive]) -> Reply:
    """Make the one call. `known` has what was read in the chain, and earlier facts like those."""
    text = llm_prompt.transcript([one.message for one in chain], list(map(_words, known)))
    return llm.reply(llm_prompt.INSTRUCTIONS, text, llm_prompt.SCHEMA)


def review(reply: Reply, chain: Sequence[Logged], known: Sequence[Statement | Directive]) -> Review:
    """Return what a reply adds and overrules."""
    answer, ids = _parsed(reply.text), {one.message.id for one in chain}
    numbered = dict(enumerate(known, 1))
    wrong = [old for n in answer.wrong if (old := numbered.get(n)) and old.source in ids]
    notes: list[Note] = [_override(old, by="") for old in wrong]
    standing = [note for note in known if note not in wrong]
    items: dict[ClauseKind, Sequence[Quote | Triple]] = {
        "fact": answer.facts,
        "todo": answer.open,
        "done": answer.done,
        "instruction": answer.instructions,
    }
    for kind, listed in items.items():
        for item, logged, clause in _grounded(kind, listed[:MOST_FACTS], chain):
            source = logged.message.id
            ended = numbered.get(item.ends) if isinstance(item, Triple) else None
            if isinstance(ended, Statement) and ended.source != source:
                notes.append(_override(ended, by=source))
            same = [old for old in standing if old.source == source and _overlaps(old, clause)]
            unread = [
                old for old in same if isinstance(old, Statement) and old.clause.kind == "unsure"
            ]
            notes += [_override(old, by="") for old in unread]
            if len(same) == len(unread):
                vector = next((old.clause.vector for old in unread), b"")
                notes += annotate(
                    logged.message, logged.number, [replace(clause, vector=vector)], None
                )
    summary = clipped(" ".join(mask(answer.summary).split()), LONGEST_SUMMARY)
    return Review(
        Summary(summary, IMPORTANCE.get(answer.importance, 0.0)),
        list(dict.fromkeys(replace(note, origin="llm") for note in notes)),
    )


def _parsed(text: str) -> Answer:
    text = text.rpartition("</think>")[2]  # Models also wrap their JSON in fences or remarks.
    try:
        return Answer.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError:
        raise UnavailableError(
            "The LLM refused, was cut off, or did not keep to the schema. If that goes on, "
            "raise its max_tokens or use a model with structured output."
        ) from None


def _grounded(
    kind: ClauseKind, items: Sequence[Quote | Triple], chain: Sequence[Logged]
) -> Iterator[tuple[Quote | Triple, Logged, Clause]]:
    """Yield the items that a person's own words bear out, each as a quotation of those words."""
    for item in items:
        if not 0 < item.n <= len(chain) or (logged := chain[item.n - 1]).message.role != "user":
            continue
        text = logged.message.safe_text[:LONGEST]
        claimed = item.text.strip() or (item.object if isinstance(item, Triple) else "")
        wanted, bare = set(terms(claimed)), unquoted(text)
        if item.text.strip() and claimed in bare:
            quote = claimed
        else:  # Small models paraphrase, so take the sentence that they mean.
            best = max(sentences(bare), key=lambda s: len(wanted & set(terms(s))), default="")
            if not wanted or len(wanted & set(terms(best))) < GROUNDED * len(wanted):
                continue
            quote = text[bare.index(best) :][: len(best)]
        if not quote.endswith(("?", "？")) or kind == "todo":
            speaker = logged.message.name or USER
            yield (
                item,
                logged,
                _fact(item, quote, speaker) if isinstance(item, Triple) else Clause(kind, quote),
            )


def _fact(triple: Triple, quote: str, speaker: str) -> Clause:
    subject, relation, value = (
        clipped(" ".join(mask(part).split()), 80)
        for part in (triple.subject, triple.relation.replace("_", " ").lower(), triple.object)
    )
    is_own = subject.casefold().removeprefix("the ") in (USER, "i", speaker.casefold())
    return Clause(
        "fact",
        quote,
        value,
        subject="" if is_own else subject,
        predicate=relation,
        facet=triple.facet if triple.facet in FACETS else "",
        harm=2.0 if triple.facet in _HARMFUL else 1.0,
        names=tuple((value, kind) for kind in KINDS if kind == triple.kind and value),
    )


def _overlaps(old: Statement | Directive, clause: Clause) -> bool:
    """Tell whether the extractor found the same in the same message."""
    kind = old.clause.kind if isinstance(old, Statement) else "instruction"
    wanted = set(terms(clause.value or clause.text))
    is_covered = len(wanted & set(terms(_words(old)))) >= GROUNDED * len(wanted)
    return kind in (clause.kind, "unsure") and is_covered


def _words(note: Statement | Directive) -> str:
    return note.clause.text if isinstance(note, Statement) else note.text


def _override(old: Statement | Directive, *, by: str) -> Override:
    return Override(source=old.source, at=old.at, number=old.number, text=_words(old), by=by)
