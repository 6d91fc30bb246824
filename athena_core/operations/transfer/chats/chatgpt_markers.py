"""Removes the markers that ChatGPT's page renders as citations, links and widgets.

A marker is U+E200, its kind, its arguments with U+E202 before each, and U+E201. U+E203 to U+E206
enclose cited text. Older replies cite with 【4†source】.
"""

import json
import re
from contextlib import suppress

_MARKER = re.compile(
    "( ?)\ue200([a-z_]+)(?:"
    "\ue201|\ue202([^\ue200\ue201]*)\ue201"
    "|\ue202[^\ue200\ue201\n]*\\Z"  # A reply that was stopped inside a marker.
    ")"
)
_OTHER_MARKUP = re.compile(
    r" ?【(?:\d+(?::\d+)?†|oaicite:)[^【】\n]*】"
    r"| ?:contentReference\[oaicite:\d+\]\{index=\d+\}"
    "|[\ue200-\ue206]"
)


def without_markers(text: str) -> str:
    """Return the text with each marker replaced by its label, if it has one."""

    def replacement(marker: re.Match[str]) -> str:
        space, kind, arguments = marker.groups("")
        label = _marker_label(kind, arguments.split("\ue202")[0])
        return space + label if label else ""

    return _OTHER_MARKUP.sub("", _MARKER.sub(replacement, text))


def _marker_label(kind: str, argument: str) -> str:
    if kind in ("url", "video"):
        return argument
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        if kind.endswith("entity"):  # ["people", "George Eliot", 0]
            return str(json.loads(argument)[1])
        if kind == "genui":  # A formula is {"<widget>": {"content": "<LaTeX>"}}.
            [widget] = json.loads(argument).values()
            return str(widget["content"])
    return ""
