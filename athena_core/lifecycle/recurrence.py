"""When a new chain takes up an earlier one's topic."""

CHATTER_BELOW = 0.3
"""A chain of less importance is small talk, which is no topic however often it comes."""

RECURS_FROM = 3
"""A topic of this many chains is a pattern."""

_LEAST_COSINE = 0.5
_SURE_COSINE = 0.8


def same_topic_from(usual: float) -> float:
    """Return the cosine from which two chains share a topic.

    It rises with the `usual` cosine between a user's chains, as all that one person says is alike.
    """
    return min(_SURE_COSINE, _LEAST_COSINE + max(usual, 0) * (1 - _LEAST_COSINE))
