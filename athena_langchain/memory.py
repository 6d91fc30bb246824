"""Memory for the classic chains and `AgentExecutor`."""

from collections.abc import Iterable, Mapping
from typing import Any

from langchain_classic.base_memory import BaseMemory
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, get_buffer_string
from pydantic import ConfigDict, PrivateAttr

from athena_core import Athena, InputError
from athena_core.adapters import Scope, Turn, positive, preface, read_athena, scope_of, text_of
from athena_langchain.messages import from_payload, is_synthetic, to_payload

_USUAL_KEYS = {"input": ("input", "question"), "output": ("output", "response", "answer")}
_NEVER_SAID = ("stop", "intermediate_steps", "messages", "source_documents")


class AthenaMemory(BaseMemory):
    """Fills one prompt variable with the recent turns and what was recalled for the input.

    Args:
        athena: The store.
        user: Whose memory it is. `conversation`, `agent`, `tenant`, `project` and `shared` are
            as in `Athena.memory`.
        budget: The most tokens that are recalled for a turn.
        window: The most tokens of recent turns.
        options: The fields below, which mean what they do in `ConversationBufferMemory`.
    """

    model_config = ConfigDict(extra="forbid")

    memory_key: str = "history"
    return_messages: bool = False
    input_key: str | None = None
    output_key: str | None = None
    human_prefix: str = "Human"
    ai_prefix: str = "AI"

    _athena: Athena = PrivateAttr()
    _scope: Scope = PrivateAttr()
    _budget: int = PrivateAttr()
    _window: int = PrivateAttr()

    def __init__(
        self,
        athena: Athena,
        user: str,
        *,
        conversation: str = "default",
        agent: str | None = None,
        tenant: str = "default",
        project: str | None = None,
        shared: Iterable[str] = (),
        budget: int = 1000,
        window: int = 4000,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._athena = read_athena(athena)
        self._scope = scope_of(
            athena.memory(
                user,
                conversation=conversation,
                agent=agent,
                tenant=tenant,
                project=project,
                shared=shared,
            )
        )
        self._budget, self._window = positive("budget", budget), positive("window", window)

    @property
    def memory_variables(self) -> list[str]:
        return [self.memory_key]

    def load_memory_variables(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """Return the memory for a prompt. With no inputs, nothing in particular is recalled."""
        asked = self._said("input", inputs, self.input_key, HumanMessage) if inputs else []
        question = text_of(asked[-1].content) if asked else ""
        window, context = self._turn().before_question(question, self._window)
        recent = list(map(from_payload, window))
        if self.return_messages:
            return {self.memory_key: [*recent, *map(from_payload, preface(window, context))]}
        transcript = get_buffer_string(recent, self.human_prefix, self.ai_prefix)
        return {self.memory_key: "\n\n".join(filter(None, [context, transcript]))}

    def save_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        """Store one exchange."""
        asked = self._said("input", inputs, self.input_key, HumanMessage)
        answered = self._said("output", outputs, self.output_key, AIMessage)
        self._turn().store([to_payload(m) for m in (*asked, *answered) if not is_synthetic(m)])

    def clear(self) -> None:
        """Empty the window. What was said can still be recalled."""
        self._turn().memory.set_window([])

    def _turn(self) -> Turn:
        return Turn(self._athena, self._scope, budget=self._budget)

    def _said(
        self, side: str, values: Mapping[str, Any], key: str | None, kind: type[BaseMessage]
    ) -> list[BaseMessage]:
        """Return the messages among a chain's inputs or outputs."""
        keys = [name for name in values if name not in (self.memory_key, *_NEVER_SAID)]
        if key is None:
            usual = (name for name in _USUAL_KEYS[side] if name in keys)
            key = keys[0] if len(keys) == 1 else next(usual, None)
        if key is None or key not in values:
            raise InputError(f"Set {side}_key to the {side} that holds the message: one of {keys}.")
        said = values[key] if isinstance(values[key], list) else [values[key]]
        if all(isinstance(one, BaseMessage) for one in said):
            return said
        is_blocks = said is values[key] and all(isinstance(one, dict) for one in said)
        return [kind(content=said if is_blocks else str(values[key]))]
