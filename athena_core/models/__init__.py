"""Embedders, LLMs and token counters."""
