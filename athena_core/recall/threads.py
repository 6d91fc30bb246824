"""Keeps FAISS on the calling thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def serial_faiss() -> Iterator[Any]:
    """Give the faiss module, held to this thread.

    Waking OpenMP's threads costs more than one search, and hangs after a fork.
    """
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(threads)
