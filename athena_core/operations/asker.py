"""Whose memories a handle reads, and from where."""

from typing import NamedTuple

from athena_core.storage.owners import PROJECT, SHARED, Who


class Asker(NamedTuple):
    """Who asks, in which conversation, and which shared memories they may read."""

    who: Who
    conversation: str
    agent: str | None
    shared: tuple[str, ...] = ()

    @property
    def own(self) -> list[Who]:
        """The memory that is written to and, if that is a project's, then the user's own."""
        is_project = self.who.scope.startswith(PROJECT)
        return [self.who, self.who._replace(scope="")] if is_project else [self.who]

    @property
    def readable(self) -> list[Who]:
        """Those, and then the shared memories."""
        return [*self.own, *(Who(self.who.tenant, name, SHARED) for name in self.shared)]
