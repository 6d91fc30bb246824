"""Fit the weights that tell a general request from a one-off, and report on held-back text.

    python -m benchmarks.fit_instructions DATA

The sentences in `instructions/` are model-written and model-labelled. DATA holds locomo,
longmemeval, tau_bench and dialseg711 as .json.gz: half of their user messages serve as one-offs.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from athena_core.extract.instructions import LONGEST_CORRECTION, directives
from athena_core.extract.standing.pasted import own_sentences
from athena_core.extract.standing.requests import is_marked, may_ask
from athena_core.extract.standing.signs import WEIGHTS_FILE, signs
from athena_core.records import Message
from benchmarks.datasets import load

SENTENCES = Path(__file__).with_name("instructions")
RAREST = 4  # A sign that is seen less often gets no weight.
STIFFNESS = 2.0  # How strongly a weight is held to zero.
PUBLIC = 2.0  # How much a public message counts beside a written one.
LEAST_ODDS = -0.4  # The log odds that a pin needs; one-offs far outnumber the rest in the fit.


def written(name: str) -> list[str]:
    """Return the messages of one file."""
    return (SENTENCES / f"{name}.txt").read_text("utf-8").splitlines()


def public(folder: Path) -> dict[str, list[str]]:
    """Return the distinct user messages of each data set."""
    chats = [sample["conversation"].values() for sample in load(folder, "locomo")]
    sessions = [s for sample in load(folder, "longmemeval") for s in sample["haystack_sessions"]]
    found = {
        "locomo": [t["text"] for chat in chats for s in chat if isinstance(s, list) for t in s],
        "longmemeval": [t["content"] for s in sessions for t in s if t["role"] == "user"],
        "tau_bench": [
            t["content"] for s in load(folder, "tau_bench") for t in s if t["role"] == "user"
        ],
        "dialseg711": [said for d in load(folder, "dialseg711") for said in d["utterances"][::2]],
    }
    return {name: list(dict.fromkeys(texts)) for name, texts in found.items()}


def requests(texts: Sequence[str]) -> Iterator[set[str]]:
    """Yield the signs of each request that is left to the weights."""
    for text in texts:
        if len(text) <= LONGEST_CORRECTION and may_ask(text):
            forms = [sentence.form for sentence in own_sentences(text)]
            if not any(map(is_marked, forms)):
                seen = (signs(form, forms[:n], forms[n + 1 :]) for n, form in enumerate(forms))
                yield from filter(None, seen)


def fit(
    standing: Sequence[str], passing: Sequence[str], ordinary: Sequence[str]
) -> dict[str, float]:
    """Return the weights of a logistic regression."""
    groups = [list(requests(texts)) for texts in (standing, passing, ordinary)]
    rows = [row for group in groups for row in group]
    sizes = [len(group) for group in groups]
    wanted, worth = np.repeat([True, False, False], sizes), np.repeat([1, 1, PUBLIC], sizes)
    counts = Counter(sign for row in rows for sign in row)
    names = sorted(sign for sign, count in counts.items() if count >= RAREST)
    seen = sparse.csr_array([[name in row for name in names] for row in rows], dtype=float)

    def loss(w: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        odds = seen @ w
        value = np.logaddexp(0, np.where(wanted, -odds, odds)) @ worth + STIFFNESS * w @ w / 2
        return value, ((special.expit(odds) - wanted) * worth) @ seen + STIFFNESS * w

    best = optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    best[names.index("request")] -= LEAST_ODDS
    return {name: round(w, 2) for name, w in zip(names, best, strict=True) if abs(w) >= 0.05}


def pins(text: str) -> bool:
    """Whether the message would pin anything."""
    message = Message("", "user", None, text, text, datetime.now(UTC), conversation="")
    return any(directive.text for directive in directives(message))


def main() -> None:
    """Write the weights, and print the share of each held-back set that they pin."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    chats = public(parser.parse_args().data)
    ordinary = [text for texts in chats.values() for text in texts[::2]]
    weights = fit(written("train-standing"), written("train-passing"), ordinary)
    WEIGHTS_FILE.write_text(json.dumps(weights, indent=0) + "\n")

    held_back = {name: written(name) for name in ("test-standing", "test-passing")}
    for name, texts in (held_back | {name: said[1::2] for name, said in chats.items()}).items():
        print(f"{name:14}{len(texts):7}{np.mean([pins(text) for text in texts]):8.4f}")


if __name__ == "__main__":
    main()
