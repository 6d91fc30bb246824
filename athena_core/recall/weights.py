"""The ranker's fitted weights. `training/ranker` makes them."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np

from athena_core.models.feature_names import check_feature_names
from athena_core.recall.cues import FEATURES
from athena_core.recall.gate import GATE_FEATURES
from athena_core.recall.keywords import Floats

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")


@dataclass(frozen=True, slots=True)
class RankerWeights:
    """A linear model plus one ReLU layer over FEATURES, and the gate's logistic regression."""

    linear: Floats
    hidden: Floats
    """Networks by units by features. Each product is too small for BLAS to start its threads."""
    bias: Floats
    output: Floats
    gate: Floats

    @classmethod
    def load(cls, file: Path) -> "RankerWeights":
        """Read a file, which must have been fitted on the features that the code computes."""
        with np.load(file) as stored:
            arrays = dict(stored)
        check_feature_names(file, arrays.pop("features").tolist(), FEATURES + GATE_FEATURES)
        return cls(**arrays)

    def save(self, file: Path) -> None:
        """Write the weights with their features' names."""
        np.savez_compressed(file, features=FEATURES + GATE_FEATURES, **asdict(self))

    def scores(self, features: Floats) -> Floats:
        """Return a score for each column of features: log-odds, up to a constant."""
        units = (self.hidden @ features).reshape(len(self.output), -1)
        units += self.bias[:, None]
        scores: Floats = self.linear @ features + self.output @ np.maximum(units, 0, out=units)
        return scores


@cache
def ranker_weights() -> RankerWeights:
    """Return the weights that ship with Athena."""
    return RankerWeights.load(WEIGHTS_FILE)
