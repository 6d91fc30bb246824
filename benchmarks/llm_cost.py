"""Measure the LLM tokens that an exchange (two messages) of LoCoMo costs.

    python -m benchmarks.llm_cost DATA
    python -m benchmarks.llm_cost DATA --model NAME --base-url URL --calls 8

What is sent, schema included, is counted for every chain. Replies need a model: given one, an
evenly spaced sample of the calls is really made.
"""

import argparse
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from statistics import mean
from typing import Any

import orjson

from athena_core import Athena
from athena_core.models.llm import Reply
from athena_core.models.openai import OpenAILLM
from athena_core.text.tokens import count_tokens
from benchmarks import datasets

LLMCall = tuple[str, str, Mapping[str, Any]]


class RecordingLLM:
    """Records each request, and returns an empty summary."""

    def __init__(self) -> None:
        self.calls: list[LLMCall] = []

    def reply(self, instructions: str, text: str, schema: Mapping[str, Any]) -> Reply:
        self.calls.append((instructions, text, schema))
        return Reply('{"summary": ""}')


def tokens_sent(call: LLMCall) -> int:
    instructions, text, schema = call
    return sum(map(count_tokens, (instructions, text, orjson.dumps(schema).decode())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    parser.add_argument("--calls", type=int, default=8)
    arguments = parser.parse_args()

    recorder, exchanges, chains = RecordingLLM(), 0.0, 0
    for history in datasets.locomo(arguments.data):
        now = [history.asked_at]
        with Athena(":memory:", llm=recorder, clock=lambda now=now: now[0]) as athena:
            for number, conversation in enumerate(history.conversations):
                athena.memory("user", conversation=str(number)).add(conversation)
            now[0] += timedelta(days=1)
            athena.consolidate()
            chains += athena.stats().chains
        exchanges += len(history.turns) / 2
    calls = sorted(recorder.calls, key=lambda call: (len(call[1]), call[1]))
    sent = sum(map(tokens_sent, calls)) / exchanges
    print(f"{exchanges:.0f} exchanges, {chains} chains, {len(calls)} calls")
    print(f"sent: {sent:.0f} tokens an exchange")
    if arguments.model:
        llm = OpenAILLM(
            arguments.model, arguments.base_url, timeout=900, options={"temperature": 0}
        )
        step = len(calls) / arguments.calls
        sample = [calls[int((n + 0.5) * step)] for n in range(arguments.calls)]
        reply = mean(llm.reply(*call).output_tokens for call in sample)
        received = reply * len(calls) / exchanges
        print(f"received: {received:.0f} tokens an exchange ({reply:.0f} a call)")
        print(f"in all: {sent + received:.0f} tokens an exchange")


if __name__ == "__main__":
    main()
