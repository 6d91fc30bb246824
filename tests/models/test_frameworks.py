import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.llms import CompletionResponse, CustomLLM, LLMMetadata

from athena_core import (
    Athena,
    LangChainEmbedder,
    LangChainLLM,
    LlamaIndexEmbedder,
    LlamaIndexLLM,
    ModelError,
)
from tests.support.embedders import BagOfWords
from tests.support.telling import tell

ANSWER = '```json\n{"summary": "On kettles."}\n```'


class ScriptedLLM(CustomLLM):
    @property
    def metadata(self):
        return LLMMetadata()

    def complete(self, prompt, formatted=False, **_):
        assert "descale a {kettle}" in prompt
        return CompletionResponse(text=ANSWER)

    def stream_complete(self, prompt, formatted=False, **_):
        yield self.complete(prompt)


class WordEmbedding(BaseEmbedding):
    def _get_text_embedding(self, text):
        return BagOfWords().embed([text])[0].tolist()

    def _get_query_embedding(self, query):
        return self._get_text_embedding(query.replace("boat", "kayak"))

    async def _aget_query_embedding(self, query):
        return self._get_query_embedding(query)


@pytest.mark.parametrize(
    "llm",
    [
        LangChainLLM(GenericFakeChatModel(messages=iter([ANSWER]))),
        LlamaIndexLLM(ScriptedLLM()),
    ],
)
def test_a_frameworks_model_distils_and_its_usage_is_estimated(store, clock, llm):
    with Athena(store, llm=llm, clock=clock) as athena:
        tell(athena, clock, "How do I descale a {kettle}?")
        athena.consolidate()

        assert athena.memory("ines").chains()[0].summary == "On kettles."
        assert athena.stats().llm_input_tokens > athena.stats().llm_output_tokens > 0


def test_reported_usage_is_taken_as_it_is():
    usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    answer = AIMessage([{"type": "text", "text": "{}"}], usage_metadata=usage)

    reply = LangChainLLM(GenericFakeChatModel(messages=iter([answer]))).reply("Do.", "This.", {})

    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("{}", 7, 3)


@pytest.mark.parametrize(
    ("embedder", "name", "query"),
    [
        (LangChainEmbedder(DeterministicFakeEmbedding(size=64), name="mine"), "mine", "red kayak"),
        (LlamaIndexEmbedder(WordEmbedding(model_name="words")), "WordEmbedding:words", "boat"),
    ],
)
def test_a_frameworks_embedder_serves_search(store, embedder, name, query):
    with Athena(store, embedder=embedder) as athena:
        memory = athena.memory("ines")
        memory.add(["tax forms", "red kayak", "green tea"])

        assert memory.search(query)[0].message.text == "red kayak"
        assert (embedder.name, athena.stats().pending) == (name, ())


@pytest.mark.parametrize(
    "wrapper", [LangChainLLM, LlamaIndexLLM, LangChainEmbedder, LlamaIndexEmbedder]
)
def test_something_that_is_no_model_is_refused(wrapper):
    with pytest.raises(ModelError, match="a str has no"):
        wrapper("gpt-5")
