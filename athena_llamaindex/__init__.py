"""Athena for LlamaIndex: a memory for chat engines and agents, a retriever and tools."""

from athena_core.adapters import needs_extra

with needs_extra("llamaindex"):
    from athena_llamaindex.memory import AthenaMemory
    from athena_llamaindex.retriever import AthenaRetriever
    from athena_llamaindex.tools import memory_tools

__all__ = ["AthenaMemory", "AthenaRetriever", "memory_tools"]
