"""What Reverie must know of an agent's program, in order to use it as a plain model."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from reverie.config.sections import LlmSettings
from reverie.rem.llm.providers.child import Child, Finished
from reverie.rem.llm.providers.replies import Reply, UnavailableError


class Invocation(NamedTuple):
    arguments: Sequence[str]
    variables: Mapping[str, str]
    sends_instructions: bool = True  # Otherwise they must come before the prompt.


class Complaint(NamedTuple):
    """What a program says of a call that failed. It may quote the prompt, so it is never stored."""

    text: str


class Program(ABC):
    title: str
    overhead_tokens: int  # What it adds to a prompt, with room for the person's own instruction file.
    give_up_at: str | None = None

    def __init__(self, path: str, settings: LlmSettings) -> None:
        """Raises `UnavailableError` if this installation cannot be used."""
        self.path, self.settings = path, settings

    @abstractmethod
    def invocation(self, instructions: Path) -> Invocation:
        """A call without tools, MCP servers, hooks or a saved session. It may write files beside `instructions`."""

    @abstractmethod
    def outcome(self, finished: Finished) -> Reply | Complaint: ...

    def query(self, *arguments: str, **variables: str) -> str:
        """The output of a command that calls no model."""
        with Child() as child:
            finished = child.run([self.path, *arguments], variables, "", max(self.settings.timeout_seconds, 60))
        if finished.status != 0:
            command = " ".join([Path(self.path).stem, *arguments])
            raise UnavailableError("misconfigured", f"`{command}` fails. Mend or update {self.title}.")
        return finished.output


def objects_in(output: str) -> Iterator[dict[str, Any]]:
    """The JSON objects among a program's lines."""
    for line in output.split("\n"):
        with suppress(ValueError):
            if isinstance(found := json.loads(line), dict):
                yield found
