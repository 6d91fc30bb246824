"""The SQL log, and the servers that mirror parts of it."""
