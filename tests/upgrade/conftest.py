import json
import os
import subprocess
import sys

import pytest

from tests.support.first_release import unpack_first_release

_ANSWER_REQUESTS = """
import json, os, sys, traceback
from reverie import Memory
for request in sys.stdin:
    environment, home, calls = json.loads(request)
    os.environ.clear()
    os.environ.update(environment)
    try:
        with Memory(home) as memory:
            answer = {"results": [memory.call(name, arguments) for name, arguments in calls]}
    except Exception:
        answer = {"error": traceback.format_exc()}
    print(json.dumps(answer), flush=True)
"""


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    return unpack_first_release(tmp_path_factory.mktemp("first-release"))


@pytest.fixture(scope="session")
def first_release_process(first_release):
    """One process opens and closes each store in turn, since starting it takes longer than most tests' calls."""
    command, environment = [sys.executable, "-c", _ANSWER_REQUESTS], os.environ | {"PYTHONPATH": str(first_release)}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        yield child


@pytest.fixture
def in_first_release(first_release, first_release_process):
    """Makes calls, each an operation's name and its arguments, to the store in a home. Returns their results."""

    def call(home, *calls):
        home.mkdir(exist_ok=True)
        (home / "reverie.toml").write_text("[embedding]\nenabled = false")
        request = [os.environ | {"PYTHONPATH": str(first_release)}, home, calls]
        print(json.dumps(request, default=str), file=first_release_process.stdin, flush=True)
        answer = json.loads(first_release_process.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer["results"]

    return call
