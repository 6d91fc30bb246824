"""Store-wide figures."""

from athena_core.records import Stats
from athena_core.storage import jobs, owners
from athena_core.storage.database import Sql

_USAGE = ("llm_calls", "llm_input_tokens", "llm_output_tokens", "llm_failures")


def count(sql: Sql, **amounts: int) -> None:
    """Add to named counters."""
    for name, amount in amounts.items():
        sql.run(
            "INSERT INTO athena_counters VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET value = athena_counters.value + excluded.value",
            *(name, amount),
        )


def stats(sql: Sql, cached_bytes: int) -> Stats:
    """Return the store's sizes, pending work and LLM usage."""
    users, teams = owners.census(sql), owners.census(sql, shared=True)
    [(chains, promoted)] = sql.run("SELECT COUNT(promoted), SUM(promoted) FROM athena_chain_states")
    counters: dict[str, int] = dict(sql.run("SELECT name, value FROM athena_counters"))
    return Stats(
        users=len(users),
        messages=sum(user.messages for user in users + teams),
        chains=chains,
        promoted=int(promoted or 0),
        pending=tuple(jobs.pending(sql)),
        cached_bytes=cached_bytes,
        **{name: counters.get(name, 0) for name in _USAGE},
    )
