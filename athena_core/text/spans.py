"""Cutting a long text into passages."""

WHOLE = 1000  # A text of up to this many characters is one passage.
PASSAGE = 640
_BREAKS = ("\n\n", "\n", ". ", "? ", "! ", "。", "; ", ", ", "，", " ")


def spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each passage, cut at the strongest break in reach."""
    if len(text) <= WHOLE:
        return [(0, len(text))] if text.strip() else []
    found, start = [], 0
    while start < len(text):
        end = len(text) if len(text) - start <= PASSAGE * 1.25 else _cut(text, start)
        piece = text[start:end]
        if bare := piece.strip():
            first = end - len(piece.lstrip())
            found.append((first, first + len(bare)))
        start = end
    return found


def _cut(text: str, start: int) -> int:
    for mark in _BREAKS:
        if (at := text.rfind(mark, start + PASSAGE // 2, start + PASSAGE)) >= 0:
            return at + len(mark)
    return start + PASSAGE
