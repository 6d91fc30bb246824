"""One user's memory, as one conversation and one agent see it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import partial
from os import PathLike
from typing import Any

from athena_core import validation
from athena_core.aio import in_thread
from athena_core.engine.engine import Engine
from athena_core.operations import (
    add,
    editing,
    forget,
    gaps,
    inspection,
    prompt,
    retrieval,
    sync,
    window,
    withholding,
)
from athena_core.operations.asker import Asker
from athena_core.records import (
    Chain,
    Context,
    Displayed,
    Fact,
    Forgotten,
    Gap,
    Graph,
    Hit,
    Instruction,
    Loaded,
    Message,
    Pattern,
    Progress,
    Records,
)
from athena_core.settings import positive
from athena_core.storage.owners import PROJECT, SHARED
from athena_core.text.content import safe
from athena_core.validation import Messages


class Memory(Displayed):
    """A cheap handle, made by `Athena.memory` and safe to share between threads.

    Every method that waits has an async version with an `a` before its name.
    """

    def __init__(self, engine: Engine, asker: Asker) -> None:
        self._engine, self._asker, self._who = engine, asker, asker.who
        self.tenant, self.user, scope = asker.who
        self.conversation, self.agent, self.shared = asker[1:]
        self.project = scope.removeprefix(PROJECT) if scope.startswith(PROJECT) else None
        self.is_shared = scope == SHARED
        """Whether it belongs to a team, whose name is then in `user`."""
        self.settings = engine.settings

    def __repr__(self) -> str:
        scope = (
            f", project={self.project!r}" if self.project else ", is_shared=True" * self.is_shared
        )
        return (
            f"Memory({self.user!r}, conversation={self.conversation!r}, agent={self.agent!r}, "
            f"tenant={self.tenant!r}{scope})"
        )

    def now(self) -> datetime:
        """Return the time by the store's clock."""
        return self._engine.now()

    def add(self, messages: Messages) -> Records[Message]:
        """Append a user's text, an OpenAI-shaped dict or a list of them, atomically and durably.

        A dict may also have `name`, `id`, `at` and `metadata`. The same id and content again
        changes nothing, and a forgotten id stays forgotten.
        """
        now = self.now()
        return Records(add.add(self._engine, self._who, self._read(messages, now), now))

    def sync(self, history: Messages) -> Records[Message]:
        """Append, and return, the part of a resent history that is not stored yet."""
        now = self.now()
        choose = partial(
            sync.unstored, conversation=self.conversation, history=self._read(history, now)
        )
        return Records(add.append_chosen(self._engine, self._who, choose, now=now))

    def recall(
        self, query: str, *, budget: int = 1000, reinforce: bool = True, exclude: Iterable[str] = ()
    ) -> Context:
        """Return what a model should know to answer, in at most `budget` tokens.

        `exclude` has the ids of messages that the model sees anyway. With `reinforce`, the chains
        of the best matches are warmed.
        """
        return retrieval.recall(
            self._engine,
            self._asker,
            validation.read_query(query),
            budget=positive("budget", budget),
            reinforce=reinforce,
            exclude=validation.read_ids("exclude", exclude),
        )

    def prompt(
        self,
        messages: Messages,
        *,
        budget: int = 1000,
        reinforce: bool = True,
        cache_control: Mapping[str, Any] | None = None,
    ) -> list[dict[str, Any]]:
        """Return a valid chat request in the messages' own shape, with a context on its question.

        The context omits what the messages hold. Nothing is stored. `cache_control` adds an
        Anthropic cache breakpoint before the question.
        """
        visible, control = self._read(messages), validation.read_cache_control(cache_control)
        context = prompt.context_for(
            self._engine,
            self._asker,
            visible,
            budget=positive("budget", budget),
            reinforce=reinforce,
        )
        return prompt.request(self._engine, self._asker, visible, context, control)

    def context_for(
        self, messages: Messages, *, budget: int = 1000, reinforce: bool = True
    ) -> Context:
        """Return the context that `prompt` would place, for a caller who must reuse it."""
        return prompt.context_for(
            self._engine,
            self._asker,
            self._read(messages),
            budget=positive("budget", budget),
            reinforce=reinforce,
        )

    def search(
        self,
        query: str,
        *,
        k: int = 10,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> Records[Hit]:
        """Return the `k` best messages, warming nothing. `where` is equality on metadata."""
        hits = retrieval.search(
            self._engine,
            self._asker,
            validation.read_query(query),
            k=positive("k", k),
            since=_time("since", since),
            until=_time("until", until),
            where=validation.read_labels("where", where),
        )
        return Records(hits)

    def window(self, budget: int = 4000) -> Records[Message]:
        """Return this conversation's newest whole turns, valid as a chat request."""
        positive("budget", budget)
        return Records(window.read_window(self._engine, self._who, self.conversation, budget))

    def set_window(self, messages: Messages) -> None:
        """Replace the window, or empty it with `[]`. The log is left alone."""
        window.set_window(self._engine, self._who, self.conversation, self._read(messages))

    def messages(
        self, *, conversation: str | None = None, last: int | None = None, before: str | None = None
    ) -> Records[Message]:
        """Return the user's messages, or one conversation's, in the order of their arrival.

        To page backwards, ask for the `last` so many, and then for those `before` the first's id.
        """
        found = inspection.list_messages(
            self._engine,
            self._who,
            conversation=None
            if conversation is None
            else validation.read_name("conversation", conversation),
            last=None if last is None else positive("last", last),
            before=None if before is None else validation.read_name("before", before),
        )
        return Records(found)

    def count(self) -> int:
        """Return the number of messages that `messages()` would give."""
        return self._engine.tables(self._who).log.count()

    def chains(self) -> Records[Chain]:
        """Return the user's topics, oldest first, with their heat now."""
        return Records(inspection.list_chains(self._engine, self._who))

    def gaps(self, *, conversation: str | None = None, last: int = 200) -> Records[Gap]:
        """Return how alike the talk is on the two sides of each gap between messages."""
        name = validation.read_name("conversation", conversation or self.conversation)
        return Records(gaps.gaps_in(self._engine, self._who, name, positive("last", last)))

    def instructions(self, *, everywhere: bool = False) -> Records[Instruction]:
        """Return the standing requests that bind this handle, or any agent in any conversation."""
        return Records(
            inspection.list_instructions(self._engine, self._asker, everywhere=everywhere)
        )

    def facts(self, as_of: datetime | str | None = None) -> Records[Fact]:
        """Return the facts that hold now, or that held at another time."""
        return Records(inspection.list_facts(self._engine, self._asker, _time("as_of", as_of)))

    def patterns(self) -> Records[Pattern]:
        """Return what recurs, the most frequent first."""
        return Records(inspection.list_patterns(self._engine, self._who))

    def profile(self) -> Records[Fact]:
        """Return what lasts about the user, their people and projects, the most vital first."""
        return Records(inspection.list_profile(self._engine, self._asker))

    def graph(self) -> Graph:
        """Return the long-term graph: what promoted chains and `remember` put there."""
        with self._engine.reading(self._who) as (tables, indexes, _):
            return self._engine.replicas.graph(tables.owner, indexes.knowledge)

    def instruct(self, text: str, *, until: datetime | str | None = None) -> Instruction:
        """Pin a standing request, for good or until a time."""
        wording = safe(validation.read_statement(text))
        return editing.instruct(self._engine, self._asker, wording, _time("until", until))

    def remember(self, text: str, *, until: datetime | str | None = None) -> Fact:
        """Store a text as a fact that never fades, for good or until a time."""
        return editing.remember(self._engine, self._who, self.agent, text, _time("until", until))

    def revise(self, id: str, text: str) -> Fact | Instruction:
        """Replace a fact or an instruction. The old one becomes history."""
        wording = safe(validation.read_statement(text))
        return editing.revise(self._engine, self._asker, validation.read_name("id", id), wording)

    def retract(self, id: str) -> Fact:
        """Say that a fact is wrong. It is unlearned for good, and its messages stay."""
        return editing.retract(self._engine, self._asker, validation.read_name("id", id))

    def restore(self, id: str) -> Records[Message]:
        """Undo a spoken request to forget, given its id or that of a message that it withheld."""
        return Records(withholding.restore(self._engine, self._who, validation.read_name("id", id)))

    def forget(self, id: str) -> Forgotten:
        """Delete a message with its replies, or a fact or chain with its turns, from every tier.

        All that rests on them alone goes too. An instruction is unpinned, and its message stays.
        """
        return forget.forget(self._engine, self._asker, validation.read_name("id", id))

    def export(self, path: str | PathLike[str]) -> int:
        """Write the user's whole memory as JSON Lines, and return the number of messages."""
        from athena_core.operations import transfer

        return transfer.export(self._engine, path, self._who)

    def load(self, path: str | PathLike[str], *, progress: Progress | None = None) -> Loaded:
        """Load an export of Athena or of a chat product such as ChatGPT, or lists of messages.

        What is already stored is left alone, so an interrupted load is resumed by repeating it.
        """
        from athena_core.operations import transfer

        return transfer.load(self._engine, path, self._who, agent=self.agent, progress=progress)

    def _read(self, messages: Messages, now: datetime | None = None) -> list[Message]:
        return validation.read_chat(
            messages, conversation=self.conversation, agent=self.agent, now=now or self.now()
        )

    aadd = in_thread(add)
    async_ = in_thread(sync)
    arecall = in_thread(recall)
    aprompt = in_thread(prompt)
    acontext_for = in_thread(context_for)
    asearch = in_thread(search)
    awindow = in_thread(window)
    aset_window = in_thread(set_window)
    amessages = in_thread(messages)
    achains = in_thread(chains)
    ainstructions = in_thread(instructions)
    afacts = in_thread(facts)
    apatterns = in_thread(patterns)
    aprofile = in_thread(profile)
    agraph = in_thread(graph)
    ainstruct = in_thread(instruct)
    aremember = in_thread(remember)
    acount = in_thread(count)
    agaps = in_thread(gaps)
    arevise = in_thread(revise)
    aretract = in_thread(retract)
    arestore = in_thread(restore)
    aforget = in_thread(forget)
    aexport = in_thread(export)
    aload = in_thread(load)


def _time(what: str, given: datetime | str | None) -> datetime | None:
    return None if given is None else validation.read_time(what, given)
