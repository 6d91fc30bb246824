"""The reader as it is trained: MiniLM with low-rank updates, and linear heads."""

from collections.abc import Sequence

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from athena_core.extract.reader import labels
from athena_core.extract.reader.network import WEIGHTS_FILE, checksum
from athena_core.models.onnx import DEFAULT_FILE, DEFAULT_MODEL, locate
from athena_core.models.vectors import READER_DIMENSIONS

BASE = "sentence-transformers/all-MiniLM-L6-v2"
RANK = 48
WIDTH, ATTENTION_HEADS = 384, 12
DROPOUT = 0.1
# Where a processor has to emulate bfloat16, that is ten times as slow as float32.
IS_HALVED = torch.cpu.get_capabilities().get("avx512_bf16", False)
PRECISION = torch.bfloat16 if IS_HALVED else torch.float32
HEADS = {
    # Of each token.
    "kind": len(labels.KINDS),
    "marks": len(labels.MARKS),
    "name": len(labels.NAMES),
    # Of a clause's mean state.
    "whom": len(labels.WHOM),
    "facet": len(labels.FACETS),
    "harm": len(labels.HARMS),
    "attribute": len(labels.ATTRIBUTES),
    "matter": len(labels.MATTERS),
    "flags": len(labels.FLAGS),
    "topic": READER_DIMENSIONS,
    "use": READER_DIMENSIONS,
    # Of a message's mean state.
    "need": len(labels.NEEDS),
    "bearing": len(labels.FACETS),
    "foreign": 1,
    "request": READER_DIMENSIONS,
}


class LowRank(nn.Module):
    """A frozen matrix, a trained bias, and a trained update of rank `RANK`."""

    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.register_buffer("weight", base.weight.detach().to(PRECISION))
        self.bias = nn.Parameter(base.bias.detach())
        self.down = nn.Parameter(torch.randn(base.in_features, RANK) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(RANK, base.out_features))

    def forward(self, states: Tensor) -> Tensor:
        return torch.addmm(
            functional.linear(states, self.weight, self.bias), states @ self.down, self.up
        )


class Reader(nn.Module):
    """Works on a batch's tokens laid end to end, so that only attention pays for padding."""

    def __init__(self) -> None:
        super().__init__()
        base = AutoModel.from_pretrained(BASE).requires_grad_(False)
        self.embeddings, self.encoder = base.embeddings, base.encoder
        for name, module in list(self.named_modules()):
            if isinstance(module, nn.Linear):
                self.set_submodule(name, LowRank(module))
            elif isinstance(module, nn.LayerNorm):
                module.requires_grad_(True)
        self.head = nn.ModuleDict({name: nn.Linear(WIDTH, size) for name, size in HEADS.items()})

    def forward(self, windows: Sequence[tuple[list[int], int]]) -> list[Tensor]:
        """Return the states of each window's message tokens."""
        lengths = [len(ids) for ids, _ in windows]
        ids = torch.tensor([id for window, _ in windows for id in window])
        places = torch.cat([torch.arange(length) for length in lengths])
        firsts = torch.tensor([first for _, first in windows])
        segments = (places >= firsts.repeat_interleave(torch.tensor(lengths))).long()
        tables = self.embeddings
        states = tables.word_embeddings(ids) + tables.position_embeddings(places)
        states = self._drop(tables.LayerNorm(states + tables.token_type_embeddings(segments)))
        rows, mask = _blocks(lengths)
        with torch.autocast("cpu", torch.bfloat16, enabled=IS_HALVED):
            for layer in self.encoder.layer:
                attention, output = layer.attention, layer.output
                mixed = attention.output.dense(
                    _attend(attention.self, states.to(PRECISION), rows, mask)
                )
                states = attention.output.LayerNorm(states + self._drop(mixed))
                inner = functional.gelu(layer.intermediate.dense(states.to(PRECISION)))
                states = output.LayerNorm(states + output.dense(inner))
        pieces = self._drop(states.float()).split(lengths)
        return [piece[first:-1] for piece, (_, first) in zip(pieces, windows, strict=True)]

    def resume(self) -> None:
        """Take the weights that `save` last wrote."""
        with np.load(WEIGHTS_FILE) as saved:
            trained = {name: torch.from_numpy(saved[name]) for name in saved if name != "base"}
        self.load_state_dict(trained, strict=False)

    def save(self) -> None:
        """Write what was trained, and a checksum of the file that it is to be merged into."""
        trained = {
            name: weight.detach().numpy().astype(np.float16)
            for name, weight in self.named_parameters()
            if weight.requires_grad
        }
        base = checksum(onnx.load(locate(DEFAULT_MODEL, DEFAULT_FILE)).graph)
        np.savez(WEIGHTS_FILE, base=base, **trained)

    def _drop(self, states: Tensor) -> Tensor:
        return functional.dropout(states, DROPOUT, self.training)


def _blocks(lengths: list[int]) -> tuple[Tensor, Tensor]:
    """Pack windows into rows as long as the longest: return each token's place, and the mask."""
    size, row, used, places, owners = max(lengths), 0, 0, [], []
    for number, length in enumerate(lengths, 1):
        if used + length > size:
            row, used = row + 1, 0
        places += range(row * size + used, row * size + used + length)
        owners += [number] * length
        used += length
    grid = torch.zeros((row + 1) * size, dtype=torch.long)
    grid[places] = torch.tensor(owners)
    grid = grid.view(row + 1, 1, size)
    return torch.tensor(places), grid[..., None] == grid[..., None, :]


def _attend(attention: nn.Module, states: Tensor, places: Tensor, mask: Tensor) -> Tensor:
    rows, size = len(mask), mask.shape[-1]

    def spread(values: Tensor) -> Tensor:
        grid = values.new_zeros(rows * size, WIDTH).index_copy(0, places, values)
        return grid.view(rows, size, ATTENTION_HEADS, -1).transpose(1, 2)

    parts = (spread(part(states)) for part in (attention.query, attention.key, attention.value))
    mixed = functional.scaled_dot_product_attention(*parts, attn_mask=mask)
    return mixed.transpose(1, 2).reshape(-1, WIDTH).index_select(0, places)
