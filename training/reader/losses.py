"""Turns examples into targets, and a batch into its loss."""

import random
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from athena_core.extract.reader import labels
from athena_core.extract.reader.network import WINDOW, framed, trimmed
from athena_core.models.onnx import OnnxModel
from athena_core.records import PRIVATE_FACETS
from training.reader.markup import Example, Marked
from training.reader.model import Reader

UNKNOWN = -100
SHARPNESS = 10  # Log-odds for each unit of cosine.
EVEN_AT = 0.55  # The cosine at which a request is as likely as not to need a clause.
MASKED = 0.06
_MASK = 103
_NEGATIONS = (2025, 2053, 2196, 1056)  # The tokens for "not", "no", "never" and "t".
_STOPS = (1012, 1029, 999)  # The tokens for ".", "?" and "!".
_COMMA = 1010
_IS_PRIVATE = torch.tensor([facet in PRIVATE_FACETS for facet in labels.FACETS])
_CHOICES = {
    "whom": labels.WHOM,
    "facet": labels.FACETS,
    "harm": labels.HARMS,
    "attribute": labels.ATTRIBUTES,
    "matter": labels.MATTERS,
}


@dataclass
class Item:
    """An example in tokens."""

    example: Example
    ids: list[int]
    before: list[int]
    allowed: Tensor  # For each token, the kinds that are right.
    marks: Tensor
    names: Tensor
    clauses: list[tuple[Marked, int, int]]
    meanings: Tensor | None = None  # The base model's vectors: of the message, then each clause.
    position: int = 0  # In its life.


def tokenised(example: Example, base: OnnxModel, position: int | None = None) -> Item:
    """Return an example with its targets. `position` is its place in a life, if it is in one."""
    ids, offsets = (part[:WINDOW] for part in base.tokens(example.text))

    def tokens(start: int, end: int) -> list[int]:
        return [n for n, (left, right) in enumerate(offsets) if left < end and right > start]

    kinds = [kind in ("-", *example.also_allowed) for kind in labels.KINDS]
    allowed = torch.tensor([kinds] * len(ids)).reshape(-1, len(kinds))
    marks = torch.full((len(ids), len(labels.MARKS)), float(UNKNOWN))
    names, clauses = torch.full((len(ids),), UNKNOWN), []
    for clause in example.clauses:
        if not (inside := tokens(clause.start, clause.end)):
            continue
        allowed[inside] = torch.tensor([kind == clause.kind for kind in labels.KINDS])
        if example.also_allowed:  # Only the value is known.
            marks[inside, 1] = 1
            continue
        marks[inside, 0], marks[inside[0], 0] = 0, 1
        if clause.tags or clause.kind not in ("fact", "rule"):
            marks[inside, 1:] = 0
            names[inside] = UNKNOWN if example.foreign else 0
        if clause.tags or clause.flags or clause.kind not in ("fact", "rule"):
            clauses.append((clause, inside[0], inside[-1] + 1))
        for label, start, end in sorted(clause.spans, key=lambda span: span[1] - span[2]):
            if label in labels.MARKS:
                marks[tokens(start, end), labels.MARKS.index(label)] = 1
            else:
                names[tokens(start, end)] = labels.NAMES.index(label)
    item = Item(
        example, ids, base.tokens(trimmed(example.before))[0], allowed, marks, names, clauses
    )
    if position is not None and (clauses or example.need not in (None, "-")):
        texts = [example.text, *(example.text[c.start : c.end] for c, _, _ in clauses)]
        vectors = [torch.from_numpy(base.sentence_vector(text)) for text in texts]
        item.meanings = functional.normalize(torch.stack(vectors))
        item.position = position
    return item


def run_together(item: Item) -> Item:
    """Return an item with no stops or commas, as when it is dictated or typed in a hurry."""
    kept = [n for n, id in enumerate(item.ids) if id not in (*_STOPS, _COMMA)]
    clauses = [(c, bisect_left(kept, a), bisect_left(kept, b)) for c, a, b in item.clauses]
    if not kept or any(start == end for _, start, end in clauses):
        return item
    targets = {name: getattr(item, name)[kept] for name in ("allowed", "marks", "names")}
    return replace(item, ids=[item.ids[n] for n in kept], clauses=clauses, **targets)


def varied(item: Item, turns: Sequence[list[int]], pick: random.Random) -> tuple[list[int], int]:
    """Return an item's window, with the turn before, the last stop and a few words changed."""
    before, ids = item.before, item.ids
    stands_alone = item.clauses and not any("leans" in c.flags for c, _, _ in item.clauses)
    if stands_alone and pick.random() < 0.4:
        before = []
    elif not before and pick.random() < 0.15:
        before = pick.choice(turns)
    if pick.random() < 0.35:
        if ids[-1] not in _STOPS:
            ids = [*ids, _STOPS[0]]
        elif len(ids) > 1:
            ids = ids[:-1]
    if len(ids) > 5:  # So that no one word decides.
        ids = [_MASK if pick.random() < MASKED and id not in _NEGATIONS else id for id in ids]
    return framed(before, ids)


def loss(reader: Reader, items: Sequence[Item], windows: Sequence[tuple[list[int], int]]) -> Tensor:
    """Return the loss of a batch, whose items with meanings are of one life, in order."""
    states = [state[: len(item.ids)] for state, item in zip(reader(windows), items, strict=True)]
    messages = torch.stack([state.mean(0) for state in states])
    marked = [(n, *clause) for n, item in enumerate(items) for clause in item.clauses]
    marked = [one for one in marked if one[2] < len(states[one[0]])]
    clauses = torch.stack([states[n][start:end].mean(0) for n, _, start, end in marked])
    owned = [(n, clause) for n, clause, _, _ in marked]
    return (
        _token_loss(reader, items, states)
        + _clause_loss(reader, clauses, [clause for _, clause in owned])
        + _message_loss(reader, messages, [item.example for item in items])
        + _vector_loss(reader, items, messages, clauses, owned)
    )


def _token_loss(reader: Reader, items: Sequence[Item], states: list[Tensor]) -> Tensor:
    def joined(field: str) -> Tensor:
        return torch.cat([getattr(i, field)[: len(s)] for i, s in zip(items, states, strict=True)])

    tokens = torch.cat(states)
    # A long message counts for more than a short one, but not in proportion.
    weights = torch.cat([torch.full((len(state),), len(state) ** -0.7) for state in states])
    chances = reader.head["kind"](tokens).log_softmax(1)
    misses = -chances.masked_fill(~joined("allowed"), -1e4).logsumexp(1)
    misses = misses - 0.03 * chances.mean(1)  # Label smoothing.
    # A message is misread if even one word seems to be in a clause, or none does.
    inside = (1 - chances[:, 0].exp()).split([len(state) for state in states])
    peaks = torch.stack([words.topk(min(3, len(words))).values.mean() for words in inside])
    holds = [1.0 if i.example.clauses else UNKNOWN * bool(i.example.also_allowed) for i in items]
    return (
        2 * _binary(peaks.logit(1e-4), torch.tensor(holds, dtype=torch.float))
        + 6 * (misses * weights).sum() / weights.sum()
        + 3 * _binary(reader.head["marks"](tokens), joined("marks"))
        + 1.5 * _choice(reader.head["name"](tokens), joined("names"))
    )


def _clause_loss(reader: Reader, states: Tensor, clauses: list[Marked]) -> Tensor:
    flags = torch.tensor([[float(flag in c.flags) for flag in labels.FLAGS] for c in clauses])
    flagged, secret = reader.head["flags"](states), labels.FLAGS.index("secret")
    total = 4 * _binary(flagged, flags) + 1.5 * _binary(flagged[:, secret], flags[:, secret])
    for name, choices in _CHOICES.items():
        wanted = [choices.index(c.tags[name]) if name in c.tags else UNKNOWN for c in clauses]
        total = total + 0.45 * _choice(reader.head[name](states), torch.tensor(wanted))
    # To take a private matter for another facet is the worst of these mistakes.
    scores = reader.head["facet"](states)
    odds = scores[:, _IS_PRIVATE].logsumexp(1) - scores[:, ~_IS_PRIVATE].logsumexp(1)
    wanted = [c.tags["facet"] in PRIVATE_FACETS if "facet" in c.tags else UNKNOWN for c in clauses]
    return total + 1.5 * _binary(odds, torch.tensor(wanted, dtype=torch.float))


def _message_loss(reader: Reader, states: Tensor, examples: list[Example]) -> Tensor:
    needs = torch.tensor([labels.NEEDS.index(e.need) if e.need else UNKNOWN for e in examples])
    bearing = torch.tensor(
        [[float(f in e.facets) if e.facets else UNKNOWN for f in labels.FACETS] for e in examples]
    ).float()
    bears = reader.head["bearing"](states)
    foreign = torch.tensor([[float(example.foreign)] for example in examples])
    return (
        _choice(reader.head["need"](states), needs)
        + 2 * _binary(bears, bearing)
        + _binary(bears[:, _IS_PRIVATE], bearing[:, _IS_PRIVATE])
        + 0.5 * _binary(reader.head["foreign"](states), foreign)
    )


def _vector_loss(
    reader: Reader,
    items: Sequence[Item],
    messages: Tensor,
    states: Tensor,
    clauses: list[tuple[int, Marked]],
) -> Tensor:
    """Draw a request towards the clauses that it needs, and a change towards what it replaces."""
    kept = [k for k, (n, _) in enumerate(clauses) if items[n].meanings is not None]
    asking = [n for n, i in enumerate(items) if i.meanings is not None and i.example.need != "-"]
    if not kept:
        return torch.zeros(())
    clauses = [clauses[k] for k in kept]
    topics, uses = (functional.normalize(reader.head[h](states[kept])) for h in ("topic", "use"))
    requests = functional.normalize(reader.head["request"](messages[asking]))

    def among(wanted: list[list[int]]) -> Tensor:
        rows = [[clause.number in numbers for _, clause in clauses] for numbers in wanted]
        return torch.tensor(rows, dtype=torch.bool).reshape(len(wanted), len(clauses))

    needed = among([items[n].example.needs for n in asking])
    replaced = among([clause.replaces if _names_it(clause) else [] for _, clause in clauses])
    # A request's labels say nothing of what came after it, nor of what was replaced.
    said_at, asked_at = (
        torch.tensor([items[n].position for n in some])
        for some in ([n for n, _ in clauses], asking)
    )
    is_labelled = needed | ((said_at < asked_at[:, None]) & ~replaced.any(0))
    bearing, alike = requests @ uses.T, topics @ topics.T
    ranking = 2 * _contrast(bearing - 9 * ~is_labelled, needed) + _contrast(
        alike - 9 * torch.eye(len(alike)), replaced | replaced.T
    )
    # A private fact is sent on its own merits, so the cosine must mean the same for all requests.
    level = _binary(
        SHARPNESS * (bearing - EVEN_AT), torch.where(is_labelled, needed, UNKNOWN) * 1.0
    )
    # The labelled pairs are few, so the base model's cosines keep the rest of the space in shape.
    place = {id(c): k for item in items for k, (c, _, _) in enumerate(item.clauses, 1)}
    meanings = torch.stack([items[n].meanings[place[id(c)]] for n, c in clauses])
    everything = torch.cat([meanings, *(items[n].meanings[:1] for n in asking)])
    learned = torch.cat([uses, requests])
    drift = functional.mse_loss(learned @ learned.T, everything @ everything.T)
    topic_drift = functional.mse_loss(alike, meanings @ meanings.T)
    return 0.6 * ranking + 4 * level + 5 * drift + 12 * topic_drift


def _names_it(clause: Marked) -> bool:
    """A request to forget "all that" is like what it means only in when it was said."""
    return clause.kind != "forget" or bool(clause.spans)


def _contrast(cosines: Tensor, right: Tensor) -> Tensor:
    scores = SHARPNESS * cosines
    others = scores.masked_fill(right, -1e4).logsumexp(1, keepdim=True)
    return functional.softplus(others - scores)[right].sum() / max(int(right.sum()), 1)


def _choice(scores: Tensor, wanted: Tensor) -> Tensor:
    total = functional.cross_entropy(scores, wanted, reduction="sum", label_smoothing=0.02)
    return total / max(int((wanted != UNKNOWN).sum()), 1)


def _binary(scores: Tensor, wanted: Tensor) -> Tensor:
    known = wanted != UNKNOWN
    total = functional.binary_cross_entropy_with_logits(
        scores[known], wanted[known], reduction="sum"
    )
    return total / max(int(known.sum()), 1)
