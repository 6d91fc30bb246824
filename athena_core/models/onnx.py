"""The default embedder: an ONNX sentence model that runs in this process."""

import os
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np
import orjson

from athena_core.errors import ModelError
from athena_core.models.vectors import Vectors, unit

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_FILE = "onnx/model_quantized.onnx"
MAX_TOKENS = 256
PARALLEL_FROM = 4  # Fewer texts than this are not worth starting threads for.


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
        self._model, self._file = os.fspath(model), file
        label = Path(model).resolve().name if Path(model).is_dir() else self._model
        self.name = name or (label if file == DEFAULT_FILE else f"{label}/{file}")

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector per text."""
        # One text a run: int8 models share scales across a batch, which would make a vector
        # depend on its neighbours. Threads use the cores instead, and nothing is spent on padding.
        encode = _load(self._model, self._file).encode
        if len(texts) < PARALLEL_FROM:
            return unit(np.array([encode(text) for text in texts]))
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            return unit(np.array(list(pool.map(encode, texts))))


class _Model:
    def __init__(self, tokenizer: Path, weights: Path) -> None:
        # The runtime reads this as it is imported, and otherwise may report usage to its maker.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        spec = orjson.loads(tokenizer.read_bytes())
        spec["padding"] = None
        spec["truncation"] = {"max_length": MAX_TOKENS, "strategy": "LongestFirst", "stride": 0}
        loaded = Tokenizer.from_str(orjson.dumps(spec).decode())
        # tokenizers 1.x encodes through compile(); transformers can hold users at 0.x.
        self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [spec.name for spec in self._session.get_inputs()]

    def encode(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        output = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
        pooled: Vectors = np.atleast_2d(output).mean(axis=0)
        return pooled


@lru_cache(maxsize=4)
def _load(model: str, file: str) -> _Model:
    try:
        return _Model(_locate(model, "tokenizer.json"), _locate(model, file))
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"The embedding model {model!r} ({file}) could not be loaded: {cause} "
            f"Check its name and the network, or put tokenizer.json and {file} in a folder and "
            f"pass embedder=OnnxEmbedder(folder)."
        ) from error


def _locate(model: str, file: str) -> Path:
    if Path(model).is_dir():
        return Path(model, file)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")  # In Jupyter without widgets.
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # A cached file is used without asking the hub, so that later starts need no network.
    if isinstance(cached := try_to_load_from_cache(model, file), str):
        return Path(cached)
    return Path(hf_hub_download(model, file))
