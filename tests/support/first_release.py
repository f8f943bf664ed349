"""Running the first release, from this checkout's history."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

_COMMIT = "444613e"
_CALLS = """
import json, sys
from datetime import datetime
from reverie import Memory
home, url, now = sys.argv[1:]
with Memory(home, url or None, (lambda: datetime.fromisoformat(now)) if now else None) as memory:
    print(json.dumps([memory.call(name, arguments) for name, arguments in json.load(sys.stdin)]))
"""


def unpack_first_release(folder):
    """Returns the folder to put on `PYTHONPATH`."""
    packed = subprocess.run(["git", "archive", _COMMIT, "src"], cwd=Path(__file__).parents[2], capture_output=True)
    if packed.returncode:
        pytest.skip("this checkout does not have the first release's commit")
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder / "src"


def call_first_release(source, home, calls, url=None, now=None):
    """Each call is an operation's name and its arguments. Returns their results."""
    done = subprocess.run(
        [sys.executable, "-c", _CALLS, home, url or "", now.isoformat() if now else ""],
        input=json.dumps(calls, default=str),
        env=os.environ | {"PYTHONPATH": str(source)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
