import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

FIRST_RELEASE = "444613e"
_CALLS = """
import json, sys
from reverie import Memory
with Memory(sys.argv[1]) as memory:
    print(json.dumps([memory.call(name, arguments) for name, arguments in json.load(sys.stdin)]))
"""


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    packed = subprocess.run(
        ["git", "archive", FIRST_RELEASE, "src"], cwd=Path(__file__).parents[2], capture_output=True
    )
    if packed.returncode:
        pytest.skip("this checkout does not have the first release's commit")
    folder = tmp_path_factory.mktemp("first-release")
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder / "src"


@pytest.fixture
def in_first_release(first_release):
    """Makes calls, each an operation's name and its arguments, to the store in a home. Returns their results."""

    def call(home, *calls):
        home.mkdir(exist_ok=True)
        (home / "reverie.toml").write_text("[embedding]\nenabled = false")
        done = subprocess.run(
            [sys.executable, "-c", _CALLS, home],
            input=json.dumps(calls, default=str),
            env=os.environ | {"PYTHONPATH": str(first_release)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return call
