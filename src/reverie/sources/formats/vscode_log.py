"""Replaying a VS Code chat, which is one object or a log of changes to one, into records that never change."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from reverie.sources.common.editors import path_of
from reverie.sources.common.live_files import Piece, is_live
from reverie.sources.content import dig
from reverie.sources.files import InputFile
from reverie.sources.records import Skipped, decoded_records, one_line

_START, _SET, _APPEND, _DELETE = range(4)
_FINISHED_STATES = (1, 2, 3)  # These mean complete, cancelled and failed.
_PROSE = (None, "markdownContent", "inlineReference")


def replayed(file: InputFile) -> Iterator[Piece]:
    chat: dict[str, Any] = {}
    for line, record in decoded_records(file):
        if isinstance(record, Skipped):
            yield record
            continue
        try:
            chat = _changed(chat, record)
        except (LookupError, TypeError, ValueError, AttributeError):
            yield Skipped(f"the change on line {line} does not fit the chat")
    requests = chat.get("requests")
    if not requests or not isinstance(requests, list):
        return
    yield one_line({"chat": {name: chat.get(name) for name in ("creationDate", "customTitle")}})
    for number, request in enumerate(requests, start=1):
        if isinstance(request, dict):
            yield from _pieces(request, number, may_grow=number == len(requests) and is_live(file.modified))
        else:
            yield Skipped(f"request {number} is not an object")


def _changed(chat: dict[str, Any], change: dict[str, Any]) -> dict[str, Any]:
    kind = change.get("kind")
    if kind in (None, _START):
        return dict(change if kind is None else change["v"])
    *path, name = change["k"]
    holder: Any = chat
    for step in path:
        holder = holder[step]
    if kind == _SET and name == len(holder) and isinstance(holder, list):
        holder.append(change.get("v"))
    elif kind in (_SET, _DELETE):
        holder[name] = change.get("v")
    elif kind == _APPEND:
        earlier = holder.get(name) if isinstance(holder, dict) else holder[name]
        holder[name] = [*(earlier or [])[: change.get("i")], *(change.get("v") or [])]
    else:
        raise ValueError(kind)
    return chat


def _pieces(request: dict[str, Any], number: int, *, may_grow: bool) -> Iterator[Piece]:
    owner = {"id": request.get("requestId") or f"#{number}", "timestamp": request.get("timestamp")}
    message, response = request.pop("message", None), request.pop("response", None)
    is_typed = not (request.get("confirmation") or request.get("isSystemInitiated"))
    text = message if isinstance(message, str) else dig(message, "text")
    yield one_line({"of": owner, "prompt": text or "", "typed": is_typed})
    state = request.get("modelState")
    has_ended = state.get("value") in _FINISHED_STATES if isinstance(state, dict) else request.get("result")
    if may_grow and not (has_ended or request.get("isCanceled")):
        yield None
        return
    parts = [part for part in response if isinstance(part, dict)] if isinstance(response, list) else []
    parts = [
        part for place, part in enumerate(parts) if not _is_fence_of_edit(part, parts[max(place - 1, 0) : place + 2])
    ]
    # Neighbouring parts of prose are one run, and any other part is a run of its own.
    runs = (list(run) for _, run in groupby(parts, lambda part: part.get("kind") in _PROSE or id(part)))
    for place, run in enumerate(runs, start=1):
        if run[0].get("kind") in _PROSE:
            yield one_line({"of": owner, "place": place, "reply": "".join(map(_prose, run))})
        else:
            yield one_line({"of": owner, "place": place, "part": run[0], "arguments": _arguments(run[0])})
    yield one_line({"of": owner, "place": -1, "details": request})


def _is_fence_of_edit(part: dict[str, Any], around: list[dict[str, Any]]) -> bool:
    """An edit is shown between two fences, which mean nothing without it."""
    is_fence = part.get("kind") is None and set(_prose(part).strip()) == {"`"}
    return is_fence and any(other.get("kind") in ("undoStop", "codeblockUri", "textEditGroup") for other in around)


def _prose(part: dict[str, Any]) -> str:
    if reference := part.get("inlineReference"):
        path = dig(reference, "path") or dig(reference, "uri", "path") or ""
        return f"`{dig(part, 'name') or dig(reference, 'name') or path.rpartition('/')[2]}`"
    return dig(part, "value") or dig(part, "content", "value") or ""


def _arguments(part: dict[str, Any]) -> dict[str, str]:
    """A chat keeps what it showed of a call, and not the call itself."""
    details, shown = part.get("toolSpecificData"), part.get("invocationMessage")
    uris = shown.get("uris") if isinstance(shown, dict) else None
    linked = path_of(next(iter(uris))) if uris and isinstance(uris, dict) else None
    found = {
        "command": dig(details, "commandLine", "original") or dig(details, "command"),
        "filePath": dig(part, "uri", "fsPath") or dig(part, "uri", "path") or linked,
    }
    arguments = {name: value for name, value in found.items() if value}
    return arguments or {"description": shown if isinstance(shown, str) else dig(shown, "value") or ""}
