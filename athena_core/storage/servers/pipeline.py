"""Sends many statements to PostgreSQL in one round trip.

psycopg's own pipeline ends with a Flush after its Sync. PgBouncer may have released the server by
then, and takes one again for the Flush, which it never gives back. This ends with the Sync.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import psycopg
from psycopg import generators
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus, Format

from athena_core.storage.database import Row


def run_all(
    link: psycopg.Connection[Row], statements: Iterable[tuple[bytes, Sequence[Any]]]
) -> list[list[Row]]:
    """Return each statement's rows, or raise the first one's error."""
    wire, adapter, commands = link.pgconn, Transformer(link), deque[Callable[[], None]]()
    for statement, values in statements:
        dumped = adapter.dump_sequence(values, [PyFormat.AUTO] * len(values))
        described = adapter.types, adapter.formats, Format.BINARY
        commands.append(partial(wire.send_query_params, statement, dumped, *described))
    commands.append(wire.pipeline_sync)
    try:
        wire.enter_pipeline_mode()
        early = link.wait(generators.pipeline_communicate(wire, commands))
        results = [result for some in early for result in some]
        while not results or results[-1].status != ExecStatus.PIPELINE_SYNC:
            if link.closed:
                raise psycopg.OperationalError("the connection is closed")
            results += link.wait(generators.fetch_many(wire))
        wire.exit_pipeline_mode()
    except BaseException:
        wire.finish()  # Its replies are out of step with its statements.
        raise
    rows = []
    for result in results[:-1]:
        if result.status == ExecStatus.FATAL_ERROR:
            raise psycopg.errors.error_from_result(result)
        adapter.set_pgresult(result)
        rows.append(adapter.load_rows(0, result.ntuples, tuple) if result.ntuples else [])
    return rows
