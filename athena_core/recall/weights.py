"""The fitted numbers that turn cues into scores. `benchmarks/fit_ranking.py` makes them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from athena_core.recall.keywords import Values

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")


@dataclass(frozen=True, slots=True)
class Weights:
    """A weighted sum of signals, plus a few rectified sums through which cues interact."""

    linear: Values
    hidden: Values
    """Groups by units by signals. A group's product is too small for BLAS to wake its threads."""
    bias: Values
    output: Values
    gate: Values

    def scores(self, signals: Values) -> Values:
        """Return a score for each column of signals: log-odds, up to a constant."""
        units = (self.hidden @ signals).reshape(len(self.output), -1)
        units += self.bias[:, None]
        scores: Values = self.linear @ signals + self.output @ np.maximum(units, 0, out=units)
        return scores


@cache
def fitted() -> Weights:
    """Return the weights that ship with Athena."""
    with np.load(WEIGHTS_FILE) as arrays:
        return Weights(**arrays)
