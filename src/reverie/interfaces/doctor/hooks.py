"""What went wrong in the hooks lately."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from reverie.interfaces.doctor.checks import Check, failed
from reverie.interfaces.hooks import error_log

_DAY_SECONDS = 86_400
_MOST_FAULTS = 5


def hook_checks(home: Path) -> Iterator[Check]:
    entries = error_log.recorded_since(str(home), time.time() - _DAY_SECONDS)
    if not entries:
        yield Check("hooks", True, "No errors in the last day.")
    latest = {entry["code"]: entry for entry in entries}
    for code, entry in list(latest.items())[-_MOST_FAULTS:]:
        times = sum(other["code"] == code for other in entries)
        check = failed("hooks", code, f"{entry['message']} ({entry['where']}, {times}×, last at {entry['at']})")
        check.fix = f"{check.fix} Then delete {os.path.join(home, error_log.LOG_FILE)}."
        yield check
