"""Does one kind of job in the background. It has threads only while there is work."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime

from athena_core import forks
from athena_core.circuit_breaker import describe, logger
from athena_core.errors import StoreError
from athena_core.storage import jobs
from athena_core.storage.database import Database
from athena_core.storage.jobs import Job

_POLL = 2.0  # Seconds between looks at work that is not due yet.


class Worker:
    """Claims jobs and hands them to `do`. A job that raises is tried again, ever later."""

    def __init__(
        self,
        kind: str,
        do: Callable[[Job], None],
        database: Database,
        clock: Callable[[], datetime],
        *,
        threads: int,
        longest_wait: float,
    ) -> None:
        self.finished = self.failed = 0
        self._kind, self._do, self._database, self._clock = kind, do, database, clock
        self._most_threads, self._longest_wait = threads, longest_wait
        self._stopped = False
        self._reset()
        forks.watch(self)

    def wake(self) -> None:
        """Look for work."""
        with self._changed:
            self._wakings += 1
            if self._threads < self._most_threads and not self._stopped:
                self._threads += 1
                threading.Thread(
                    target=self._work, name=f"athena-{self._kind}", daemon=True
                ).start()

    def resume(self) -> None:
        """Take up whatever work is in the store."""
        if jobs.waiting(self._database, self._kind):
            self.wake()

    def retry(self) -> None:
        """Make failed jobs due, those that are failing right now included."""
        if jobs.waiting(self._database, self._kind):
            self.wait()
            jobs.hurry(self._database, self._kind)

    def wait(self) -> None:
        """Return once nothing that is due is left."""
        with self._changed:
            self._changed.wait_for(lambda: not self._threads or self._stopped)

    def stop(self) -> None:
        """Leave the jobs in hand to others, without waiting for their calls."""
        # No job may leave `_in_hand` between the stop and the release, or it would stay claimed.
        with self._changed, self._claiming, suppress(StoreError):
            self._stopped = True
            if self._timer:
                self._timer.cancel()
            self._changed.notify_all()
            for job in self._in_hand:
                jobs.renew(self._database, job, 0)

    def before_fork(self) -> None:
        pass

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:
            self._reset()

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._claiming = threading.Lock()
        self._threads = self._wakings = 0
        self._in_hand: frozenset[Job] = frozenset()
        self._timer: threading.Timer | None = None

    def _work(self) -> None:
        while True:
            wakings, is_left = self._wakings, True
            with suppress(StoreError):  # The store is closed or down; the timer tries again.
                while job := self._claim():
                    self._attempt(job)
                is_left = jobs.waiting(self._database, self._kind)
            with self._changed:
                if wakings == self._wakings or self._stopped:
                    self._retire(is_left)
                    return

    def _claim(self) -> Job | None:
        with self._claiming:
            if self._stopped:
                return None
            now = self._clock().timestamp()
            for held in self._in_hand:
                jobs.renew(self._database, held, now + jobs.LEASE)
            if job := jobs.claim(self._database, self._kind, now):
                self._in_hand |= {job}
        if job and self._most_threads > 1:
            self.wake()
        return job

    def _attempt(self, job: Job) -> None:
        succeeded = False
        try:
            self._do(job)
            jobs.finish(self._database, job)
            succeeded = True
        except Exception as error:
            if not self._stopped:
                logger.warning("A %s job failed and will be retried: %s", job.kind, describe(error))
                wait = min(self._longest_wait, 5 * 4 ** min(job.attempts, 10))
                jobs.fail(self._database, job, describe(error), self._clock().timestamp() + wait)
        finally:
            with self._claiming:
                self._in_hand -= {job}
                self.finished += succeeded
                self.failed += not succeeded

    def _retire(self, is_left: bool) -> None:
        self._threads -= 1
        self._changed.notify_all()
        if self._timer:
            self._timer.cancel()
        if is_left and not self._stopped:
            self._timer = threading.Timer(_POLL, self.wake)
            self._timer.daemon = True
            self._timer.start()


class Workers:
    """A worker for each kind of job that this process can do."""

    def __init__(self, database: Database, clock: Callable[[], datetime]) -> None:
        self._database, self._clock = database, clock
        self.by_kind: dict[str, Worker] = {}

    def start(
        self, kind: str, do: Callable[[Job], None], *, threads: int = 1, longest_wait: float = 60
    ) -> None:
        """Have a kind of job done in the background, starting with what is already waiting."""
        self.by_kind[kind] = worker = Worker(
            kind, do, self._database, self._clock, threads=threads, longest_wait=longest_wait
        )
        worker.resume()

    def wake(self, kinds: Iterable[str]) -> None:
        for kind in kinds:
            if kind in self.by_kind:
                self.by_kind[kind].wake()

    def stop(self) -> None:
        for worker in self.by_kind.values():
            worker.stop()
