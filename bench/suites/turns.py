"""The CPU that follows each turn, in sessions of three lengths, and the MCP server's handshake"""

import json
import resource
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from bench.harness import report
from reverie.interfaces.hooks import requests
from tests.support.interfaces import REVERIE, environment_of
from tests.support.repositories import repository
from tests.support.transcripts import Claude, write_lines

LENGTHS = (10, 500, 5000)
ROUNDS = 9
GREETING = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


def run(bench):
    for database in bench.databases:
        for length in map(bench.scaled, LENGTHS):
            session = LongSession(bench.memory(database), repository(bench.folder() / "shop"), length)
            session.turn(maintains=True)
            seconds = [session.turn() for _ in range(ROUNDS)]
            label = f"{database}, a turn's pass after {length:,} turns"
            report(label, f"median {statistics.median(seconds):.2f} s of CPU, most {max(seconds):.2f} s")
            report(f"{label}, when it maintains and embeds", f"{session.turn(maintains=True):.2f} s of CPU")
            session.path.unlink()
    seconds = [handshake(session.memory) for _ in range(ROUNDS)]
    report("MCP, from the start to the list of tools", f"median {statistics.median(seconds) * 1000:.0f} ms")


class LongSession:
    def __init__(self, memory, folder, length):
        self.memory, self.folder = memory, folder
        self.talk = Claude(folder.parent.name, folder, start=datetime.now(UTC) - timedelta(days=1))
        self.path = Path.home() / ".claude/projects/shop" / f"{folder.parent.name}.jsonl"
        for _ in range(length):
            self._talk()
        self.talk.write(self.path)

    def turn(self, *, maintains=False):
        """Add a turn, and give the CPU seconds of the process that follows it."""
        known, home = len(self.talk.lines), str(self.memory.home)
        self._talk()
        write_lines(self.path, self.talk.lines[known:], "a")
        if maintains:
            requests.make_maintenance_due(home)
        with patch.object(requests, "_start_pass"):
            requests.submit(home, str(self.folder), self.talk.shared["sessionId"], str(self.path))
        before = _children_seconds()
        command = [sys.executable, "-m", "reverie.interfaces.hooks.background", home]
        subprocess.run(command, env=environment_of(self.memory), check=True)
        assert not Path(home, "hooks.log").exists(), Path(home, "hooks.log").read_text()
        return _children_seconds() - before

    def _talk(self):
        number = len(self.talk.lines)
        rule = f" From now on, never call gateway{number} directly." if number % 100 == 0 else ""
        self.talk.user(f"Why does job {number} fail on the staging queue?{rule}")
        self.talk.tool("Bash", {"command": f"pytest tests/test_job{number}.py"}, "A line of output.\n" * 100)
        self.talk.tool("Edit", {"file_path": str(self.folder / f"jobs/job{number % 70}.py")}, "The file is updated.")
        self.talk.assistant(f"Job {number} failed because its retry limit was zero. It is three now.")


def handshake(memory):
    began = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*REVERIE, "mcp"], env=environment_of(memory), **pipes) as server:
        for number, (method, parameters) in enumerate([("initialize", GREETING), ("tools/list", {})]):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": parameters}
            server.stdin.write(json.dumps(request).encode() + b"\n")
            server.stdin.flush()
            answer = json.loads(server.stdout.readline())
        seconds = time.perf_counter() - began
        server.kill()
    assert answer["result"]["tools"]
    return seconds


def _children_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
