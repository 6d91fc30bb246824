"""Fit the weights of topic segmentation, and report cross-validated errors.

    python -m training.segmentation.fit DATA WORK [--e5]

DATA holds DialSeg711, TIAGE and LongMemEval. WORK caches vectors.
"""

import argparse
import random
import re
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from itertools import accumulate
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import orjson
from scipy.special import expit

from athena_core.lifecycle import segmentation
from athena_core.lifecycle.segmentation import (
    LOOKBACK,
    BoundaryWeights,
    find_cut,
    gap_features,
    may_open,
)
from athena_core.lifecycle.utterances import WORDED, Utterance, utterance
from athena_core.models.onnx import OnnxEmbedder
from athena_core.models.vectors import UNRELATED, unit, without
from athena_core.recall.passages import prepare
from athena_core.records import Message
from athena_core.text.sentences import sentences
from athena_core.text.terms import terms
from benchmarks import datasets
from benchmarks.vector_cache import CachedEmbedder, E5Embedder

FOLDS = 4
SESSIONS = 480  # Of LongMemEval, each taken as one topic.
CHATS = 600  # Made from them in each style.
HIDDEN, EPOCHS, BATCH, RATE, DECAY = 32, 24, 256, 0.01, 2.5e-3
ODDS = 0.1  # The log-odds above which a gap is cut.
VOICES = {"dialseg711": [("user",), ("assistant",)], "tiage": [("user", "Ann"), ("user", "Bo")]}


class LabelledDialogue(NamedTuple):
    source: str
    fold: int
    said: list[Utterance]
    cuts: set[int]


def utterance_maker(embed):
    """Return a function that makes a text an Utterance, as `add` does."""
    background = unit(unit(embed(UNRELATED)).mean(axis=0))

    @cache
    def read(text, role, name=None):
        message = Message("", role, name, text, text, datetime(2025, 1, 1, tzinfo=UTC), "")
        if not (passages := prepare(message).texts):
            return utterance(message, None)
        return utterance(
            message, unit(unit(without(background, unit(embed(passages)))).mean(axis=0))
        )

    return read


def labelled(data, read, source):
    for n, dialogue in enumerate(getattr(datasets, source)(data)):
        said = [read(text, *VOICES[source][i % 2]) for i, text in enumerate(dialogue.utterances)]
        yield LabelledDialogue(source, n % FOLDS, said, set(accumulate(dialogue.segments[:-1])))


def concatenated(data, read):
    """Assistant chats made of the openings of unrelated sessions: whole, terse, and one-sided."""
    sessions = {}
    for turns in datasets.longmemeval_sessions(data).values():
        if len(turns) >= 4 and turns[0]["role"] == "user":
            sessions[turns[0]["content"]] = [(t["content"], t["role"]) for t in turns[:10]]
    rng = random.Random(0)
    chosen = rng.sample(list(sessions.values()), SESSIONS)
    styles = {
        "long replies": lambda turns: turns,
        "short replies": lambda turns: [(_shortened(text, rng), role) for text, role in turns],
        "no replies": lambda turns: [(_shortened(text, rng), "user") for text, _ in turns[::2]],
        "some replies": lambda turns: [
            (_shortened(text, rng), role)
            for text, role in turns
            if role == "user" or rng.random() < 0.6
        ],
    }
    for source, style in styles.items():
        for n in range(CHATS):
            fewest, most = rng.choice([(1, 1), (1, 5), (3, 5)])  # Exchanges to a topic.
            topics = rng.sample(chosen[n % FOLDS :: FOLDS], rng.randint(1, 5 - fewest))
            parts = [style(turns[: 2 * rng.randint(fewest, most)]) for turns in topics]
            said = [read(*turn) for part in parts for turn in part]
            if len(said) > 1:
                yield LabelledDialogue(
                    source, n % FOLDS, said, set(accumulate(map(len, parts[:-1])))
                )


def _shortened(text, rng):
    """One of the first sentences that says something, or only its first clause."""
    sentence = rng.choice([part for part in sentences(text)[:3] if len(terms(part)) > 2] or [text])
    clause = re.split(r",| and | because ", sentence)[0]
    return f"{clause}." if clause != sentence and len(terms(clause)) > 2 else sentence[:200]


def perturbed(dialogue, rng):
    """The dialogue as it would look through another embedder, or in another language."""
    shared, noise = rng.uniform(0, 0.5), rng.uniform(0, 0.8)
    common, mute = unit(rng.normal(size=384)), rng.random() < 0.3

    def perturb(each):
        if each.vector is None:
            return each
        vector = unit(each.vector + shared * common + noise * unit(rng.normal(size=384)))
        cues = bytes(WORDED) + each.cues[WORDED:] if mute else each.cues
        return replace(each, vector=vector, cues=cues)

    return dialogue._replace(said=[perturb(each) for each in dialogue.said])


def gap_examples(dialogue, rng):
    """Each gap that may be cut. Some earlier cuts are missed or false, as they will be in use."""
    places = [n for n, each in enumerate(dialogue.said) if each.topical]
    said, opened = [dialogue.said[n] for n in places], 0
    for gap in range(1, len(said)):
        is_cut = any(places[gap - 1] < cut <= places[gap] for cut in dialogue.cuts)
        if may_open(said, gap):
            yield gap_features(said, gap, gap - opened), is_cut, dialogue.fold
            if rng.random() < (0.75 if is_cut else 0.06):
                opened = gap


def fit_boundaries(inputs, labels):
    """Minimise cross-entropy with Adam, and return the mean of the later epochs' weights."""
    rng = np.random.default_rng(0)
    centre, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 0.05)
    spread[-len(segmentation.CUED) * segmentation.CUES :] = 1  # Scaling up rare cues would overfit.
    scaled = (inputs - centre) / spread
    shapes = (scaled.shape[1], HIDDEN), (HIDDEN,), (HIDDEN,), ()
    values = [np.asarray(rng.normal(0, 0.1, shape), np.float32) for shape in shapes]
    moments, squares = [0] * 4, [1e-4] * 4
    kept = []
    for epoch in range(EPOCHS):
        for batch in np.array_split(rng.permutation(len(labels)), len(labels) // BATCH):
            hidden, bias, output, threshold = values
            active = np.maximum(scaled[batch] @ hidden + bias, 0)
            error = (expit(active @ output - threshold) - labels[batch]) / len(batch)
            back = np.outer(error, output) * (active > 0)
            slopes = (
                *(scaled[batch].T @ back + DECAY * hidden, back.sum(axis=0)),
                *(error @ active + DECAY * output, -error.sum()),
            )
            for n, slope in enumerate(slopes):
                moments[n] = 0.9 * moments[n] + 0.1 * slope
                squares[n] = 0.99 * squares[n] + 0.01 * slope**2
                values[n] = values[n] - RATE * (1 - epoch / EPOCHS) * moments[n] / (
                    squares[n] ** 0.5 + 1e-6
                )
        kept.append(list(values))
    hidden, bias, output, threshold = (
        np.mean(each[EPOCHS * 2 // 3 :], axis=0) for each in zip(*kept, strict=True)
    )
    used = np.abs(output) > 0.01
    hidden, bias = hidden[:, used] / spread[:, None], bias[used]
    return BoundaryWeights(hidden, bias - centre @ hidden, output[used], threshold + ODDS)


def segment(said):
    """Feed the messages one at a time, as the engine does, and return the cuts."""
    cuts = [0]
    for end, final in [*((n + 1, False) for n in range(len(said))), *[(len(said), True)] * 4]:
        start = max(end - LOOKBACK, 0)
        if (cut := find_cut(said[start:end], cuts[-1] - start, final=final)) is not None:
            cuts.append(start + cut)
    return set(cuts[1:])


def pk(size, gold, made):
    """The share of spans, half a topic long, about which the two disagree (Beeferman et al.)."""
    k = max(1, round(size / (len(gold) + 1) / 2))
    spans = [range(n + 1, n + k + 1) for n in range(size - k)]
    return mean(gold.isdisjoint(span) != made.isdisjoint(span) for span in spans)


def print_errors(dialogues, weights_of_fold):
    results = defaultdict(list)
    for fold, weights in enumerate(weights_of_fold):
        with patch.object(segmentation, "boundary_weights", lambda fitted=weights: fitted):
            for source, _, said, gold in (each for each in dialogues if each.fold == fold):
                made = segment(said)
                results[source].append(
                    (pk(len(said), gold, made), len(gold & made), len(gold), len(made))
                )
    for source, rows in results.items():
        error, hits, gold, made = np.mean(rows, axis=0)
        print(f"{source:14} pk {error:.3f}  precision {hits / made:.2f}  recall {hits / gold:.2f}")


def training_set(dialogues):
    rng = np.random.default_rng(0)
    varied = [*dialogues, *dialogues, *(perturbed(each, rng) for each in dialogues)]
    rows = [row for each in varied for row in gap_examples(each, rng)]
    inputs, labels, folds = map(np.array, zip(*rows, strict=True))
    return inputs, labels.astype(np.float32), folds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--e5", action="store_true", help="also test with intfloat/e5-small-v2")
    args = parser.parse_args()
    read = utterance_maker(CachedEmbedder(OnnxEmbedder(), args.work).embed)
    dialogues = [each for source in VOICES for each in labelled(args.data, read, source)]
    dialogues += concatenated(args.data, read)
    inputs, labels, folds = training_set(dialogues)
    held_out = [fit_boundaries(inputs[folds != n], labels[folds != n]) for n in range(FOLDS)]
    print_errors(dialogues, held_out)
    if args.e5:
        print("The same weights with e5-small-v2:")
        read = utterance_maker(CachedEmbedder(E5Embedder(), args.work).embed)
        print_errors(list(labelled(args.data, read, "dialseg711")), held_out)
    fitted = fit_boundaries(inputs, labels)._asdict()
    rounded = {name: np.round(np.float64(values), 3).tolist() for name, values in fitted.items()}
    rounded["features"] = segmentation.BOUNDARY_FEATURES
    segmentation.WEIGHTS_FILE.write_bytes(orjson.dumps(rounded, option=orjson.OPT_APPEND_NEWLINE))


if __name__ == "__main__":
    main()
