"""Starting `reverie` by a fork from a process that has imported what every command does, which saves most of its time.

Each command is still a process of its own that enters by `main`. A light stand-in, `forked_command.py`, hands it the
caller's streams, namespaces, folder and variables, and exits as it does.
"""

import atexit
import ctypes
import gc
import marshal
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

# Python or a library reads these as it starts, so a command that changes one gets a new interpreter.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "ORT_")
# Some commands need these besides what `preloaded.py` loads.
_ALSO_LOADED = ["onnxruntime", "reverie.interfaces.http.server", "reverie.interfaces.mcp.stdio", "tokenizers"]


@cache
def forked_command():
    """The words that stand for `reverie`. The first call starts the process that forks."""
    folder = tempfile.TemporaryDirectory(prefix="reverie-forks-")
    atexit.register(folder.cleanup)
    address = str(Path(folder.name, "socket"))
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-P", __file__, str(listener.fileno())]
        # Python sets up its streams as it starts, by their kind, and a command's are pipes.
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        parent = subprocess.Popen(command, env=environment, pass_fds=[listener.fileno()], **pipes)
    atexit.register(parent.communicate)
    return [sys.executable, "-IS", str(Path(__file__).with_name("forked_command.py")), address]


def _fork_for_each_caller(listener):
    """Returns only in a child, with its caller. The parent ends with its input, which the tests hold open."""
    callers = {}  # By a descriptor that is ready once the child has ended.
    while sys.stdin not in (ready := select.select([sys.stdin, listener, *callers], [], [])[0]):
        for ended in callers.keys() & ready:
            child, caller = callers.pop(ended)
            os.close(ended)
            with caller, suppress(OSError):
                caller.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        if listener in ready:
            caller, _ = listener.accept()
            if not (child := os.fork()):
                return caller
            callers[os.pidfd_open(child)] = child, caller
    for child, _ in callers.values():
        os.kill(child, signal.SIGKILL)
    sys.exit()


def _become_command(caller):
    _, descriptors, _, _ = socket.recv_fds(caller, 1, 7)
    streams, namespaces = descriptors[:3], descriptors[3:]
    with caller.makefile("rb") as request:
        arguments, environment, cwd = marshal.load(request)
    for descriptor, stream in enumerate(streams):
        os.dup2(stream, descriptor)
        os.close(stream)
    _enter(namespaces)
    os.chdir(cwd)
    if _read_at_start(environment) != _read_at_start(os.environ):
        os.execve(sys.executable, [sys.executable, "-m", "reverie", *arguments], environment)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None  # It is then chosen again, by the caller's variables.
    sys.path.insert(0, cwd)  # As `python -m` does.
    sys.argv = ["reverie", *arguments]
    threading.Thread(target=_end_with, args=(caller,), daemon=True).start()
    import_module("reverie.__main__").main()


def _enter(namespaces):
    """A command that is called in the lab's sandbox must run there, since it may start an agent."""
    own = {kind: os.stat(f"/proc/self/ns/{kind}") for kind in ("user", "net", "mnt", "pid")}
    has_moved = False
    for kind, descriptor in zip(own, namespaces, strict=True):
        if not os.path.samestat(os.fstat(descriptor), own[kind]):
            if ctypes.CDLL(None, use_errno=True).setns(descriptor, 0):  # `os.setns` needs Python 3.12.
                raise OSError(ctypes.get_errno(), f"The caller's {kind} namespace cannot be entered")
            has_moved = True
        os.close(descriptor)
    if has_moved and (child := os.fork()):  # Only a process's children are in the PID namespace that it enters.
        os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _end_with(caller):
    """No signal to the stand-in reaches the command, but its socket closes when it dies."""
    caller.recv(1)
    os.kill(os.getpid(), signal.SIGTERM)


def _read_at_start(environment):
    return {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}


if __name__ == "__main__":
    gc.disable()
    runpy.run_path(str(Path(__file__).with_name("preloaded.py")))
    for module in _ALSO_LOADED:
        import_module(module)
    assert "huggingface_hub" not in sys.modules, "it reads HF_ variables, so they would belong in _READ_AT_START"
    gc.freeze()
    with socket.socket(fileno=int(sys.argv[1])) as listening:
        called_by = _fork_for_each_caller(listening)
    _become_command(called_by)
