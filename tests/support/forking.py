"""Starting `reverie` by a fork from a process that has imported what every command does, which saves most of its time.

Each command is still a process of its own, with its own folder, variables and streams, and enters by `main`.
"""

import gc
import json
import os
import subprocess
import sys
import tempfile
import threading
from functools import cache
from importlib import import_module
from pathlib import Path

_PRELOADED = [
    "numpy",
    "psycopg",
    "pgvector.sqlalchemy",
    "reverie.interfaces.cli.app",
    "reverie.operations.facade",
    "rich.console",
    "rich.table",
    "sqlalchemy.dialects.postgresql.psycopg",
    "sqlalchemy.dialects.sqlite",
]
# Python or a library reads these as it starts, so each set of their values has a parent of its own.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "HF_", "TMP")
_STREAMS = {"stdin": os.O_RDONLY, "stdout": os.O_WRONLY, "stderr": os.O_WRONLY}


def can_fork():
    """A parent serves one caller at a time."""
    return sys.platform == "linux" and threading.current_thread() is threading.main_thread()


def run_forked(arguments, environment, cwd, stdin):
    parent = _parent(frozenset(item for item in environment.items() if item[0].startswith(_READ_AT_START)))
    with tempfile.TemporaryDirectory(prefix="reverie-streams-") as folder:
        for name in _STREAMS:
            Path(folder, name).write_text(stdin if name == "stdin" else "", encoding="utf-8")
        request = [arguments, environment, os.path.abspath(cwd), folder]
        print(json.dumps(request, default=str), file=parent.stdin, flush=True)
        status = int(parent.stdout.readline())
        printed = [Path(folder, name).read_text(encoding="utf-8") for name in ("stdout", "stderr")]
    return subprocess.CompletedProcess(arguments, status, *printed)


@cache
def _parent(read_at_start):
    """It ends with this process, which holds its input open."""
    others = {name: value for name, value in os.environ.items() if not name.startswith(_READ_AT_START)}
    environment = others | dict(read_at_start) | {"OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-P", __file__], env=environment, text=True, **pipes)


def _fork_for_each_request():
    """Returns only in a child, with its request."""
    with open(os.dup(0), encoding="utf-8") as requests:  # The child needs `sys.stdin` unread.
        for line in requests:
            if not (child := os.fork()):
                return json.loads(line)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def _become_command(arguments, environment, cwd, streams):
    for descriptor, (name, mode) in enumerate(_STREAMS.items()):
        opened = os.open(Path(streams, name), mode)
        os.dup2(opened, descriptor)
        os.close(opened)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["reverie", *arguments]
    import_module("reverie.__main__").main()


if __name__ == "__main__":
    gc.disable()
    for module in _PRELOADED:
        import_module(module)
    gc.freeze()
    _become_command(*_fork_for_each_request())
