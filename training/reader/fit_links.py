"""Fits two regressions on the reader's outputs: python -m training.reader.fit_links

One says which earlier statement a new one changes, and the other which facts a request needs. They
are fitted on the lives that the reader was not trained on, and on the clauses that it really finds.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from athena_core import Message, OnnxExtractor
from athena_core.extract.annotation import annotate
from athena_core.knowledge import succession
from athena_core.knowledge.fold import Fold
from athena_core.knowledge.runs import Run
from athena_core.notes import Statement
from athena_core.recall import relevance
from training.reader import corpus
from training.reader.markup import Example

Case = tuple[Mapping[str, float], bool]
START = datetime(2025, 1, 1, tzinfo=UTC)
PENALTY = 0.15
AGAINST = ("bias", "below", "adds", "other", "the earlier", "about", "log-odds that no")


def cases(life: Sequence[Example], extractor: OnnxExtractor) -> Iterator[tuple[str, Case]]:
    """Yield each pair's kind, its features, and whether it is labelled as linked."""
    fold, labelled = Fold([]), dict[Run, set[int | None]]()
    message = None
    for n, example in enumerate(life):
        if example.needs and example.need == "profile" and (table := fold.profile).runs:
            need = extractor.need(example.text, example.before)
            columns = relevance.relevance_features(table.uses, table.bearings(need.facets), need)
            for row, run in enumerate(table.runs):
                features = {name: float(column[row]) for name, column in columns.items()}
                yield "need", (features, not labelled[run].isdisjoint(example.needs))
        # The lives have no times, so a short message is taken to follow the last at once.
        previous = message if len(example.text) < 40 else None
        message = Message(
            str(n), "user", None, example.text, example.text, START + timedelta(n), ""
        )
        for note in annotate(message, n, extractor.read(example.text, example.before), previous):
            if not isinstance(note, Statement):
                continue
            marked = example.overlapping(note.clause.text)
            new = Run([note], fold.subject_key(note), len(fold.timeline.runs))
            replaced = {number for clause in marked for number in clause.replaces}
            kinds = {"fact": ["fact"], "unsure": ["fact"], "done": ["fact", "todo"]}.get(
                note.clause.kind, []
            )
            for kind in kinds:
                for old, features in fold.timeline.candidates(new, kind):
                    yield kind, (features, not labelled[old].isdisjoint(replaced))
            labelled.setdefault(fold.add_statement(note), set()).update(c.number for c in marked)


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


def main() -> None:
    extractor, found = OnnxExtractor(), defaultdict[str, list[Case]](list)
    for life in corpus.lives("dev"):
        for kind, case in cases(life, extractor):
            found[kind].append(case)
    write(succession.WEIGHTS_FILE, {kind: regression(found[kind]) for kind in ("fact", "todo")})
    write(relevance.WEIGHTS_FILE, regression(found["need"]))


if __name__ == "__main__":
    main()
