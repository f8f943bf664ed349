"""The environment variables that the MCP server needs, and that an agent may not pass on by itself."""

import os
from pathlib import Path

from reverie.config import Config

# These name folders and files, so their values can be saved. An agent that starts from a desktop lacks them.
_PLACES = ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR")
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
_DIRENV = ("DIRENV_DIR", "DIRENV_DIFF")  # They tell which key or proxy is only one project's.
_SETTINGS = ("REVERIE_DATABASE_URL", "REVERIE_DIGESTING", "REVERIE_OFF", "HF_HUB_OFFLINE", "HF_ENDPOINT", "PYTHONPATH")


def saved_variables(home: Path) -> dict[str, str]:
    return {"REVERIE_HOME": str(home)} | {name: os.environ[name] for name in _PLACES if os.environ.get(name)}


def key_variables(config: Config) -> list[str]:
    """The variables that reverie.toml says hold a key. Only their names are ever saved."""
    return [config.embedding.api_key_env] if config.embedding.api_key_env else []


def forwarded_variables(config: Config) -> list[str]:
    return [*_SETTINGS, *_PLACES, *_PROXIES, *map(str.lower, _PROXIES), *_DIRENV, *key_variables(config)]
