"""The key without which the mark of a masked password cannot be used to test guesses.

It lies outside the home, so that no store, backup or archive holds it. Losing it costs the masking of later
repeats in the sessions that are under way, and one more reading of each file that grows.
"""

import os
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path

from reverie.hashing import key_of
from reverie.home import private_folder, private_opener, remove_files

_VARIABLE = "REVERIE_MASKING_KEY"  # Servers that share a store share this too.
_FILE = "masking.key"


def masking_key() -> bytes:
    if named := os.environ.get(_VARIABLE):
        return os.fsencode(named)
    from platformdirs import user_cache_dir

    return _key_in(user_cache_dir("reverie", appauthor=False))


def sealed(key: int) -> int:
    """Stands in for a key that was made from a secret or from private words."""
    return key_of(b"%b %d" % (masking_key(), key))


@cache
def _key_in(folder: str) -> bytes:
    """If the folder cannot be written, the key lasts as long as this process."""
    path, key = Path(folder, _FILE), secrets.token_hex().encode()
    if not os.path.exists(path):
        draft = f"{path}.{secrets.token_hex(8)}"
        with suppress(OSError):
            private_folder(folder)
            with open(draft, "xb", opener=private_opener) as file:
                file.write(key)
            os.link(draft, path)  # Unlike a rename, it fails if another process came first.
        remove_files([draft])
    with suppress(OSError):
        return path.read_bytes() or key
    return key
