"""The files of the home that may repeat a name or an error. Briefings are simply dropped, and composed anew."""

import os
from pathlib import Path

from reverie.home import private_opener
from reverie.privacy.redactions import Redaction

_LOGS = ("rem-runs/*.jsonl", "running/*.jsonl", "hooks.log")  # These files are JSON Lines.


def redact_logs(home: Path, redaction: Redaction) -> None:
    for path in (path for pattern in _LOGS for path in home.glob(pattern)):
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            continue
        if redaction.suspects(content):
            # A line that a kill cut short is no JSON, and only plain redaction reaches into it.
            lines = (redaction.text(redaction.record(line).decode(errors="replace")) for line in content.split(b"\n"))
            draft = path.with_suffix(".draft")
            with open(draft, "wb", opener=private_opener) as file:
                file.write("\n".join(lines).encode())
            os.replace(draft, path)
