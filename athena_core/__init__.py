"""Athena: memory for agents that decides what matters."""

from athena_core.athena import Athena
from athena_core.engine.reembedding import reembed
from athena_core.errors import (
    AthenaError,
    EmbedderMismatchError,
    InputError,
    MissingExtraError,
    ModelError,
    StoreError,
    UnavailableError,
)
from athena_core.memory import Memory
from athena_core.models.embedder import Embedder
from athena_core.models.onnx import OnnxEmbedder
from athena_core.records import (
    Chain,
    Consolidation,
    Context,
    Entity,
    Fact,
    Forgotten,
    Graph,
    Hit,
    Instruction,
    Item,
    Loaded,
    Message,
    Pattern,
    Records,
    Relation,
    Stats,
    User,
    Work,
)
from athena_core.settings import Settings

__all__ = [
    "Athena",
    "AthenaError",
    "Chain",
    "Consolidation",
    "Context",
    "Embedder",
    "EmbedderMismatchError",
    "Entity",
    "Fact",
    "Forgotten",
    "Graph",
    "Hit",
    "InputError",
    "Instruction",
    "Item",
    "Loaded",
    "Memory",
    "Message",
    "MissingExtraError",
    "ModelError",
    "OnnxEmbedder",
    "Pattern",
    "Records",
    "Relation",
    "Settings",
    "Stats",
    "StoreError",
    "UnavailableError",
    "User",
    "Work",
    "reembed",
]
