"""Athena: memory for agents that decides what matters."""

from importlib import import_module

import lazy_loader

from athena_core import display

# The public names are listed in __init__.pyi and load on first use, so the command starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

display.to_html = lambda thing: import_module("athena_core.views").to_html(thing)
display.to_frame = lambda records: import_module("athena_core.views").to_frame(records)
