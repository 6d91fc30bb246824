"""Applies one user's statements, aliases and promotions to the timeline, profile and graph."""

from collections.abc import Iterable

from athena_core.knowledge.graph import LongTermGraph
from athena_core.knowledge.names import Names
from athena_core.knowledge.profile import ProfileTable
from athena_core.knowledge.runs import Run, subject_of
from athena_core.knowledge.timeline import Timeline, end_run
from athena_core.notes import Alias, Override, Statement
from athena_core.text.terms import terms

_SAME_WORDS = 0.6  # The share of the shorter quotation's terms that the other must have.


class Fold:
    """Takes statements in time order only. Whatever arrives out of order needs a new one."""

    def __init__(self, overrides: Iterable[Override]) -> None:
        self.names = Names()
        self.timeline = Timeline()
        self.profile = ProfileTable()
        self.graph = LongTermGraph(self.names)
        self.subjects: set[str] = set()
        """Every name that a statement was about, case-folded."""
        self._promoted: set[str] = set()
        self._replaced_by: dict[str, list[Override]] = {}
        for override in overrides:
            self.expect(override)

    def expect(self, override: Override) -> None:
        """Take an override, before the statement that replaces its words."""
        self._replaced_by.setdefault(override.by, []).append(override)

    def add_alias(self, alias: Alias) -> None:
        self.names.add(alias)
        self.graph.know(alias.name)

    def subject_key(self, statement: Statement) -> str:
        """Return the one name by which a statement's subject is known."""
        return self.names.canonical(subject_of(statement).casefold())

    def add_statement(self, statement: Statement) -> Run:
        self.subjects.add(subject_of(statement).casefold())
        is_revision = statement.source in self._replaced_by
        run = self.timeline.add(statement, self.subject_key(statement), is_new=is_revision)
        is_promoted = self._is_promoted(statement)
        if run.clause.kind in ("fact", "unsure", "done"):
            self.profile.add(statement, run, is_promoted=is_promoted)
        if run.clause.kind == "fact" and is_promoted:
            self.graph.add(run)
        for override in self._replaced_by.get(statement.source, ()):
            earlier = self.timeline.by_source.get(override.source, ())
            for old in quoted_runs(earlier, override):
                if old is not run and not old.successor:
                    end_run(old, run)
        return run

    def promote(self, source: str) -> None:
        self._promoted.add(source)
        self.profile.promote(source)
        for run in self.timeline.by_source.get(source, ()):
            if run.clause.kind == "fact":
                self.graph.add(run)

    def is_promoted(self, run: Run) -> bool:
        return any(map(self._is_promoted, run.statements))

    def _is_promoted(self, statement: Statement) -> bool:
        return statement.remembered or statement.source in self._promoted


def quoted_runs(runs: Iterable[Run], override: Override) -> list[Run]:
    """Return the runs that an override means: that of its very words, or those close to them."""
    said = {s.clause.text: r for r in runs for s in r.statements if s.source == override.source}
    if override.text in said:
        return [said[override.text]]
    return [run for text, run in said.items() if is_same_quotation(text, override.text)]


def is_same_quotation(first: str, second: str) -> bool:
    """Tell whether two quotations from one message are of the same clause."""
    one, other = set(terms(first)), set(terms(second))
    return first == second or len(one & other) > _SAME_WORDS * min(len(one), len(other))
