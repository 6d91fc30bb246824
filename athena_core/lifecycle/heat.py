"""The forgetting curve, and the promotion that follows from it."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Values = TypeVar("Values", float, NDArray[np.float64])


def heat(importance: Values, *, elapsed: Values, tau: float, strength: Values) -> Values:
    """Return what is left of `importance`; it falls to 1/e after `tau * strength` seconds."""
    # Clocks disagree between machines, and a future timestamp must not add heat.
    left: Values = importance * np.exp(-np.maximum(elapsed, 0) / (tau * strength))
    return left


def earns_promotion(importance: float, strength: int, promote_at: float) -> bool:
    """Tell whether a chain would still be hot one `tau` after its last use."""
    return importance * math.exp(-1 / strength) >= promote_at
