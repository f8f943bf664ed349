"""A program of its own: it ends a child's whole process group, and removes its folder, once its input closes.

The input closes when Reverie has done with the child, and also when Reverie is killed. So no agent is left an orphan.
"""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

if __name__ == "__main__":
    folder, leader = sys.argv[1], sys.stdin.read().strip()
    if leader and sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", leader], check=False)
    elif leader:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(int(leader), signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)
