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
from .extract.extractor import Extractor
from .extract.reader.onnx_extractor import OnnxExtractor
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
from .operations.bearer_tokens import BearerTokens, Grant
from .operations.preflight import check_import, stored_embedder
from .operations.rebuild import rebuild
from .operations.reembed import reembed
from .operations.transfer.files import written_privately
from .readings import Clause, Need, Summary
from .records import (
    Chain,
    Consolidation,
    Context,
    Entity,
    Fact,
    Forgotten,
    Gap,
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
    "BearerTokens",
    "Chain",
    "Clause",
    "Consolidation",
    "Context",
    "Embedder",
    "EmbedderMismatchError",
    "Entity",
    "Extractor",
    "Fact",
    "Forgotten",
    "Gap",
    "Grant",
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
    "Need",
    "OnnxEmbedder",
    "OnnxExtractor",
    "OpenAIEmbedder",
    "OpenAILLM",
    "Pattern",
    "Records",
    "Relation",
    "Reply",
    "Settings",
    "Stats",
    "StoreError",
    "Summary",
    "UnavailableError",
    "User",
    "Work",
    "check_import",
    "rebuild",
    "reembed",
    "stored_embedder",
    "written_privately",
]
