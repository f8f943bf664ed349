"""The settings of a process that outlives edits to `reverie.toml`."""

import logging
from pathlib import Path

from msgspec.structs import replace

from reverie.config import CONFIG_FILE, Config, load_config
from reverie.errors import ReverieError

log = logging.getLogger(__name__)


class ConfigWatcher:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._stamp = self._read_stamp()
        self._config = load_config(home)

    def current(self) -> Config:
        """The file's settings, or the last good ones. `[server]` stays, since the listener was built from it."""
        stamp = self._read_stamp()
        if stamp != self._stamp:
            try:
                self._config = replace(load_config(self._home), server=self._config.server)
            except ReverieError as error:
                log.warning("The earlier settings stay in force: %s", error)
            self._stamp = stamp
        return self._config

    def _read_stamp(self) -> tuple[int, int] | None:
        try:
            status = (self._home / CONFIG_FILE).stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size
