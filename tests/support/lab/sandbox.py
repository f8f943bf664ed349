"""Linux namespaces whose only network is their own loopback, and whose processes all end with them."""

import os
import shutil
import socket
import subprocess
import sys
from functools import cache

_OLDEST_NODE = 20
_UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]

# Process 1 of the namespaces. It hands out a socket that listens on their loopback, and lives until its parent is gone.
_FIRST_PROCESS = """
import fcntl, signal, socket, struct
SET_FLAGS, UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
parent, listener = socket.socket(fileno=0), socket.create_server(("127.0.0.1", 0))
socket.send_fds(parent, [b"ready"], [listener.fileno()])
parent.recv(1)
"""


@cache
def missing_requirement():
    """Why real agents cannot be run on this machine, if they cannot."""
    if not (shutil.which("node") and shutil.which("npm")):
        return "Node.js and npm are not installed"
    version = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout.strip()
    if int(version.lstrip("v").partition(".")[0] or 0) < _OLDEST_NODE:
        return f"they need Node.js {_OLDEST_NODE}, and this is {version}"
    if sys.platform != "linux" or not (shutil.which("unshare") and shutil.which("nsenter")):
        return "they run only in Linux namespaces, through unshare and nsenter"
    if subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
        return "this user may not create namespaces"
    return None


class Sandbox:
    def __init__(self):
        self._line, theirs = socket.socketpair()
        with theirs:
            self._holder = subprocess.Popen([*_UNSHARE, sys.executable, "-I", "-c", _FIRST_PROCESS], stdin=theirs)
        _, (descriptor,), _, _ = socket.recv_fds(self._line, 16, 1)
        os.set_inheritable(descriptor, False)
        self.listener = socket.socket(fileno=descriptor)

    def close(self):
        self._line.close()
        self._holder.wait()
        self.listener.close()

    def command(self, words, folder):
        """The command that runs `words` inside."""
        spaces = f"/proc/{self._holder.pid}/ns"
        joined = [f"--user={spaces}/user", f"--net={spaces}/net", f"--mount={spaces}/mnt"]
        entering = ["nsenter", *joined, f"--pid={spaces}/pid_for_children", "--preserve-credentials"]
        return [*entering, "env", f"--chdir={folder}", *map(str, words)]
