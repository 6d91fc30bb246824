"""How likely a request is to need each fact: a logistic regression on the reader's outputs."""

from pathlib import Path

import numpy as np

from athena_core.models.regression import log_odds
from athena_core.models.vectors import READER_DIMENSIONS, Vectors, unit
from athena_core.readings import Need

WEIGHTS_FILE = Path(__file__).with_name("relevance.json")


def request_vector(need: Need) -> Vectors:
    """Return a request's unit vector, which is zero if it has none."""
    codes = need.vector if len(need.vector) == READER_DIMENSIONS else bytes(READER_DIMENSIONS)
    return unit(np.frombuffer(codes, np.int8))


def relevance_features(uses: Vectors, bearings: Vectors, need: Need) -> dict[str, Vectors]:
    """Return each feature's values, given some facts' vectors and how their facets bear."""
    cosines = uses @ request_vector(need)
    return {
        "bias": np.ones_like(cosines),
        "cosine": cosines,
        "log chance that its facet bears": np.log(bearings + np.float32(0.02)),
    }


def relevance(uses: Vectors, bearings: Vectors, need: Need) -> Vectors:
    """Return the log-odds that the request needs each fact, in a profile of some thirty."""
    odds: Vectors = log_odds(WEIGHTS_FILE, "need", relevance_features(uses, bearings, need))
    return odds
