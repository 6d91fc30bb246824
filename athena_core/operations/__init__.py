"""What `Athena` and `Memory` do, each written once for every backend and interface."""
