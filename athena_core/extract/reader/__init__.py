"""Reads facts and tasks from English by the rules in predicates.toml and words.toml."""
