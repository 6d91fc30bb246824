"""Transactions, per-user caches, background jobs and replicas."""
