from .athena import Athena
from .errors import (
    AthenaError,
    EmbedderMismatchError,
    InputError,
    MissingExtraError,
    ModelError,
    StoreError,
    UnavailableError,
)
from .memory import Memory
from .models.embedder import Embedder
from .models.frameworks import (
    LangChainEmbedder,
    LangChainLLM,
    LlamaIndexEmbedder,
    LlamaIndexLLM,
)
from .models.llm import LLM, Reply
from .models.onnx import OnnxEmbedder
from .models.openai import OpenAIEmbedder, OpenAILLM
from .operations.reembed import reembed
from .records import (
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
from .settings import Settings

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
