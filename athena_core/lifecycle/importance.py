"""How much a chain matters, from what it says and how densely it says it."""

CHATTER = (0.05, 0.25)
ORDINARY = (0.4, 0.7)
LASTING = (0.85, 1.0)
HALF_DENSE = 20  # So many informative terms put a chain in the middle of its band.


def importance(*, lasting: bool, topical: bool, informative_terms: int) -> float:
    """Return a value from 0 to 1: what was said picks the band, and density the place in it."""
    low, high = LASTING if lasting else ORDINARY if topical else CHATTER
    return round(low + (high - low) * informative_terms / (informative_terms + HALF_DENSE), 3)
