"""How records show themselves. The package binds these to the views, which load on first use."""

from collections.abc import Callable
from typing import Any

to_html: Callable[[Any], str]
to_frame: Callable[[Any], Any]
