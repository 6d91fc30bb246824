"""The few things worth tuning, and the limits that are not."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from athena_core.errors import InputError
from athena_core.text.tokens import count_tokens

MAX_MESSAGE_BYTES = 32 * 2**20  # As JSON, with its images and metadata.
MAX_TEXT_CHARS = 8 * 2**20
MAX_QUERY_CHARS = 2**20
MAX_BATCH = 200_000
MAX_DEPTH = 32
MAX_NAME_CHARS = 256


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """How a memory cools, and what it may spend."""

    tau: timedelta = timedelta(hours=24)
    """The time in which an unused chain's heat falls to 1/e."""
    promote_at: float = 0.3
    """A chain is promoted once it would still be this hot a `tau` after its last use."""
    fade_below: float = 0.05
    """A chain colder than this is included only if it matches the query."""
    idle_gap: timedelta = timedelta(minutes=30)
    """A silence this long closes a chain."""
    profile: bool = True
    """If False, a context holds only what matches the query, and no profile."""
    max_stored_tokens: int | None = None
    """If set, each user's log is held to this size by deleting what matters least."""
    max_cached_bytes: int = 512 * 2**20
    """The memory that this process may spend on indexes. The latest user's always stay."""
    count_tokens: Callable[[str], int] = count_tokens
    """The counter by which every budget is a ceiling."""

    def __post_init__(self) -> None:
        for name in ("tau", "idle_gap"):
            span = getattr(self, name)
            if not isinstance(span, timedelta) or span <= timedelta(0):
                raise InputError(f"{name} must be a positive timedelta, not {span!r}.")
        for name in ("promote_at", "fade_below"):
            heat = getattr(self, name)
            if not isinstance(heat, int | float) or not 0 <= heat <= 1:
                raise InputError(f"{name} must be a number from 0 to 1, not {heat!r}.")
        if not isinstance(self.profile, bool):
            raise InputError(f"profile must be True or False, not {self.profile!r}.")
        if self.max_stored_tokens is not None:
            positive("max_stored_tokens", self.max_stored_tokens)
        positive("max_cached_bytes", self.max_cached_bytes)
        if not callable(self.count_tokens):
            raise InputError("count_tokens must be a function from a text to its token count.")


def positive(name: str, value: int) -> int:
    """Return `value`, which must be a whole number of at least 1."""
    if not isinstance(value, int) or isinstance(value, bool) or value < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return value
