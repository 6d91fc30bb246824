from tests.support.adapters import athena, embedder, known, off_the_loop  # noqa: F401
