"""Athena's own export: JSON Lines that hold all of a memory but its vectors."""

from athena_core.operations.transfer.files import Part, text_in

SIGNATURE = "athena-export"
VERSION = 2


def is_export(part: Part) -> bool:
    """Tell whether a file starts as an Athena export does."""
    with text_in(part) as text:
        first = next((piece for piece in text.pieces(80) if piece.strip()), "")
    return f'"{SIGNATURE}"' in first and '"version"' in first
