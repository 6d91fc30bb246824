"""The default embedder: an ONNX sentence model that runs in this process."""

import os
import re
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from athena_core.errors import ModelError
from athena_core.models.vectors import Vectors, unit
from athena_core.text.terms import ChunkCache

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # So that its vectors never change.
DEFAULT_FILE = "onnx/model_quantized.onnx"
_DEFAULT_SNAPSHOT = f"models--{DEFAULT_MODEL.replace('/', '--')}/snapshots/{DEFAULT_REVISION}"
MAX_TOKENS = 256
PARALLEL_FROM = 4  # Fewer texts than this are not worth starting threads for.
_WORD = re.compile(r"[^\W_\u3040-\u9fff]{1,30}|[^\s\ud800-\udfff]")


class OnnxEmbedder:
    """A mean-pooled sentence model, by its name on the Hugging Face hub or from a folder.

    The model is fetched once, on first use. A folder holds `tokenizer.json` and `file`; give it
    the `name` of the model that it is a copy of to open stores that were made with that model.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        file: str = DEFAULT_FILE,
        name: str | None = None,
    ) -> None:
        self.model, self._file = os.fspath(model), file
        label = Path(model).resolve().name if Path(model).is_dir() else self.model
        self.name = name or (label if file == DEFAULT_FILE else f"{label}/{file}")

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector per text."""
        # One text a run: int8 models share scales across a batch, which would make a vector
        # depend on its neighbours. Threads use the cores instead, and nothing is spent on padding.
        encode = _load(self.model, self._file).sentence_vector
        if len(texts) < PARALLEL_FROM:
            return unit(np.array([encode(text) for text in texts]))
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            return unit(np.array(list(pool.map(encode, texts))))


class OnnxModel:
    """A BERT-like encoder and its tokenizer. Each call runs on the caller's thread alone."""

    def __init__(self, tokenizer: Path, weights: Path | bytes) -> None:
        # The runtime reads this as it is imported, and otherwise may report usage to its maker.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self._tokenizer = _load_tokenizer(tokenizer)
        self._pieces = ChunkCache(
            lambda word: self._tokenizer.encode(word, add_special_tokens=False).ids
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [spec.name for spec in self._session.get_inputs()]

    def tokens(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """Return a text's token ids, and for each the start and end of the word that it is in."""
        ids: list[int] = []
        offsets: list[tuple[int, int]] = []
        for word in _WORD.finditer(text):  # tokenizers 1.x gives no offsets.
            pieces = self._pieces[word[0]]
            ids += pieces
            offsets += [word.span()] * len(pieces)
        return ids, offsets

    def run(self, ids: Sequence[int], *, second_from: int | None = None) -> Vectors:
        """Return the model's output. Tokens from `second_from` on are the second segment."""
        tokens = np.array([ids], dtype=np.int64)
        segments = np.zeros_like(tokens)
        if second_from is not None:
            segments[0, second_from:] = 1
        known = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": segments,
        }
        output: Vectors = self._session.run(None, {name: known[name] for name in self._inputs})[0][
            0
        ]
        return output

    def sentence_vector(self, text: str) -> Vectors:
        """Return the mean of a text's token states."""
        pooled: Vectors = np.atleast_2d(self.run(self._tokenizer.encode(text).ids)).mean(axis=0)
        return pooled


@lru_cache(maxsize=4)  # The default embedder and the reader share one.
def _load_tokenizer(file: Path) -> Any:
    from tokenizers import Tokenizer

    spec = orjson.loads(file.read_bytes())
    spec["padding"] = None
    spec["truncation"] = {"max_length": MAX_TOKENS, "strategy": "LongestFirst", "stride": 0}
    loaded = Tokenizer.from_str(orjson.dumps(spec).decode())
    # tokenizers 1.x encodes through compile(); transformers can hold users at 0.x.
    return loaded.compile() if hasattr(loaded, "compile") else loaded


@lru_cache(maxsize=4)
def _load(model: str, file: str) -> OnnxModel:
    try:
        return OnnxModel(locate(model, "tokenizer.json"), locate(model, file))
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"The embedding model {model!r} ({file}) could not be loaded: {cause} "
            f"Check its name and the network, or put tokenizer.json and {file} in a folder and "
            f"pass embedder=OnnxEmbedder(folder)."
        ) from error


def locate(model: str, file: str) -> Path:
    """Return a file of a model in a folder or on the hub, fetching it if need be."""
    if Path(model).is_dir():
        return Path(model, file)
    from huggingface_hub.constants import HF_HUB_CACHE

    # The hub's client is slow to import, and a pinned revision's place in its cache is known.
    pinned = Path(HF_HUB_CACHE, _DEFAULT_SNAPSHOT, file)
    if model == DEFAULT_MODEL and pinned.is_file():
        return pinned
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")  # In Jupyter without widgets.
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # A cached file is used without asking the hub, so that later starts need no network.
    revision = DEFAULT_REVISION if model == DEFAULT_MODEL else None
    if isinstance(cached := try_to_load_from_cache(model, file, revision=revision), str):
        return Path(cached)
    return Path(hf_hub_download(model, file, revision=revision))
