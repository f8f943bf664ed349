"""Standard input and output, as the protocol's wire. It answers the handshake while the rest of the server loads."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, ClassVar

from reverie.interfaces.mcp.handshake import Handshake, default_listings

_ANSWERED = "answered-already"


class Wire:
    """To the SDK it is a text file, from which the requests that are answered here are missing."""

    _opened: "ClassVar[Wire | None]" = None

    @classmethod
    def of_process(cls, options: Sequence[str]) -> "Wire":
        """The first call takes over both streams. Any `options` to the command may change the tools."""
        if cls._opened is None:
            cls._opened = cls(Handshake({} if options else default_listings()))
        return cls._opened

    def __init__(self, handshake: Handshake) -> None:
        self._handshake = handshake
        self._input = open(os.dup(0), encoding="utf-8", errors="replace")  # noqa: SIM115
        self._output = open(os.dup(1), "w", encoding="utf-8", newline="\n")  # noqa: SIM115
        # No child process may take a request, and no library's banner may break the protocol.
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._lines: SimpleQueue[str] = SimpleQueue()
        self._writing = Lock()
        Thread(target=self._read, daemon=True).start()

    def readline(self) -> str:
        return self._lines.get()

    def write(self, line: str) -> None:
        if _ANSWERED in line and json.loads(line).get("id") == _ANSWERED:
            return
        with self._writing:
            self._output.write(line)
            self._output.flush()

    def flush(self) -> None:
        """`write` has flushed."""

    def _read(self) -> None:
        with suppress(OSError):
            for line in self._input:
                request = _request_in(line)
                result = request and self._handshake.answer(request["method"], request.get("params", {}))
                if not (request and result):
                    self._lines.put(line)
                    continue
                self.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}) + "\n")
                if request["method"] == "initialize":  # The SDK must still learn the client's capabilities.
                    self._lines.put(json.dumps(request | {"id": _ANSWERED}) + "\n")
        self._lines.put("")


def _request_in(line: str) -> dict[str, Any] | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    is_request = (
        isinstance(message, dict)
        and message.get("jsonrpc") == "2.0"
        and type(message.get("id")) in (int, str)
        and isinstance(message.get("method"), str)
        and isinstance(message.get("params", {}), dict)
    )
    return message if is_request else None
