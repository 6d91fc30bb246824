"""What the scripts that fit regressions on the reader's outputs share."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from athena_core import Message, OnnxExtractor
from athena_core.extract.annotation import annotate
from athena_core.knowledge.fold import Fold
from athena_core.knowledge.runs import Run
from athena_core.notes import Statement
from training.reader.markup import Example

Case = tuple[Mapping[str, float], bool]
START = datetime(2025, 1, 1, tzinfo=UTC)
PENALTY = 0.15
AGAINST = ("bias", "below", "adds", "other", "the earlier", "about", "log-odds that no")


class FoldedLife:
    """What the reader really finds in a life, and the labelled clauses that each run overlaps."""

    def __init__(self, extractor: OnnxExtractor) -> None:
        self.fold, self.numbers = Fold([]), defaultdict[Run, set[int | None]](set)
        self._extractor, self._messages = extractor, list[Message]()

    def read(self, example: Example, *, follows: bool) -> list[Statement]:
        """Return the next message's statements. With `follows`, it came just after the last."""
        n, text = len(self._messages), example.text
        previous = self._messages[-1] if follows and n else None
        self._messages.append(Message(str(n), "user", None, text, text, START + timedelta(n), ""))
        clauses = self._extractor.read(text, example.before)
        notes = annotate(self._messages[-1], n, clauses, previous)
        return [note for note in notes if isinstance(note, Statement)]

    def add(self, statement: Statement, example: Example) -> None:
        marked = example.overlapping(statement.clause.text)
        self.numbers[self.fold.add_statement(statement)].update(clause.number for clause in marked)


def regression(examples: Sequence[Case]) -> dict[str, float]:
    """Return the weights of a logistic regression with a small ridge penalty."""
    names = list(examples[0][0])
    values = np.array([[features[name] for name in names] for features, _ in examples], float)
    labels = np.array([label for _, label in examples], float)
    penalty = PENALTY * np.array([0.01 if "bias" in n or "cosine" in n else 1 for n in names])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = values @ weights
        misfit = np.logaddexp(0, odds).sum() - labels @ odds + penalty @ weights**2
        return misfit, values.T @ (1 / (1 + np.exp(-odds)) - labels) + 2 * penalty * weights

    # The linked pairs are few, so each weight is held to the sign that it must have.
    bounds = [(None, 0) if name.startswith(AGAINST) else (0, None) for name in names]
    weights = minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds).x
    print(f"{len(labels)} pairs, of which {labels.sum():.0f} are linked")
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def write(path: Path, weights: object) -> None:
    path.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")
