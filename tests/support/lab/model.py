"""A model that says what the test tells it to."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.lab.protocols import WRITERS, Call, Request, Usage

HANG = object()  # As an answer: the request is held open, with no reply, until the test ends.

_ROUTING = json.dumps({"complexity_score": 1, "complexity_reasoning": "Simple."})


class Failure(NamedTuple):
    """As an answer: an HTTP error. `body` replaces the usual error object."""

    status: int
    message: str = "Refused."
    headers: dict | None = None
    body: dict | None = None


class Counted(NamedTuple):
    """As an answer: a reply with the token counts of the test's choice."""

    reply: str | Call
    usage: Usage


class ScriptedModel(ThreadingHTTPServer):
    """`answer` takes a `Request`, and gives text, a `Call`, a `Counted`, a `Failure` or `HANG`."""

    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.answer = lambda request: "Done."
        self.requests = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send({}, 404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        protocol, write = next((found for end, found in WRITERS.items() if path.endswith(end)), (None, None))
        if not write:
            return self._send({"input_tokens": 100, "totalTokens": 100}, 200 if "count" in path else 404)
        if "complexity_score" in json.dumps(body.get("generationConfig")):  # Gemini CLI asks which model to use.
            return self._send(write(body, _ROUTING, Usage(1, 1, 0, 0)))
        request = Request(protocol, body, dict(self.headers))
        self.server.requests.append(request)
        request.reply = answer = self.server.answer(request)
        if answer is HANG:
            return self.server.closing.wait()
        if isinstance(answer, Failure):
            error = {"type": "api_error", "code": answer.status, "message": answer.message}
            return self._send(answer.body or {"type": "error", "error": error}, answer.status, answer.headers)
        number = len(self.server.requests)  # Counts that differ show a reply that is missed, or counted twice.
        usage = Usage(1000 + number, 20 + number, 300 + number, 40 if protocol in ("anthropic", "responses") else 0)
        request.reply, request.usage = answer if isinstance(answer, Counted) else (answer, usage)
        return self._send(write(body, request.reply, request.usage))

    def _send(self, content, status=200, headers=None):
        is_stream = isinstance(content, list)
        data = ("".join(map(_event, content)) if is_stream else json.dumps(content)).encode()
        kind = "text/event-stream" if is_stream else "application/json"
        with suppress(ConnectionError):  # The agent may have been stopped.
            self.send_response(status)
            for name, value in {"Content-Type": kind, "Content-Length": len(data), **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


def _event(content):
    if isinstance(content, str):
        return f"data: {content}\n\n"
    name = f"event: {content['type']}\n" if "type" in content else ""
    return f"{name}data: {json.dumps(content)}\n\n"
