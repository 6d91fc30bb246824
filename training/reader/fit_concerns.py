"""Fits the concerns on the reader's outputs: python -m training.reader.fit_concerns

Run it after `train`, and before `fit_links`. `data/concerns/README.md` defines the labels.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from athena_core.extract.reader.network import load_network
from athena_core.extract.reader.onnx_extractor import clause_vector
from athena_core.models.concerns import CONCERNS, WEIGHTS_FILE, keys_of
from athena_core.models.onnx import DEFAULT_MODEL
from athena_core.models.vectors import topic_and_use
from athena_core.text.terms import terms
from training.reader.corpus import DATA

MAY_BEAR = 0.35  # The target for a label with "?".
PENALTY = 0.06
COMMON, TERM_SCALE = 3, 0.3  # A term in this many texts has weights of its own, at this scale.

Misfit = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]]
"""From targets and log-odds to the loss, and its gradient."""


def labelled(kind: str) -> tuple[list[str], np.ndarray]:
    """Return the texts of "statements" or "requests", and a row of targets for each."""
    files = sorted((DATA / "concerns").glob(f"{kind}-*.txt"))
    lines = [
        line.split(" | ", 1) for file in files for line in file.read_text("utf-8").splitlines()
    ]
    targets = np.zeros((len(lines), len(CONCERNS)))
    for row, (codes, _) in zip(targets, lines, strict=True):
        for code in set(codes.split()) - {"-"}:
            row[CONCERNS.index(code.rstrip("?"))] = MAY_BEAR if code.endswith("?") else 1
    return [text for _, text in lines], targets


def telling_words() -> dict[str, int]:
    """Return the concern of each listed word or phrase, unless a stop word is part of it."""
    lines = (DATA / "concerns" / "telling-words.txt").read_text("utf-8").splitlines()
    return {
        " ".join(terms(phrase)): CONCERNS.index(code)
        for code, phrases in (line.split(" | ") for line in lines)
        for phrase in phrases.split(",")
        if len(terms(phrase)) == len(re.findall(r"\w+", phrase))
    }


def term_features(texts: list[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return the terms that get weights, the features of each, and those of each text."""
    telling = telling_words()
    counts = Counter(term for text in texts for term in set(terms(text)))
    common = sorted(term for term, count in counts.items() if count >= COMMON)
    rows = {key: row for row, key in enumerate(dict.fromkeys([*common, *telling]))}
    of_term = np.zeros((len(rows), len(common) + len(CONCERNS)))
    np.fill_diagonal(of_term[: len(common)], TERM_SCALE)
    for key, concern in telling.items():
        of_term[rows[key], len(common) + concern] = 2 * TERM_SCALE
    held = ([rows[key] for key in keys_of(terms(text)) if key in rows] for text in texts)
    return list(rows), of_term, np.array([of_term[some].sum(axis=0) for some in held])


def one_of(targets: np.ndarray, odds: np.ndarray) -> tuple[float, np.ndarray]:
    return -(targets * log_softmax(odds, axis=1)).sum(), softmax(odds, axis=1) - targets


def any_of(targets: np.ndarray, odds: np.ndarray) -> tuple[float, np.ndarray]:
    return (np.logaddexp(0, odds) - targets * odds).sum(), expit(odds) - targets


def regression(inputs: np.ndarray, targets: np.ndarray, misfit: Misfit) -> np.ndarray:
    """Return a ridge regression's weights, with the biases as the last row."""
    centre, scale = inputs.mean(axis=0), np.sqrt(inputs.var(axis=0).sum())
    outputs = targets.shape[1]
    values = np.c_[(inputs - centre) / scale, np.ones(len(inputs))]
    penalty = PENALTY * np.r_[np.ones(len(centre)), 0][:, None]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, outputs)
        value, gradient = misfit(targets, values @ weights)
        gradient = values.T @ gradient + 2 * penalty * weights
        return value + (penalty * weights**2).sum(), gradient.ravel()

    start = np.zeros(len(penalty) * outputs)
    fitted = minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(-1, outputs)
    weights = fitted[:-1] / scale
    return np.vstack([weights, fitted[-1] - centre @ weights]).astype(np.float32)


def fitted(
    name: str, texts: list[str], inputs: np.ndarray, targets: np.ndarray, misfit: Misfit
) -> dict[str, Any]:
    """Return one regression's arrays, by their names in the file."""
    keys, of_term, of_text = term_features(texts)
    scale = np.sqrt(inputs.var(axis=0).sum())  # So that terms weigh the same beside either input.
    weights = regression(np.c_[of_text * scale, inputs], targets, misfit)
    by_feature, rest = np.split(weights, [of_text.shape[1]])
    by_term = (scale * of_term @ by_feature).round(1).astype(np.float16)
    return {name: rest, f"{name}.terms": keys, f"{name}.by_term": by_term}


def main() -> None:
    network = load_network(DEFAULT_MODEL)

    def state(text: str) -> np.ndarray:
        return network.encode(text, "").states.mean(axis=0)

    statements, about = labelled("statements")
    vectors = [np.concatenate(topic_and_use(clause_vector(network, state(t)))) for t in statements]
    about = np.c_[about, 1 - about.sum(axis=1)]
    requests, bearing = labelled("requests")
    np.savez_compressed(
        WEIGHTS_FILE,
        **fitted("statement", statements, np.array(vectors), about, one_of),
        **fitted("request", requests, np.array(list(map(state, requests))), bearing, any_of),
    )


if __name__ == "__main__":
    main()
