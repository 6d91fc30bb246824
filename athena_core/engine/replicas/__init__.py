"""Copies of the store in Redis and Neo4j, either of which may be absent or down."""
