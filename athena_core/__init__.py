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
from athena_core.models.frameworks import (
    LangChainEmbedder,
    LangChainLLM,
    LlamaIndexEmbedder,
    LlamaIndexLLM,
)
from athena_core.models.llm import LLM, Reply
from athena_core.models.onnx import OnnxEmbedder
from athena_core.models.openai import OpenAIEmbedder, OpenAILLM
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
    "LLM",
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
    "LangChainEmbedder",
    "LangChainLLM",
    "LlamaIndexEmbedder",
    "LlamaIndexLLM",
    "Loaded",
    "Memory",
    "Message",
    "MissingExtraError",
    "ModelError",
    "OnnxEmbedder",
    "OpenAIEmbedder",
    "OpenAILLM",
    "Pattern",
    "Records",
    "Relation",
    "Reply",
    "Settings",
    "Stats",
    "StoreError",
    "UnavailableError",
    "User",
    "Work",
    "reembed",
]
