"""What set-up found before it changed a file, so that removing takes away only what was added. It holds no setting."""

from contextlib import suppress
from pathlib import Path

import msgspec

from reverie.home import private_folder, private_opener

RECEIPT_FILE = "setup.json"


class Before(msgspec.Struct):
    file: bool = False  # It is true if the file existed.
    folder: bool = True
    tables: list[tuple[str, ...]] = []  # These tables, on the way to Reverie's entries, existed already.
    approvals: list[str] | None = []  # Set-up added these. None means that the receipt is lost.


def read_receipt(home: Path) -> dict[str, Before]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((home / RECEIPT_FILE).read_bytes(), type=dict[str, Before])
    return {}


def write_receipt(home: Path, receipt: dict[str, Before]) -> None:
    with open(Path(private_folder(home), RECEIPT_FILE), "wb", opener=private_opener) as file:
        file.write(msgspec.json.encode(receipt))
