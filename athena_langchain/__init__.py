"""Athena for LangChain: middleware for agents, a classic memory, a retriever and tools."""

from athena_core.adapters import needs_extra

with needs_extra("langchain"):
    from athena_langchain.memory import AthenaMemory
    from athena_langchain.middleware import AthenaMiddleware
    from athena_langchain.retriever import AthenaRetriever
    from athena_langchain.tools import memory_tools

__all__ = ["AthenaMemory", "AthenaMiddleware", "AthenaRetriever", "memory_tools"]
