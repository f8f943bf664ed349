"""The sessions that ran with REVERIE_OFF=1. A hook notes each one as an empty file, and no import takes it in."""

import os

from reverie.home import private_folder, private_opener, safe_file_name

FOLDER = "off"


def is_switched_off() -> bool:
    return os.environ.get("REVERIE_OFF", "").strip().lower() not in ("", "0", "false", "no")


def leave_unrecorded(home: str, session: str) -> None:
    open(os.path.join(private_folder(home, FOLDER), safe_file_name(session)), "ab", opener=private_opener).close()


def is_unrecorded(home: str | os.PathLike[str], session: str) -> bool:
    return os.path.isfile(os.path.join(home, FOLDER, safe_file_name(session)))
