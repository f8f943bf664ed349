"""Stands for a `reverie` that `forking` starts. It takes the socket's address, then the command's arguments."""

import _socket  # Importing `socket` would double this program's time.
import array
import marshal
import os
import sys

namespaces = [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in ("user", "net", "mnt", "pid")]
line = _socket.socket(_socket.AF_UNIX)
line.connect(sys.argv[1])
line.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, array.array("i", [0, 1, 2, *namespaces]))])
line.sendall(marshal.dumps((sys.argv[2:], dict(os.environ), os.getcwd())))
os._exit(int(line.recv(16)))
