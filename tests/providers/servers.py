"""Loopback servers that refuse what each provider's documentation says that it refuses.

The model behind each always thinks. A question that ends in `(steps: 2, 1)` makes it call `tide`
twice at once, then once more, and then answer.
"""

import json
import re
import threading
from base64 import b64encode, urlsafe_b64decode
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate, count, pairwise

ANSWER = "High tide is at noon, so leave the harbour a little before that."


class RefusedError(Exception):
    pass


def require(condition, complaint):
    if not condition:
        raise RefusedError(complaint)


def digest(value):
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_in(content):
    return "".join(block.get("text", "") for block in blocks_of(content))


class Provider:
    """`requests` has each body, `questions` its newest question, and `refusals` each 400."""

    thought = "The tables will say."

    def __init__(self):
        self.requests, self.questions, self.refusals = [], [], []
        self._ids = count()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def new_id(self, prefix):
        return f"{prefix}_{next(self._ids):04}"

    def ports(self, question, steps_taken):
        """Return the argument of each call to make now."""
        self.questions.append(question)
        plan = re.search(r"\(steps: ([\d, ]+)\)\s*$", question)
        steps = plan[1].split(",")[steps_taken:] if plan else []
        return [{"port": f"Port {n}"} for n in range(int(steps[0]) if steps else 0)]


class Claude(Provider):
    """Anthropic's Messages API.

    - A thinking block is valid only while the system prompt, tools and messages before it are
      unchanged. Blocks may be removed from the start, and `cache_control` may move.
      https://platform.claude.com/docs/en/build-with-claude/preserved-thinking
    - The cache is written only at a breakpoint, of which there are at most four, and read from at
      most 20 blocks before one. A top-level `cache_control` is a breakpoint on the last block.
      https://platform.claude.com/docs/en/build-with-claude/prompt-caching
    - Every `tool_use` has its `tool_result` at the start of the next message.

    `thinking_lost` counts the tool steps of a turn under way that came back without their thinking.
    `uncached` has, for each new question, how many earlier turns were not read from the cache.
    """

    TYPES = ("text", "image", "document", "thinking", "tool_use", "tool_result")

    def __init__(self):
        super().__init__()
        self.thinking_lost, self.uncached, self._cache = 0, [], set()

    def answer(self, request):
        messages = [{**m, "content": blocks_of(m["content"])} for m in request["messages"]]
        self._check_shape(messages)
        head = [*request.get("tools", ()), *blocks_of(request.get("system") or [])]
        blocks = [*head, *({**b, "role": m["role"]} for m in messages for b in m["content"])]
        prefixes = list(accumulate(map(self._bare, blocks), lambda *two: digest(two), initial=""))
        for block, prefix in zip(blocks, prefixes, strict=False):
            if block.get("type") == "thinking":
                is_bound = block.get("signature") == digest([prefix, block["thinking"]])
                require(is_bound, "The thinking block is bound to a different conversation.")
        asking = max(i for i, m in enumerate(messages) if self._is_question(m))
        steps = [m for m in messages[asking:] if m["role"] == "assistant"]
        self.thinking_lost += sum(step["content"][0]["type"] != "thinking" for step in steps)
        read = self._use_cache(request, blocks, prefixes)
        if not steps:
            ends = accumulate((len(m["content"]) for m in messages), initial=len(head))
            after = zip(messages[:asking], ends, strict=False)
            self.uncached.append(sum(self._is_question(m) and at >= read for m, at in after))

        signature = digest([prefixes[-1], self.thought])
        calls = [
            {"type": "tool_use", "id": self.new_id("toolu"), "name": "tide", "input": port}
            for port in self.ports(text_in(messages[asking]["content"]), len(steps))
        ]
        reply = {
            "id": self.new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [
                {"type": "thinking", "thinking": self.thought, "signature": signature},
                *(calls or [{"type": "text", "text": ANSWER}]),
            ],
            "stop_reason": "tool_use" if calls else "end_turn",
            "usage": {"input_tokens": 9, "output_tokens": 9},
        }
        return list(self._events(reply)) if request.get("stream") else reply

    def _check_shape(self, messages):
        awaited = []
        require(messages[-1]["role"] == "user", "The conversation must end with a user message.")
        for message in messages:
            content = message["content"]
            require(message.keys() == {"role", "content"}, "Extra inputs are not permitted.")
            require(message["role"] in ("user", "assistant"), "Unexpected role.")
            require(content, "All messages must have non-empty content.")
            require(all(block["type"] in self.TYPES for block in content), "Unknown block type.")
            require(all(b["text"].strip() for b in content if "text" in b), "A text is empty.")
            results = [block.get("tool_use_id") for block in content]
            require(set(results[: len(awaited)]) == set(awaited), "A tool_use has no tool_result.")
            require(not any(results[len(awaited) :]), "A tool_result has no tool_use.")
            awaited = [block["id"] for block in content if block["type"] == "tool_use"]

    def _use_cache(self, request, blocks, prefixes):
        """Return how many blocks were read from the cache."""
        marks = [(n, b["cache_control"]) for n, b in enumerate(blocks, 1) if "cache_control" in b]
        require(all(blocks[n - 1].get("type") != "thinking" for n, _ in marks), "Not cacheable.")
        marks += [(len(blocks), request["cache_control"])] if request.get("cache_control") else []
        require(len(marks) <= 4, "A maximum of 4 blocks with cache_control may be provided.")
        lifetimes = [control.get("ttl") or "5m" for _, control in marks]
        require(("5m", "1h") not in pairwise(lifetimes), "A 1h block must not follow a 5m one.")
        reach = [n for mark, _ in marks for n in range(max(1, mark - 19), mark + 1)]
        read = max((n for n in reach if prefixes[n] in self._cache), default=0)
        self._cache.update(prefixes[n] for n, _ in marks)
        return read

    @staticmethod
    def _bare(block):
        return {key: value for key, value in block.items() if key != "cache_control"}

    @staticmethod
    def _is_question(message):
        return message["role"] == "user" and message["content"][0]["type"] != "tool_result"

    @staticmethod
    def _events(reply):
        yield {"type": "message_start", "message": {**reply, "content": [], "stop_reason": None}}
        for index, block in enumerate(reply["content"]):
            pieces = {key: block[key] for key in ("thinking", "signature", "text") if key in block}
            deltas = [{"type": f"{key}_delta", key: value} for key, value in pieces.items()]
            start = {**block, **dict.fromkeys(pieces, "")}
            if "input" in block:
                deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
                start["input"] = {}
            yield {"type": "content_block_start", "index": index, "content_block": start}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        delta = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": delta, "usage": reply["usage"]}
        yield {"type": "message_stop"}


class ChatCompletions(Provider):
    """OpenAI's Chat Completions API, as the types of its own client describe it.

    Each tool call is answered by the tool messages that follow it, and by no others.
    https://github.com/openai/openai-python/tree/main/src/openai/types/chat
    """

    FIELDS = ("role", "content", "name", "tool_calls", "tool_call_id", "refusal", "annotations")
    TYPES = ("text", "image_url", "input_audio", "file", "refusal")

    def answer(self, request):
        messages, awaited = request["messages"], set()
        for message in messages:
            require(all(key in self.FIELDS for key in message), "Unknown parameter.")
            require(
                all(b["type"] in self.TYPES for b in blocks_of(message.get("content"))), "Type."
            )
            if message["role"] == "tool":
                require(message["tool_call_id"] in awaited, "A tool message answers no call.")
                awaited.remove(message["tool_call_id"])
            else:
                require(not awaited, "A tool call has no tool message.")
                awaited = {call["id"] for call in message.get("tool_calls") or ()}
                require(awaited or message.get("content") is not None, "The content is null.")
        require(not awaited, "A tool call has no tool message.")
        asking = max(i for i, message in enumerate(messages) if message["role"] == "user")
        steps = sum(message["role"] == "assistant" for message in messages[asking:])
        calls = [
            {
                "id": self.new_id("call"),
                "type": "function",
                "function": {"name": "tide", "arguments": json.dumps(port)},
            }
            for port in self.ports(text_in(messages[asking]["content"]), steps)
        ]
        message = {"role": "assistant", "content": None if calls else ANSWER, "refusal": None}
        message |= {"tool_calls": calls} if calls else {}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return {"id": self.new_id("chatcmpl"), "model": request["model"], "choices": [choice]}


class Responses(Provider):
    """OpenAI's Responses API.

    - A reasoning item and the item that followed it come back together, with their ids, or not
      at all. https://github.com/vercel/ai/issues/7099 and
      https://github.com/continuedev/continue/issues/11994 quote the two errors.
    - A user's blocks are `input_*`, and each call has an output.
      https://github.com/openai/openai-python/tree/main/src/openai/types/responses
    """

    def __init__(self):
        super().__init__()
        self._followers, self._issued = {}, set()

    def answer(self, request):
        items = request["input"]
        items = [{"role": "user", "content": items}] if isinstance(items, str) else items
        ids = [item.get("id") for item in items]
        require(self._issued.issuperset(filter(None, ids)), "An item's id was not found.")
        require(len(set(filter(None, ids))) == sum(map(bool, ids)), "Duplicate item found.")
        for before, id in pairwise([None, *ids, None]):
            require(self._followers.get(before, id) == id, "Reasoning lacks its following item.")
            is_follower = id in self._followers.values()
            require(not is_follower or before in self._followers, "An item lacks its reasoning.")
        for item in items:
            require(
                not {"tool_calls", "tool_call_id", "responses_item"} & {*item}, "Unknown field."
            )
            require(item.get("type", "message") == "message" or "role" not in item, "Unknown role.")
            if "role" in item and not isinstance(item["content"], str):
                prefix = "output_" if item["role"] == "assistant" else "input_"
                require(all(b["type"].startswith(prefix) for b in item["content"]), "Invalid type.")
        made, answered = (
            sorted(item["call_id"] for item in items if item.get("type") == kind)
            for kind in ("function_call", "function_call_output")
        )
        require(made == answered, "Calls and outputs do not match.")

        asking = max(i for i, item in enumerate(items) if item.get("role") == "user")
        kinds = [item.get("type") for item in items[asking:]]
        steps = list(pairwise(kinds)).count(("function_call", "function_call_output"))
        calls = [
            {
                "type": "function_call",
                "id": self.new_id("fc"),
                "call_id": self.new_id("call"),
                "name": "tide",
                "arguments": json.dumps(port),
            }
            for port in self.ports(text_in(items[asking]["content"]), steps)
        ]
        text = {"type": "output_text", "text": ANSWER, "annotations": []}
        message = {"type": "message", "id": self.new_id("msg"), "role": "assistant"}
        summary = [{"type": "summary_text", "text": self.thought}]
        output = [
            {"type": "reasoning", "id": self.new_id("rs"), "summary": summary},
            *(calls or [{**message, "status": "completed", "content": [text]}]),
        ]
        self._followers[output[0]["id"]] = output[1]["id"]
        self._issued.update(item["id"] for item in output)
        details = {"input_tokens_details": {}, "output_tokens_details": {"reasoning_tokens": 1}}
        usage = {"input_tokens": 9, "output_tokens": 9, "total_tokens": 18, **details}
        return {"id": self.new_id("resp"), "model": "m", "output": output, "usage": usage}


class Gemini(Provider):
    """Google's generateContent.

    In the turn under way, the first call of each step must carry the signature that it came with.
    https://ai.google.dev/gemini-api/docs/thought-signatures, as summarised at
    https://docs.apiyi.com/en/faq/gemini-thought-signature-missing
    A step's calls are followed by as many responses.

    `signatures` has, for each request, those that came back in it.
    """

    def __init__(self):
        super().__init__()
        self.signatures, self._issued = [], set()

    def answer(self, request):
        contents, awaited, returned = request["contents"], 0, []
        for content in contents:
            parts = content["parts"]
            require(parts, "contents.parts must not be empty.")
            responses = sum("functionResponse" in part for part in parts)
            require(responses <= awaited and (responses or not awaited), "Calls lack responses.")
            awaited += sum("functionCall" in part for part in parts) - responses
            returned += [part["thoughtSignature"] for part in parts if "thoughtSignature" in part]
        require(not awaited, "Calls lack responses.")
        require(self._issued.issuperset(map(urlsafe_b64decode, returned)), "Corrupted signature.")
        self.signatures.append(returned)
        asking = max(
            i for i, c in enumerate(contents) if c["role"] == "user" and "text" in c["parts"][0]
        )
        steps = [content["parts"] for content in contents[asking:] if content["role"] == "model"]
        for parts in steps:
            first = next(part for part in parts if "functionCall" in part)
            require("thoughtSignature" in first, "Function call is missing a thought_signature.")

        question = "".join(part.get("text", "") for part in contents[asking]["parts"])
        ports = self.ports(question, len(steps))
        parts = [{"functionCall": {"name": "tide", "args": port}} for port in ports]
        first, *rest = parts or [{"text": ANSWER}]
        signature = b"\xff\xfe" + self.new_id("signature").encode()
        self._issued.add(signature)
        signed = {**first, "thoughtSignature": b64encode(signature).decode()}
        content = {
            "role": "model",
            "parts": [{"text": self.thought, "thought": True}, signed, *rest],
        }
        return {"candidates": [{"content": content, "finishReason": "STOP"}]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        provider = self.server.provider
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        provider.requests.append(request)
        try:
            status, answer = 200, provider.answer(request)
        except RefusedError as refusal:
            provider.refusals.append(str(refusal))
            status, answer = 400, {"error": {"code": 400, "message": str(refusal)}}
        if isinstance(answer, list):
            kind = "text/event-stream"
            body = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in answer)
        else:
            kind, body = "application/json", json.dumps(answer)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
