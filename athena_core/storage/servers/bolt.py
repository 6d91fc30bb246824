"""The link to a Neo4j server: one round trip a query, and never a long wait."""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import unquote

from athena_core import forks
from athena_core.errors import InputError, UnavailableError, needs_extra
from athena_core.storage.servers import urls
from athena_core.storage.servers.watchdog import Watchdog

with needs_extra("neo4j"):
    import neo4j
    from neo4j import exceptions

_SCHEMES = tuple(name + tls for name in ("neo4j", "bolt") for tls in ("", "+s", "+ssc"))
_FAILURES = (exceptions.Neo4jError, exceptions.DriverError, OSError, ValueError)  # The last: DNS.
_CONNECT = 5  # Seconds.
_COLLISIONS = ("DeadlockDetected", "EquivalentSchemaRuleAlreadyExists")
_TRIES = 5


class Bolt:
    """Runs queries that are safe to repeat. Failures are `UnavailableError`s."""

    def __init__(self, given: object) -> None:
        self._url = given if isinstance(given, str) else None
        self._where, self._database = "Neo4j", None
        self._driver: neo4j.Driver | None
        if isinstance(given, neo4j.Driver):
            self._driver = given
        elif self._url is not None:
            parts = urls.split("graph", self._url, _SCHEMES)
            self._where = f"Neo4j at {urls.address(parts)}"
            self._database = unquote(parts.path.strip("/")) or None
            self._driver = _driver_for(self._url)
        else:
            raise InputError(
                f"graph must be a neo4j:// URL or a neo4j.Driver, not a {type(given).__name__}."
            )
        self._closed = False
        self._start_afresh()
        forks.watch(self)

    def check(self) -> None:
        """Refuse a wrong password, which no waiting mends. A server that is down may come back."""
        try:
            self._watchdog.run(partial(self._run, "RETURN 1", {}), _CONNECT)
        except exceptions.AuthError:
            raise InputError(f"{self._where} refused the user or password; check them.") from None
        except _FAILURES:
            pass

    def run(self, query: str, seconds: float, **values: Any) -> list[list[Any]]:
        """Return the rows of a query, which is one transaction."""
        try:
            return self._watchdog.run(partial(self._run_with_retries, query, values), seconds)
        except _FAILURES as error:  # Its message may quote a value.
            cause = error.code if isinstance(error, exceptions.Neo4jError) else type(error).__name__
            raise UnavailableError(f"{self._where} failed ({cause}).") from None

    def close(self) -> None:
        """Close the driver, unless it was given, without waiting long for a frozen server.

        A driver must not be closed under a query, so the last one in flight does it instead.
        """
        with self._lock:
            self._closed, is_idle = True, not self._in_flight
        if is_idle and self._url and self._driver:
            with suppress(*_FAILURES):
                Watchdog().run(self._driver.close, 1)

    def before_fork(self) -> None:
        pass

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:  # The driver's sockets are the parent's.
            self._driver = _driver_for(self._url) if self._url else None
            self._start_afresh()

    def _start_afresh(self) -> None:
        self._watchdog, self._lock, self._in_flight = Watchdog(), threading.Lock(), 0

    @contextmanager
    def _borrowed(self) -> Iterator[neo4j.Driver]:
        with self._lock:
            if self._closed:
                raise UnavailableError("This Athena is closed; open a new one.")
            if not self._driver:
                raise UnavailableError("A Neo4j driver cannot cross a fork; give graph= a URL.")
            self._in_flight += 1
        try:
            yield self._driver
        finally:
            with self._lock:
                self._in_flight -= 1
                is_last = self._closed and not self._in_flight
            if is_last:
                self.close()

    def _run_with_retries(self, query: str, values: dict[str, Any]) -> list[list[Any]]:
        # After a restart, the first query finds the pool's links dead.
        with suppress(exceptions.ServiceUnavailable, exceptions.SessionExpired):
            # Workers that create the same index at once deadlock, and one of them is stopped.
            for _ in range(_TRIES):
                try:
                    return self._run(query, values)
                except exceptions.Neo4jError as error:
                    if not (error.code or "").endswith(_COLLISIONS):
                        raise
                time.sleep(random.uniform(0, 0.1))
        return self._run(query, values)

    def _run(self, query: str, values: dict[str, Any]) -> list[list[Any]]:
        with (
            self._borrowed() as driver,
            driver.session(
                database=self._database, fetch_size=-1, notifications_min_severity="OFF"
            ) as session,
        ):
            result = session.run(query, values)
            rows = result.values()
            # Asking for the default database by name saves a round trip each time.
            self._database = self._database or result.consume().database
            return rows


def _driver_for(url: str) -> neo4j.Driver:
    parts = urls.split("graph", url, _SCHEMES)
    name, password = unquote(parts.username or "neo4j"), unquote(parts.password or "")
    with suppress(ValueError, exceptions.ConfigurationError):
        _ = parts.port  # The driver would take a bad port for a host that is away.
        return neo4j.GraphDatabase.driver(
            urls.address(parts),
            auth=(name, password) if password else None,
            connection_timeout=_CONNECT,
            connection_acquisition_timeout=2 * _CONNECT,
            telemetry_disabled=True,
        )
    raise urls.malformed("graph", "neo4j")
