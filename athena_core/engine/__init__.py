"""The operations behind the public objects, written once for every backend."""
