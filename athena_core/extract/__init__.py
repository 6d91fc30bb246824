"""Text in, notes out: summaries, facts and instructions, offline or by an LLM."""
