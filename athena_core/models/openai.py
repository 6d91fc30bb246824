"""Models behind any server that speaks OpenAI's protocol."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from athena_core.errors import ModelError, UnavailableError, needs_extra
from athena_core.models.llm import Reply

if TYPE_CHECKING:
    from openai import OpenAI
    from openai.types.chat import ChatCompletion

LONGEST_INPUT = 4000  # characters: under the usual limit of 8,192 tokens in any script
_CURES = {
    400: "Check that the model supports this request and its options.",
    401: "Check api_key.",
    403: "Check that api_key may use this model.",
    404: "Check the model's name, and base_url, which usually ends in /v1.",
    429: "The rate limit or quota is used up.",
}


class IncompleteReplyError(UnavailableError):
    """The model refused, was cut off or said nothing. `text` has whatever it did say."""

    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message)
        self.text = text


class OpenAILLM:
    """A chat model at OpenAI, or at `base_url` (vLLM, llama.cpp, Ollama and others).

    Args:
        api_key: Defaults to OPENAI_API_KEY, which is never sent over plain HTTP.
        max_tokens: The longest reply, reasoning included.
        options: Further fields of each request, such as `{"temperature": 0}`.
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        timeout: float = 60.0,
        max_tokens: int | None = 4000,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = model
        self._client = _connect(model, base_url, api_key, timeout)
        # OpenAI has dropped the older field, and some other servers do not know the newer one.
        limit = "max_tokens" if base_url else "max_completion_tokens"
        self._options = {**({limit: max_tokens} if max_tokens else {}), **(options or {})}

    def __repr__(self) -> str:
        return f"OpenAILLM({self.model!r})"

    def reply(self, instructions: str, text: str, schema: Mapping[str, Any]) -> Reply:
        """Return JSON that follows the schema."""
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        shape = {"name": "reply", "strict": True, "schema": schema}
        with _reported(self.model):
            completion = self._complete(
                messages, response_format={"type": "json_schema", "json_schema": shape}
            )
            said, usage = completion.choices[0].message.content or "", completion.usage
        return Reply(said, usage.prompt_tokens, usage.completion_tokens) if usage else Reply(said)

    def chat(self, messages: Sequence[Mapping[str, Any]]) -> str:
        """Return a whole reply to OpenAI-shaped messages, or raise `IncompleteReplyError`."""
        with _reported(self.model):
            choice = self._complete(messages).choices[0]
            text, refusal = choice.message.content or "", choice.message.refusal
        if refusal or choice.finish_reason == "content_filter":
            raise IncompleteReplyError(f"{self.model!r} refused to answer.", refusal or text)
        if choice.finish_reason == "length":
            raise IncompleteReplyError(
                f"The reply of {self.model!r} was cut off at its limit.", text
            )
        if not text.strip():
            raise IncompleteReplyError(f"{self.model!r} gave an empty reply.")
        return text

    def _complete(self, messages: Sequence[Any], **fields: Any) -> "ChatCompletion":
        from openai import BadRequestError

        options = self._options
        try:
            completion: ChatCompletion = self._client.chat.completions.create(
                model=self.model, messages=messages, extra_body=options, **fields
            )
        except BadRequestError as error:
            # OpenAI's reasoning models, at Azure or behind a proxy, ask for the newer field.
            if "max_tokens" not in options or "max_completion_tokens" not in error.message:
                raise
            others = {key: value for key, value in options.items() if key != "max_tokens"}
            self._options = {"max_completion_tokens": options["max_tokens"], **others}
            return self._complete(messages, **fields)
        return completion


class OpenAIEmbedder:
    """An embedding model at OpenAI, or at `base_url`.

    Args:
        api_key: Defaults to OPENAI_API_KEY, which is never sent over plain HTTP.
        dimensions: Asks for shorter vectors, from models that can give them.
    """

    def __init__(
        self,
        model: str = "text-embedding-3-small",
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        timeout: float = 10.0,
        dimensions: int | None = None,
        batch_size: int = 64,
    ) -> None:
        if batch_size < 1:
            raise ModelError(f"batch_size must be at least 1, not {batch_size}.")
        self.name = f"{model}:{dimensions}" if dimensions else model
        self._client = _connect(model, base_url, api_key, timeout)
        self._model, self._batch_size = model, batch_size
        self._options = {"dimensions": dimensions} if dimensions else {}

    def __repr__(self) -> str:
        return f"OpenAIEmbedder({self.name!r})"

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Return one vector per text."""
        inputs = [text[:LONGEST_INPUT].strip() or "." for text in texts]  # Empty ones are refused.
        vectors: list[list[float]] = []
        for start in range(0, len(inputs), self._batch_size):
            batch = inputs[start : start + self._batch_size]
            with _reported(self._model):
                answer = self._client.embeddings.create(
                    model=self._model, input=batch, extra_body=self._options
                )
                # Gemini leaves out an index of 0. Rows with no index at all keep their order.
                rows = sorted(answer.data, key=lambda row: row.index or 0)
                vectors += [row.embedding for row, _ in zip(rows, batch, strict=True)]
        return vectors


def _connect(model: str, base_url: str | None, api_key: str | None, timeout: float) -> "OpenAI":
    with needs_extra("openai"):
        from openai import OpenAI

    if not isinstance(model, str) or not model.strip():
        raise ModelError("The model's name is missing. Give the one that the server knows it by.")
    base_url = base_url or os.environ.get("OPENAI_BASE_URL")
    scheme = urlsplit(base_url).scheme if base_url else "https"
    if scheme not in ("http", "https"):
        raise ModelError("base_url must be a URL such as http://localhost:11434/v1.")
    api_key = api_key or (os.environ.get("OPENAI_API_KEY") if scheme == "https" else None)
    if not api_key and not base_url:
        raise ModelError(
            f"{model!r} needs a key. Pass api_key or set OPENAI_API_KEY, or give the base_url "
            f"of a server of your own."
        )
    # The client insists on a key. Athena does the retrying, away from the caller's thread.
    return OpenAI(base_url=base_url, api_key=api_key or "none", timeout=timeout, max_retries=0)


@contextmanager
def _reported(model: str) -> Iterator[None]:
    """Say what failed, without the server's own words, which may echo a key or the user's text."""
    import openai

    try:
        yield
    except openai.APIStatusError as error:
        cause = (
            f"answered {error.status_code}. {_CURES.get(error.status_code, 'Check the server.')}"
        )
    except openai.APITimeoutError:
        cause = "did not answer in time. Check the server, or raise timeout."
    except openai.APIConnectionError:
        cause = "could not be reached. Check base_url and the network."
    except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError):
        cause = "gave an answer of the wrong shape. Check base_url."
    else:
        return
    raise UnavailableError(f"The server of {model!r} {cause}") from None
