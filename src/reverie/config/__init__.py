"""`reverie.toml`: reading and checking it."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path

import msgspec

from reverie.config.export import ExportSettings
from reverie.config.sections import (
    EmbeddingSettings,
    GraphSettings,
    HooksSettings,
    ImportSettings,
    LlmSettings,
    RemSettings,
    Section,
    ServerSettings,
    TeamSettings,
)
from reverie.config.storage import StorageSettings
from reverie.errors import ReverieError
from reverie.validation import plain_reason

CONFIG_FILE = "reverie.toml"
LONGEST_CONFIG = 1 << 20  # The limit is in characters.

_KEY_PART = r"""(?:[\w-]++|'[^'\n]*+'|"(?:[^"\\\n]|\\.)*+")"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+{_KEY_PART}[ \t]*+){{32}}")  # tomllib takes quadratic memory over one.


class Config(Section, frozen=True):
    importing: ImportSettings = msgspec.field(default=ImportSettings(), name="import")
    embedding: EmbeddingSettings = EmbeddingSettings()
    graph: GraphSettings = GraphSettings()
    rem: RemSettings = RemSettings()
    llm: LlmSettings = LlmSettings()
    storage: StorageSettings = StorageSettings()
    export: ExportSettings = ExportSettings()
    hooks: HooksSettings = HooksSettings()
    server: ServerSettings = ServerSettings()
    team: TeamSettings = TeamSettings()


def load_config(home: Path) -> Config:
    path = home / CONFIG_FILE
    try:
        with path.open(encoding="utf-8-sig") as file:
            return msgspec.convert(_parsed(file.read(LONGEST_CONFIG + 1)), Config)
    except FileNotFoundError:
        return Config()
    except (OSError, ValueError, msgspec.ValidationError) as error:
        reason = plain_reason(error).replace("must be an object", "must be a section")
        raise ReverieError("invalid_config", f"{path}: {reason}") from error


def _parsed(written: str) -> dict[str, object]:
    if len(written) > LONGEST_CONFIG:
        raise ValueError(f"it is longer than {LONGEST_CONFIG:,} characters")
    if not _DEEP_KEY.search(written):
        with suppress(RecursionError):
            return tomllib.loads(written)
    raise ValueError("it is nested too deeply")
