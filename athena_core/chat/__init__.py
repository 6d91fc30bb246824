"""Builds chat requests that providers accept. Nothing here reads a store or calls a model."""
