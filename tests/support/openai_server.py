"""A loopback server that speaks enough of OpenAI's protocol for the real client."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.embedders import BagOfWords

USAGE = {"prompt_tokens": 120, "completion_tokens": 30, "total_tokens": 150}
SILENCE = object()
"""Answers only when the server stops."""


def completion(content, *, finish="stop", refusal=None):
    """A status and a body. Content that is not a string is sent as JSON."""
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    message = {"role": "assistant", "content": text, "refusal": refusal}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return 200, {"object": "chat.completion", "choices": [choice], "usage": USAGE}


def failure(status, message="Something broke."):
    return status, {"error": {"message": message}}


class OpenAIServer:
    """Gives the answers in `script` in turn, then `usual` to chats and real vectors to the rest.

    `requests` holds each request's body, and `keys` the key that came with it.
    """

    def __init__(self):
        self.script, self.requests, self.keys = deque(), [], []
        self.usual = completion({"summary": ""})
        self.asked, self._stopping = threading.Event(), threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path, key, request):
        self.requests.append(request)
        self.keys.append(key.removeprefix("Bearer "))
        self.asked.set()
        if self.script:
            answer = self.script.popleft()
        else:
            answer = _embeddings(request) if path.endswith("/embeddings") else self.usual
        if answer is SILENCE:
            self._stopping.wait()
            return failure(504)
        return answer


def _embeddings(request):
    if not all(request["input"]):
        return failure(400, "An input is empty.")
    vectors = BagOfWords(dims=request.get("dimensions", 128)).embed(request["input"])
    rows = [{"index": n, "embedding": vector.tolist()} for n, vector in enumerate(vectors)]
    return 200, {"object": "list", "data": rows[::-1]}  # The protocol promises no order.


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, answer = self.server.answer(self.path, self.headers["Authorization"], request)
        body = json.dumps(answer).encode()
        try:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:  # The client stopped waiting.
            pass

    def log_message(self, *_):
        pass
