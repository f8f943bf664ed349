"""One more pass, for the day's last session.

A model reads a session once it is idle, and by then no turn is left to start a pass. So a small process waits for that
moment, asks for a pass, and exits. Each turn puts the moment off.
"""

import json
import os
import sys
import time
from contextlib import suppress

from reverie.home import private_folder, private_opener, remove_files
from reverie.interfaces.hooks import requests

_FOLDER = "turns"
_PLAN = "follow-up"
_LOCK = "follow-up.lock"
_POLL_SECONDS = 2  # One long sleep would not count the time for which a laptop is shut.


def plan_follow_up(home: str, folder: str, seconds: float) -> None:
    draft = os.path.join(private_folder(home, _FOLDER), f"{_PLAN}.draft")
    with open(draft, "w", encoding="ascii", opener=private_opener) as file:
        json.dump([folder, time.time(), seconds], file)
    os.replace(draft, os.path.join(home, _FOLDER, _PLAN))
    if lock := requests.claim_lock(home, _LOCK):
        lock.close()
        requests.start_detached("reverie.interfaces.hooks.follow_up", home)


def cancel_follow_up(home: str) -> None:
    remove_files([os.path.join(home, _FOLDER, _PLAN)])


def _wait_and_ask(home: str) -> None:
    while True:
        with open(os.path.join(home, _FOLDER, _PLAN), "rb") as file:
            folder, planned_at, seconds = json.load(file)
        waited = time.time() - planned_at
        if not 0 <= waited < seconds:
            cancel_follow_up(home)
            requests.submit(home, folder, None, None)
            return
        time.sleep(min(seconds - waited, _POLL_SECONDS))


if __name__ == "__main__":
    if held := requests.claim_lock(sys.argv[1], _LOCK):
        with held, suppress(FileNotFoundError):  # A plan that is gone was cancelled.
            _wait_and_ask(sys.argv[1])
