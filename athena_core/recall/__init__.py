"""From a question to a context: indexes, cues, ranking and packing."""
