"""Where VS Code and the editors made from it keep their users' data."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from reverie.sources.content import dig
from reverie.sources.files import InputFile
from reverie.sources.records import decoded

VS_CODES = ("Code", "Code - Insiders", "VSCodium")


def user_folders(*editors: str) -> Iterator[Path]:
    if sys.platform == "win32":
        settings = os.environ.get("APPDATA") or "~/AppData/Roaming"
    elif sys.platform == "darwin":
        settings = "~/Library/Application Support"
    else:
        settings = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    for editor in editors:
        yield Path(settings).expanduser() / editor / "User"
    if "Code" in editors:
        yield Path("~/.vscode-server/data/User").expanduser()


def workspace_folder(near: InputFile, storage: Path) -> str | None:
    """The folder that was open in the workspace whose data is in `storage`."""
    described = near.neighbour(storage / "workspace.json")
    fields = decoded(described.head) if described else None
    if folder := dig(fields, "folder"):
        return path_of(folder)
    workspace = dig(fields, "workspace") or ""
    return path_of(workspace.rpartition("/")[0]) if workspace.endswith(".code-workspace") else None


def path_of(uri: str) -> str:
    """The path in a `file:` or a remote URI, without the slash before a drive's letter."""
    return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(urlsplit(uri).path))
