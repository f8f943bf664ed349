"""Whether the store and the embedding model work."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from threading import Thread

from reverie.config import Config
from reverie.errors import ReverieError
from reverie.index.models.embedder import load_embedder, model_name
from reverie.interfaces.doctor.checks import Check, checked
from reverie.interfaces.hooks.context import STORE_FILE, store_is_missing
from reverie.operations.facade import Memory
from reverie.store.integrity import require_sound_file

_READ_SECONDS = 10
_WRITE_SECONDS = 5


def store_checks(home: Path, config: Config) -> list[Check]:
    return [checked("store", lambda: _store(home)), checked("model", lambda: _model(config))]


def _store(home: Path) -> str:
    if store_is_missing(home):
        raise ReverieError("store_missing", f"There is no store at {home / STORE_FILE}.")
    _within(_READ_SECONDS, home, Memory.list_projects)
    with Memory(home) as memory, memory.context.store.read() as connection:
        require_sound_file(connection)
    try:
        _within(_WRITE_SECONDS, home, lambda memory: memory.add_messages([]))
    except ReverieError as error:
        if error.code != "permission_denied":
            raise
        return "It can be read. This token may not write."
    return f"It can be read and written. The home is {home}."


def _within(seconds: float, home: Path, action: Callable[[Memory], object]) -> None:
    """A locked store keeps its callers waiting for a minute, and a pool's thread would keep this process alive."""
    outcome: Future[None] = Future()

    def act() -> None:
        try:
            with Memory(home) as memory:
                action(memory)
            outcome.set_result(None)
        except Exception as error:  # noqa: BLE001
            outcome.set_exception(error)

    Thread(target=act, daemon=True).start()
    try:
        outcome.result(seconds)
    except TimeoutError:
        raise ReverieError("store_busy", f"The store is locked or unreachable: no answer in {seconds} s.") from None


def _model(config: Config) -> str:
    if not config.embedding.enabled:
        return "Embedding is turned off, so recall matches words alone."
    load_embedder(config.embedding).embed(["a test"])
    return f"{model_name(config.embedding)} works."
