"""The seam for language models."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True, slots=True)
class Reply:
    """What a model answered, and what that cost."""

    text: str = field(repr=False)
    input_tokens: int = 0
    output_tokens: int = 0


class LLM(Protocol):
    """Gives one structured reply. It is called from background threads, several at a time."""

    def reply(self, instructions: str, text: str, schema: Mapping[str, Any]) -> Reply:
        """Return JSON that follows `schema`, or raise; do not wait without end.

        Athena validates the reply, so a refusal or cut-off JSON can be returned as it came.
        """
        ...
