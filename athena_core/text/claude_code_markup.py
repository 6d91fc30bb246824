"""Separates what a person typed from what Claude Code writes in the user's role."""

import re

_NOTICE = re.compile(
    r"<(?:command-|local-command-|bash-|task-notification|teammate-message|[a-z-]+-hook>)"
    r"|\[Request interrupted by user"
)
_ADDED_CONTEXT = re.compile(r"<(system-reminder|ide_[a-z_]+)>.*?(?:</\1>|\Z)", re.DOTALL)
_PASTE = re.compile(r"<pasted_content\b[^<>]*>(.*?)(?:</pasted_content\b[^<>]*>|\Z)", re.DOTALL)


def without_added_context(prompt: str) -> str:
    """Return a prompt without the reminders and editor state that were added to it."""
    return _ADDED_CONTEXT.sub("", prompt).strip()


def is_notice(prompt: str) -> bool:
    """Tell whether a prompt is a command's output or a notification."""
    return bool(_NOTICE.match(prompt))


def typed_and_pasted(prompt: str) -> tuple[str, list[str]]:
    """Return the typed part of a prompt, and each text that was pasted into it."""
    return _PASTE.sub("", prompt).strip(), _PASTE.findall(prompt)
