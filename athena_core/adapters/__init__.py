"""All that a framework adapter needs beside the public names. See docs/adapters.md."""

from athena_core.adapters.arguments import read_athena
from athena_core.adapters.hits import labels
from athena_core.adapters.model_tools import Tool, tools
from athena_core.adapters.turn import Scope, Turn, scope_of
from athena_core.chat.breakpoints import MOST_BREAKPOINTS, breakpoints_in
from athena_core.chat.costs import is_call_block
from athena_core.chat.placing import as_said, preface
from athena_core.chat.request import Receipt
from athena_core.chat.shapes import SYSTEM_ROLES, Payload
from athena_core.chat.trimming import SHORTENED
from athena_core.errors import needs_extra
from athena_core.ids import stable_id
from athena_core.settings import positive
from athena_core.text.content import is_text, text_of
from athena_core.validation import read_cache_control

__all__ = [
    "MOST_BREAKPOINTS",
    "SHORTENED",
    "SYSTEM_ROLES",
    "Payload",
    "Receipt",
    "Scope",
    "Tool",
    "Turn",
    "as_said",
    "breakpoints_in",
    "is_call_block",
    "is_text",
    "labels",
    "needs_extra",
    "positive",
    "preface",
    "read_athena",
    "read_cache_control",
    "scope_of",
    "stable_id",
    "text_of",
    "tools",
]
