"""Runs the reader: the hub's 8-bit MiniLM with a low-rank update merged in, and its heads."""

import os
import tempfile
import zlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from athena_core.errors import UnavailableError
from athena_core.ids import stable_id
from athena_core.models.onnx import DEFAULT_FILE, OnnxModel, locate
from athena_core.models.vectors import Vectors

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
WINDOW = 96  # Tokens of a message that are read at once.
_MERGE_VERSION = "1"  # Raise it when `_merged` changes, so that cached results are not used.
_CLS, _SEP = 101, 102
_BEFORE_HEAD, _BEFORE_TAIL = 10, 18  # Tokens read at each end of the turn before.
_BEFORE_CHARACTERS = 160


class Encoded(NamedTuple):
    """The hidden state of each of a message's tokens, and where each starts and ends."""

    states: Vectors
    offsets: NDArray[np.int64]


def trimmed(before: str) -> str:
    """Return no more of the turn before than its ends need."""
    if len(before) <= 2 * _BEFORE_CHARACTERS:
        return before
    return f"{before[:_BEFORE_CHARACTERS]} {before[-_BEFORE_CHARACTERS:]}"


def framed(before: list[int], message: list[int]) -> tuple[list[int], int]:
    """Return the input for one window, and the position of the message's first token in it."""
    if len(before) > _BEFORE_HEAD + _BEFORE_TAIL:
        before = before[:_BEFORE_HEAD] + before[-_BEFORE_TAIL:]
    return [_CLS, *before, _SEP, *message, _SEP], len(before) + 2


class Network:
    """Safe across threads."""

    def __init__(self, model: str) -> None:
        with np.load(WEIGHTS_FILE) as stored:
            self._heads = {n: stored[n].astype(np.float32) for n in stored if n.startswith("head")}
        merged = _cached_or_merged(locate(model, DEFAULT_FILE))
        self._model = OnnxModel(locate(model, "tokenizer.json"), merged)

    def encode(self, text: str, before: str) -> Encoded:
        """Run the model over a text, a window at a time."""
        ids, offsets = self._model.tokens(text)
        context = self._model.tokens(trimmed(before))[0] if before else []
        states, start = [np.zeros((0, self._heads["head.kind.weight"].shape[1]), np.float32)], 0
        while start < len(ids):
            end = _window_end(text, offsets, start)
            window, first = framed([] if start else context, ids[start:end])
            states.append(self._model.run(window, second_from=first)[first:-1])
            start = end
        return Encoded(np.concatenate(states), np.array(offsets, np.int64).reshape(-1, 2))

    def head(self, name: str, states: Vectors) -> Vectors:
        """Return one head's output for a state, or for each row of states."""
        output: Vectors = states @ self._heads[f"head.{name}.weight"].T
        output += self._heads[f"head.{name}.bias"]
        return output


@lru_cache(maxsize=2)
def load_network(model: str) -> Network:
    """Return the network over a hub model or a folder, which is loaded once in a process."""
    try:
        return Network(model)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise UnavailableError(
            f"The reader's base model {model!r} could not be loaded: {cause} Check the network, "
            f"or put its tokenizer.json and {DEFAULT_FILE} in a folder and pass "
            "extractor=OnnxExtractor(folder)."
        ) from error


def checksum(graph: Any) -> int:
    """Return a hash that tells the base model from others of the same shape."""
    return zlib.crc32(b"".join(tensor.raw_data[:256] for tensor in graph.initializer))


def _window_end(text: str, offsets: list[tuple[int, int]], start: int) -> int:
    """Return where a window ends: after a sentence, if one ends in its second half."""
    if (end := start + WINDOW) >= len(offsets):
        return len(offsets)
    stops = (n + 1 for n in range(end - 1, start + WINDOW // 2, -1) if text[offsets[n][0]] in ".?!")
    return next(stops, end)


def _cached_or_merged(base: Path) -> Path | bytes:
    """Return the merged model, which is cached on disk if possible, as merging is slow."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    found = base.stat()
    inputs = zlib.crc32(WEIGHTS_FILE.read_bytes()), base.resolve(), found.st_size, found.st_mtime_ns
    name = stable_id("reader", _MERGE_VERSION, *map(str, inputs))
    cached = Path(HF_ASSETS_CACHE, "athena", f"{name}.onnx")
    if os.path.isfile(cached):
        return cached
    merged = _merged(base)
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
            with open(draft := Path(folder, name), "wb") as file:
                file.write(merged)
                os.fsync(file.fileno())
            draft.replace(cached)
    return merged


def _merged(base: Path) -> bytes:
    """Return the base model with each matrix dequantised, updated and quantised again."""
    import onnx
    from onnx.numpy_helper import to_array

    model = onnx.load(base)
    with np.load(WEIGHTS_FILE) as stored:
        weights = dict(stored)
    if checksum(model.graph) != weights["base"]:
        raise ValueError("it is not the model that the reader was trained on.")
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for name in tensors.keys() & weights.keys():  # Biases and layer norms.
        tensors[name].raw_data = weights[name].astype("<f4").tobytes()
    for node in model.graph.node:
        if node.op_type == "MatMulInteger":
            layer = node.name.removesuffix("/MatMul_quant").strip("/").replace("/", ".")
            codes, scale = tensors[node.input[1]], tensors[node.input[1][:-9] + "scale"]
            down, up = (weights[f"{layer}.{part}"].astype(np.float32) for part in ("down", "up"))
            matrix = to_array(codes) * to_array(scale) + down @ up
            # Seven bits, as in the base model: with eight, sums overflow on older processors.
            steps = np.abs(matrix).max(axis=0) / 64
            codes.raw_data = np.rint(matrix / steps).astype(np.int8).tobytes()
            scale.raw_data = steps.astype("<f4").tobytes()
    serialised: bytes = model.SerializeToString()
    return serialised
