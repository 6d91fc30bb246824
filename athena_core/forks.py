"""Tells objects that hold locks, threads or connections when the process forks."""

import os
from typing import Protocol
from weakref import WeakSet


class Forking(Protocol):
    """Something that cannot simply be copied into a child process."""

    def before_fork(self) -> None: ...

    def after_fork(self, *, in_child: bool) -> None: ...


_watched: WeakSet[Forking] = WeakSet()
_paused: list[Forking] = []


def watch(subject: Forking) -> None:
    """Call the subject around every fork, for as long as it lives."""
    _watched.add(subject)


def _pause() -> None:
    for subject in list(_watched):
        subject.before_fork()
        _paused.append(subject)


def _resume(in_child: bool) -> None:
    while _paused:
        _paused.pop().after_fork(in_child=in_child)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_pause, after_in_parent=lambda: _resume(False), after_in_child=lambda: _resume(True)
    )
