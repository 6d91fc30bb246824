"""LangChain's and LlamaIndex's models behind Athena's seams. Neither framework is imported."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from athena_core.errors import ModelError
from athena_core.models.llm import Reply
from athena_core.text.tokens import count_tokens


class LangChainLLM:
    """Any LangChain chat model. Give it a time-out of its own."""

    def __init__(self, model: Any) -> None:
        self._model = _having("invoke", model, "a LangChain chat model")

    def reply(self, instructions: str, text: str, schema: Mapping[str, Any]) -> Reply:
        """Return JSON that follows the schema."""
        system = _with_schema(instructions, schema)
        answer = self._model.invoke([("system", system), ("human", text)])
        usage = answer.usage_metadata or {}
        return _reply(
            system + text, str(answer.text), usage.get("input_tokens"), usage.get("output_tokens")
        )


class LlamaIndexLLM:
    """Any LlamaIndex LLM. Give it a time-out of its own."""

    def __init__(self, llm: Any) -> None:
        self._llm = _having("complete", llm, "a LlamaIndex LLM")

    def reply(self, instructions: str, text: str, schema: Mapping[str, Any]) -> Reply:
        """Return JSON that follows the schema."""
        prompt = f"{_with_schema(instructions, schema)}\n\n{text}"
        answer = self._llm.complete(prompt)
        usage = answer.additional_kwargs
        return _reply(
            prompt, answer.text, usage.get("prompt_tokens"), usage.get("completion_tokens")
        )


class LangChainEmbedder:
    """Any LangChain embeddings. `name` identifies their vectors: by default, class and model."""

    def __init__(self, embeddings: Any, *, name: str | None = None) -> None:
        self._embeddings = _having("embed_documents", embeddings, "LangChain embeddings")
        self.name = name or _name_of(embeddings)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Return one vector per text."""
        return list(self._embeddings.embed_documents(list(texts)))

    def embed_query(self, text: str) -> list[float]:
        """Return a question's vector."""
        return list(self._embeddings.embed_query(text))


class LlamaIndexEmbedder:
    """Any LlamaIndex embedding. `name` identifies its vectors: by default, its class and model."""

    def __init__(self, embedding: Any, *, name: str | None = None) -> None:
        self._embedding = _having("get_text_embedding_batch", embedding, "a LlamaIndex embedding")
        self.name = name or _name_of(embedding)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Return one vector per text."""
        return list(self._embedding.get_text_embedding_batch(list(texts)))

    def embed_query(self, text: str) -> list[float]:
        """Return a question's vector."""
        return list(self._embedding.get_query_embedding(text))


def _having(method: str, model: Any, wanted: str) -> Any:
    if not callable(getattr(model, method, None)):
        raise ModelError(f"Pass {wanted}: a {type(model).__name__} has no {method}().")
    return model


def _name_of(model: Any) -> str:
    labels = (getattr(model, field, None) for field in ("model_name", "model", "model_id"))
    label = next((label for label in labels if isinstance(label, str)), None)
    return f"{type(model).__name__}:{label}" if label else type(model).__name__


def _with_schema(instructions: str, schema: Mapping[str, Any]) -> str:
    # Asking in words works with every model, also those without tools or a JSON mode.
    return (
        f"{instructions}\nAnswer with JSON alone, in this schema: {orjson.dumps(schema).decode()}"
    )


def _reply(prompt: str, text: str, input_tokens: int | None, output_tokens: int | None) -> Reply:
    """Estimate the usage that a model does not report."""
    return Reply(text, input_tokens or count_tokens(prompt), output_tokens or count_tokens(text))
