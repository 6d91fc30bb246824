"""Checks that a file of fitted weights matches the code that computes its inputs."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from athena_core.errors import ModelError


def check_feature_names(file: Path, stored: Sequence[str], computed: Sequence[str]) -> None:
    """Raise ModelError unless the file's features are the computed ones, in the same order."""
    for position, (fitted, given) in enumerate(zip_longest(stored, computed)):
        if fitted != given:
            raise ModelError(
                f"Feature {position} of {file} is {fitted!r}, but the code computes {given!r}. "
                f"Reinstall Athena, or refit the file with its script in training/."
            )
