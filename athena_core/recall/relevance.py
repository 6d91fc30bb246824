"""How likely a request is to need each fact: a logistic regression on the reader's outputs."""

from functools import cache
from pathlib import Path

import numpy as np
import orjson

from athena_core.knowledge.profile import ProfileTable
from athena_core.models.vectors import READER_DIMENSIONS, Vectors, unit
from athena_core.readings import Need

WEIGHTS_FILE = Path(__file__).with_name("relevance.json")


def relevance_features(table: ProfileTable, need: Need) -> dict[str, Vectors]:
    """Return each feature's value for every row of the table."""
    codes = need.vector if len(need.vector) == READER_DIMENSIONS else bytes(READER_DIMENSIONS)
    cosines = table.cosines(unit(np.frombuffer(codes, np.int8)))
    chances = [need.facets.get(facet, 0.3) for facet in table.facet_names]
    bearing = np.array(chances, np.float32)[table.facets]
    return {
        "bias": np.ones_like(cosines),
        "cosine": cosines,
        "log chance that its facet bears": np.log(bearing + np.float32(0.02)),
        "harm": table.harms,
    }


def relevance(table: ProfileTable, need: Need) -> Vectors:
    """Return the log-odds that the request needs each row, in a profile of some thirty facts."""
    weights, features = _fitted_relevance(), relevance_features(table, need)
    odds: Vectors = np.sum([weights[name] * values for name, values in features.items()], axis=0)
    return odds


@cache
def _fitted_relevance() -> dict[str, float]:
    weights: dict[str, float] = orjson.loads(WEIGHTS_FILE.read_bytes())
    return weights
