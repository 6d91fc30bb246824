"""Imports other products' chat exports.

Each format has a module that turns its JSON into a `ParsedChat`. `collector` picks the format and
validates the messages, and `importing` stores them.
"""
