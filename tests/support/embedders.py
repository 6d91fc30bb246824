import re
import zlib

import numpy as np


class BagOfWords:
    """A quick embedder for tests that need many messages: texts that share words are close."""

    def __init__(self, name="bag-of-words", dims=128):
        self.name = name
        self.dims = dims
        self.is_down = False

    def embed(self, texts):
        if self.is_down:
            raise ConnectionError("the embedding service is down")
        vectors = np.zeros((len(texts), self.dims), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w{3,}", text.lower()):
                code = zlib.crc32(word.encode())
                vector[code % self.dims] += 1 if code >> 20 & 1 else -1
        return vectors
