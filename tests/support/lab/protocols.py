"""The four model protocols that the agents speak: reading a request, and writing a reply."""

import json
import uuid
from dataclasses import dataclass, field
from typing import NamedTuple


class Call(NamedTuple):
    """A tool call. Arguments that are a string are the input of a free-form tool."""

    name: str
    arguments: dict | str
    namespace: str | None = None


class Usage(NamedTuple):
    input: int  # Cached tokens are not included.
    output: int
    cache_read: int
    cache_write: int


@dataclass
class Request:
    protocol: str
    body: dict
    headers: dict
    reply: object = None
    usage: Usage | None = None
    tools: dict = field(init=False)  # Each tool's namespace and definition, by name.

    def __post_init__(self):
        offered = [*(self.body.get("tools") or []), *(tool for item in self._items for tool in item.get("tools") or [])]
        self.tools = dict(_tools_in(offered))

    @property
    def text(self):
        """Everything that the model is told, but for the tools' definitions."""
        return _text_in([value for key, value in self.body.items() if key != "tools"])

    @property
    def prompts(self):
        """The text of each message in the user's role."""
        spoken = [item for item in self._items if item.get("role") == "user" or item.get("type") == "agent_message"]
        return list(filter(None, (_words_in(item.get("content") or item.get("parts") or []) for item in spoken)))

    @property
    def results(self):
        """The text of each tool's result."""
        found = []
        for item in self._items:
            content = item.get("content") or item.get("parts")
            for part in [item, *(content if isinstance(content, list) else [])]:
                is_result = str(part.get("type")).endswith(("tool_result", "call_output"))
                if is_result or part.get("role") == "tool" or "functionResponse" in part:
                    found.append(_text_in(part))
        return found

    @property
    def _items(self):
        items = self.body.get("messages") or self.body.get("input") or self.body.get("contents") or []
        return [{"role": "user", "content": items}] if isinstance(items, str) else items


def _tools_in(listed, namespace=None):
    for tool in listed:
        if tool.get("type") == "namespace":
            yield from _tools_in(tool["tools"], tool["name"])
        elif "functionDeclarations" in tool:
            yield from _tools_in(tool["functionDeclarations"])
        else:
            definition = tool.get("function", tool)
            yield definition.get("name") or tool.get("type"), (namespace, definition)


def _text_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text_in, value)))
    return value if isinstance(value, str) else ""


def _words_in(content):
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, (part.get("text") or part.get("encrypted_content") for part in content)))


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def anthropic(body, reply, usage):
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": reply.name, "input": reply.arguments}
        opened, stop = block | {"input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block = {"type": "text", "text": reply}
        opened, stop = block | {"text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": reply}
    counts = {
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
    }
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": body["model"]}
    if not body.get("stream"):
        return message | {"content": [block], "stop_reason": stop, "usage": counts}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": counts | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": opened},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": usage.output}},
        {"type": "message_stop"},
    ]


def responses(body, reply, usage):
    if isinstance(reply, Call):
        item = {"id": _new_id("fc"), "call_id": _new_id("call"), "name": reply.name}
        if reply.namespace:
            item["namespace"] = reply.namespace
        if isinstance(reply.arguments, str):
            item |= {"type": "custom_tool_call", "input": reply.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(reply.arguments)}
    else:
        content = [{"type": "output_text", "text": reply}]
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content}
    counts = {
        "input_tokens": usage.input + usage.cache_read + usage.cache_write,
        "input_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": sum(usage),
    }
    response = {"id": _new_id("resp")}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response | {"usage": counts}},
    ]


def gemini(body, reply, usage):
    part = (
        {"functionCall": {"name": reply.name, "args": reply.arguments}} if isinstance(reply, Call) else {"text": reply}
    )
    counts = {
        "promptTokenCount": usage.input + usage.cache_read,
        "cachedContentTokenCount": usage.cache_read,
        "candidatesTokenCount": usage.output,
        "totalTokenCount": sum(usage),
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": counts, "responseId": _new_id("response")}


def gemini_stream(body, reply, usage):
    return [gemini(body, reply, usage)]


def chat(body, reply, usage):
    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
        message, finish = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    else:
        message, finish = {"role": "assistant", "content": reply}, "stop"
    counts = {
        "prompt_tokens": usage.input + usage.cache_read,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read},
        "completion_tokens": usage.output,
        "total_tokens": sum(usage),
    }
    head = {"id": _new_id("chatcmpl"), "object": "chat.completion", "created": 1, "model": body["model"]}
    if not body.get("stream"):
        return head | {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": counts}
    head["object"] = "chat.completion.chunk"
    return [
        head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": counts},
        "[DONE]",
    ]


# By the end of the path: the protocol's name, and its writer. A writer gives a list for a stream of events.
WRITERS = {
    "/messages": ("anthropic", anthropic),
    "/responses": ("responses", responses),
    ":generateContent": ("gemini", gemini),
    ":streamGenerateContent": ("gemini", gemini_stream),
    "/chat/completions": ("chat", chat),
}
