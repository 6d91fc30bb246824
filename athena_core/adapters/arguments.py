"""Checks what an adapter is given."""

from athena_core.athena import Athena
from athena_core.errors import InputError


def read_athena(athena: object) -> Athena:
    """Return the store that an adapter was given."""
    if not isinstance(athena, Athena):
        raise InputError(
            f"athena must be an open store, such as Athena('athena.db'), "
            f"not a {type(athena).__name__}."
        )
    return athena
