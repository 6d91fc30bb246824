"""Small logistic regressions on named features, whose weights `training/reader` fits."""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import orjson


def log_odds(file: Path, name: str, features: Mapping[str, Any]) -> Any:
    """Apply one of a file's regressions. Features that are arrays give an array."""
    weights = _fitted(file)[name]
    return sum(weights[feature] * value for feature, value in features.items())


def chance(file: Path, name: str, features: Mapping[str, float]) -> float:
    """The same, as a probability."""
    return 1 / (1 + math.exp(-log_odds(file, name, features)))


@cache
def _fitted(file: Path) -> dict[str, dict[str, float]]:
    weights: dict[str, dict[str, float]] = orjson.loads(file.read_bytes())
    return weights
