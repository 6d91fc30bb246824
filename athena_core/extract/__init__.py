"""Turns text into notes: the `Extractor` protocol, the trained reader, and the optional LLM."""
