"""The default extractor."""

import os
import re
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from athena_core.extract.own_words import LONGEST, guarded, off_the_record, readable_parts
from athena_core.extract.reader import labels
from athena_core.extract.reader.network import Encoded, Network, load_network
from athena_core.extract.reader.safeguards import (
    SURE,
    confides,
    corrected,
    gives_an_order,
    is_sure,
    settled_need,
)
from athena_core.extract.reader.tagging import Span, clause_spans, marked
from athena_core.extract.summary import summarise
from athena_core.ids import fingerprint
from athena_core.models.concerns import concerns_bearing, stigma_of
from athena_core.models.onnx import DEFAULT_MODEL
from athena_core.models.vectors import Vectors, quantise, sigmoid, softmax
from athena_core.readings import Clause, ClauseKind, Need, NeedKind, Summary
from athena_core.records import PRIVATE_FACETS, Message
from athena_core.text.sentences import sentences
from athena_core.text.terms import terms

UNSURE = 0.05  # From this chance that any word is in a fact, the message is offered where it bears.
REPLACES = 0.6  # A less likely fact replaces no other, unless it announces a change.
FOREIGN = -2.0  # Log-odds. English is far below this.
MAY_BE_PRIVATE, PRIVATE = 0.25, 0.6  # Only facts were labelled with facets, so the rest need more.
CONFESSES = 0.2  # Secrecy. That of a message with no clause is seldom higher.
NAMED = 0.35  # The chance from which a word is in a name.
SHORT_STATEMENT = 280  # Characters. Only such a message is kept when the reader is unsure of it.
_QUESTION = 120  # Characters of the question that an answer is quoted with.
_REMEMBERED = 32  # Texts whose states are kept, so that `recall` and `add` share one reading.
_MEDICAL = [labels.ATTRIBUTES.index(name) for name in ("condition", "medication")]
_OWN = re.compile(r"(?i)\b(i|im|ive|my|me|we)\b")
_KINDS: dict[str, ClauseKind] = {
    "fact": "fact",
    "rule": "instruction",
    "unrule": "withdrawal",
    "forget": "forget",
    "todo": "todo",
    "done": "done",
}
NEEDS: tuple[NeedKind, ...] = ("nothing", "profile", "lookup", "overview", "resume", "about_me")
_NAMES: tuple[Any, ...] = ("", "person", "role", "project", "tool", "place", "organisation")


class OnnxExtractor:
    """Reads English with a small model that runs in this process.

    Its base is the default embedding model, which is fetched once. `model` may be a folder that
    holds a copy of it, as for `OnnxEmbedder`.
    """

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_MODEL) -> None:
        self._model = os.fspath(model)
        self._recent: OrderedDict[int, Encoded] = OrderedDict()

    def read(self, text: str, before: str) -> list[Clause]:
        """Return what lasts in a user's message, given the turn before it."""
        if (confidence := off_the_record(text)) is not None:
            return [Clause("forget", text[:LONGEST], confidence[:LONGEST])]
        clauses: list[Clause] = []
        for n, part in enumerate(readable_parts(text)):
            clauses += self._read_part(part, "" if n else before)
        if not clauses and before and gives_an_order(text):
            clauses = [one for one in self._read_part(text, "") if one.kind == "instruction"]
        return guarded(clauses, text)

    def need(self, query: str, before: str) -> Need:
        """Say what a query needs."""
        parts = enumerate(readable_parts(query))
        states = [self._encoded(part, "" if n else before).states for n, part in parts]
        if not sum(map(len, states)):
            return Need()
        head, mean = self._network.head, np.concatenate(states).mean(axis=0)
        kinds = softmax(head("need", mean))
        if head("foreign", mean)[0] > FOREIGN:  # Its guess is worth little, so favour the profile.
            kinds = (kinds + (np.array(NEEDS) == "profile")) / 2
        return Need(
            settled_need(dict(zip(NEEDS, kinds.tolist(), strict=True)), query),
            dict(zip(labels.FACETS, sigmoid(head("bearing", mean)).tolist(), strict=True)),
            quantise(head("request", mean)).tobytes(),
            tuple(concerns_bearing(mean, terms(query[:LONGEST])).tolist()),
        )

    def distil(self, messages: Sequence[Message], clauses: Sequence[Clause]) -> Summary:
        """Sum up a closed chain in its own sentences."""
        return summarise(messages, clauses)

    @property
    def _network(self) -> Network:
        return load_network(self._model)

    def _encoded(self, text: str, before: str) -> Encoded:
        key = fingerprint(text, before)
        if (encoded := self._recent.get(key)) is None:
            encoded = self._recent[key] = self._network.encode(text, before)
            if len(self._recent) > _REMEMBERED:
                self._recent.popitem(last=False)
        return encoded

    def _read_part(self, text: str, before: str) -> Iterator[Clause]:
        head, (states, offsets) = self._network.head, self._encoded(text, before)
        if not len(states):
            return
        kinds, marks = softmax(head("kind", states)), sigmoid(head("marks", states))
        if head("foreign", mean := states.mean(axis=0))[0] > FOREIGN:
            is_statement = (
                not text.rstrip().endswith(("?", "？")) and head("need", mean).argmax() == 0
            )
            if len(text) <= SHORT_STATEMENT and (is_statement or kinds[:, 1].max() > 0.5):
                yield Clause("unsure", text.strip(), **self._weighed(mean, text, MAY_BE_PRIVATE))
            return
        spans = list(clause_spans(text, offsets, kinds, marks))
        sure = [span for span in spans if is_sure(span, text, before)]
        sure = [span for span in sure if not any(span.is_within(other) for other in sure)]
        doubted = [span for span in spans if span.kind == "fact"]
        if not spans and (chance := float(kinds[:, 1].max())) >= UNSURE:
            doubted = [Span("fact", chance, 0, len(text), slice(None))]
        may_confess = not sure and len(text) <= SHORT_STATEMENT
        if may_confess and (confides(text) or (not doubted and self._is_a_confession(text, mean))):
            # Nothing in it lasts, but only what was read can be guarded.
            vector = clause_vector(self._network, mean)
            yield Clause("unsure", text.strip(), facet="intimate", secrecy=1, vector=vector)
            return
        doubts = doubted[: len(text) <= SHORT_STATEMENT]
        if sure:
            doubts = [span for span in doubted if not any(map(span.overlaps, sure))]
        for span in sorted([*sure, *doubts], key=lambda span: span.start):
            encoded = Encoded(states[span.tokens], offsets[span.tokens])
            clause = corrected(self._clause(text, before, span, encoded, marks[span.tokens]), text)
            if span not in sure:
                # Alone it is quoted whole, so that the chat model can tell a joke for itself.
                quoted = clause.text if sure else text.strip()
                clause = replace(clause, kind="unsure", text=quoted, names=())
            yield clause

    def _is_a_confession(self, text: str, mean: Vectors) -> bool:
        secrecy = sigmoid(self._network.head("flags", mean))[labels.FLAGS.index("secret")]
        return bool(secrecy >= CONFESSES and _OWN.search(text))

    def _clause(
        self, text: str, before: str, span: Span, encoded: Encoded, marks: Vectors
    ) -> Clause:
        head, (states, offsets) = self._network.head, encoded
        mean = states.mean(axis=0)

        def choice(name: str, choices: Sequence[str]) -> str:
            chances = softmax(head(name, mean))
            return choices[int(chances.argmax())] if chances.max() >= 0.2 else choices[0]

        def longest(chances: Vectors) -> str:
            words = marked(text, offsets, (chances >= min(0.5, chances.max())).astype(int))
            return max((found for found, _ in words), key=len, default="")

        flags = dict(zip(labels.FLAGS, sigmoid(head("flags", mean)).tolist(), strict=True))
        kinds = softmax(head("name", states))  # Doubt about its kind does not make a word no name.
        named = (kinds[:, 1:].argmax(axis=1) + 1) * (kinds[:, 0] < 1 - NAMED)
        names = dict.fromkeys((name, _NAMES[kind]) for name, kind in marked(text, offsets, named))
        is_fact = span.kind == "fact"
        value = longest(marks[:, 1]) if is_fact or marks[:, 1].max() >= 0.5 else ""
        is_faint = (
            SURE["fact"] <= span.chance < REPLACES and max(flags["change"], flags["end"]) < 0.2
        )
        is_other = is_fact and head("whom", mean).argmax() != 0
        return Clause(
            _KINDS[span.kind],
            text[span.start : span.end],
            value=next((name for name, _ in names if value in name.split()), value),
            subject=longest(marks[:, 2]) if is_other else "",
            predicate=labels.PREDICATES[choice("attribute", labels.ATTRIBUTES)]
            if is_fact
            else choice("matter", labels.MATTERS),
            change=round(flags["change"], 2),
            end=round(flags["end"], 2),
            additive=max(flags["also"], flags["past"]) >= 0.5 or is_faint,
            temporary=flags["temp"] >= 0.5,
            local=flags["here"] >= 0.5,
            question=_question_in(before) if flags["leans"] >= 0.4 else "",
            names=tuple(names),
            **self._weighed(
                mean, text[span.start : span.end], MAY_BE_PRIVATE if is_fact else PRIVATE
            ),
        )

    def _weighed(self, mean: Vectors, quoted: str, private_from: float) -> dict[str, Any]:
        """Return the fields by which a clause is chosen for a request."""
        head = self._network.head
        facets = dict(zip(labels.FACETS, softmax(head("facet", mean)).tolist(), strict=True))
        # A secret that is taken for an ordinary fact is sent everywhere, so doubt counts.
        secrecy = float(sigmoid(head("flags", mean))[labels.FLAGS.index("secret")])
        medical = softmax(head("attribute", mean))[_MEDICAL].sum()  # "Off coffee for my reflux."
        privacy = max(float(medical), sum(facets[one] for one in PRIVATE_FACETS))
        is_private = secrecy >= MAY_BE_PRIVATE or privacy >= private_from
        likely = (facet for facet in facets if (facet in PRIVATE_FACETS) == is_private)
        vector = clause_vector(self._network, mean)
        if privacy >= PRIVATE and stigma_of(vector, terms(quoted)) >= 0.5:
            secrecy = 1.0
        return {
            "secrecy": round(secrecy, 2),
            "facet": max(likely, key=facets.__getitem__),
            "harm": round(float(softmax(head("harm", mean)) @ np.arange(3)), 2),
            "vector": vector,
        }


def clause_vector(network: Network, mean: Vectors) -> bytes:
    """Return `Clause.vector`, given the mean state of the clause's tokens."""
    return quantise(np.array([network.head(name, mean) for name in ("topic", "use")])).tobytes()


def _question_in(before: str) -> str:
    asked = [sentence for sentence in sentences(before[-3 * _QUESTION :]) if sentence.endswith("?")]
    return asked[-1] if asked and len(asked[-1]) <= _QUESTION else ""
