"""A model on loopback that speaks the OpenAI and Anthropic protocols."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}


def node(text, *citations, type="Decision", hedged=False, action="add", note=None, quote=None):
    change = {"action": action, "note": note, "type": type, "text": text}
    return change | {"citations": list(citations), "quote": quote, "hedged": hedged}


class Raw(NamedTuple):
    """As an answer: text, and how it ended, in OpenAI's words."""

    text: str
    ending: str = "stop"


class Refusal(NamedTuple):
    """As an answer: an HTTP error."""

    status: int
    retry_after: int | None = None
    message: str | None = None


class Shown(list):
    """The messages of a prompt. It has the project's notes too."""

    def __init__(self, text):
        lines = [json.loads(line) for line in text.split("\n") if line.startswith('{"') and '"text":' in line]
        super().__init__(line for line in lines if "n" in line)
        self.notes = [line for line in lines if "id" in line]

    def id_of(self, words):
        (found,) = (note["id"] for note in self.notes if words in note["text"])
        return found


def repeat_the_user(messages):
    return [node(shown["text"], shown["n"]) for shown in messages if shown["role"] == "user"]


class LlmStub(ThreadingHTTPServer):
    """`answer` takes a `Shown`, and gives changes, a whole answer, text, a `Raw`, a `Refusal` or an HTTP status."""

    def __init__(self, answer=repeat_the_user, tokens=(100, 20)):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.tokens = answer, tokens
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def config(self, provider="openai-compatible", **more):
        """The `[llm]` section of reverie.toml."""
        url = f"http://127.0.0.1:{self.server_port}{'' if provider == 'anthropic' else '/v1'}"
        settings = {"provider": provider, "model": "stub", "base_url": url, **more}
        return "[llm]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "headers": str(self.headers), **body})
        answer = self.server.answer(Shown(body["messages"][-1]["content"]))
        if isinstance(answer, int | Refusal):
            status, retry_after, message = Refusal(answer) if isinstance(answer, int) else answer
            error = {"type": "api_error", "message": message or f"Failed on {body['messages']}"}
            return self.reply(status, {"error": error}, retry_after)
        if isinstance(answer, list | dict):
            answer = json.dumps({"changes": answer} if isinstance(answer, list) else answer)
        text, ending = Raw(answer) if isinstance(answer, str) else answer
        read, written = self.server.tokens
        if self.path.endswith("/messages"):
            message = {
                "type": "message",
                "content": [{"type": "text", "text": text}],
                "stop_reason": _STOP_REASONS[ending],
            }
            return self.reply(200, message | {"usage": {"input_tokens": read, "output_tokens": written}})
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": ending}
        return self.reply(200, {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": written}})

    def reply(self, status, content, retry_after=None):
        data = json.dumps(content).encode()
        self.send_response(status)
        if retry_after:
            self.send_header("Retry-After", str(retry_after))
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
