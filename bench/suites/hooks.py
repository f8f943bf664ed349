"""The installed start and stop hooks, against a bare `python -c "import json"`"""

import json
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from bench.harness import report
from reverie.interfaces.working_folder import caller_in
from tests.support.agents import installed_command, wait_for_passes
from tests.support.interfaces import environment_of, run_cli
from tests.support.transcripts import Claude, make_repository

STARTS_UNTIMED = True
ROUNDS = 9
BATCH = 20_000
LONG_AGO = "2026-01-05T09:00:00Z"
DECISION = "We decided to use engine{0} for service{0} because it restarts cleanly."


def run(bench):
    size = bench.scaled(1_000_000)
    shop = make_repository(bench.folder() / "shop")
    stores = {database: bench.memory(database, "[embedding]\nenabled = false\n") for database in bench.databases}
    for memory in stores.values():
        fill(memory.acting_for(caller_in(str(shop), is_person=True)), size)
        memory.maintain()  # The first pass would otherwise spend minutes on digesting the backlog.
    bench.start_timing(*stores.values())
    for database, memory in stores.items():
        run_cli(memory, "setup", "--yes", "--agent", "claude-code")
        times = measure(memory, shop, bench.folder())
        bare = times.pop("bare")
        report(f"{database}, {size:,} messages: bare Python", f"{bare:.1f} ms")
        for name, taken in times.items():
            report(f"{database}, {name}", f"{taken:.1f} ms, {taken / bare:.1f} times bare")


def fill(memory, size):
    """The messages are old, so that they are due for digestion now, and not once the hooks are being timed."""
    for start in range(0, size, BATCH):
        texts = {n: f"Step {n % 997} of job {n // 997} ran." for n in range(start, min(start + BATCH, size))}
        memory.add_messages([{"session": f"old{n // 500}", "at": LONG_AGO, "text": text} for n, text in texts.items()])


def measure(memory, shop, transcripts):
    """The median milliseconds of each kind of run. Every round is a new turn with a new decision."""
    environment, times = environment_of(memory, REVERIE_HOOK_SECONDS="9"), {}  # A slow pass is timed, not cut short.
    start, stop = (shlex.split(installed_command("claude-code", event)) for event in ("SessionStart", "Stop"))

    def timed(name, command, **given):
        stdin = json.dumps({"cwd": shop, **given}, default=str).encode()
        began = time.perf_counter()
        done = subprocess.run(command, input=stdin, env=environment, capture_output=True, check=True)
        times.setdefault(name, []).append((time.perf_counter() - began) * 1000)
        return done.stdout.decode()

    for number in range(ROUNDS):
        talk = Claude(f"s{number}", shop, start=datetime.now(UTC)).user(DECISION.format(number)).assistant("Noted.")
        path = talk.write(Path(transcripts, f"s{number}.jsonl"))
        timed("stop hook", stop, session_id=f"s{number}", transcript_path=path)
        assert f"engine{number}" in timed("start hook straight after a stop, waiting for its pass", start)
        wait_for_passes(memory.home)
        for _ in range(3):
            timed("bare", [sys.executable, "-c", "import json"])
            assert f"engine{number}" in timed("start hook", start)
        shutil.rmtree(memory.home / "briefings")
        assert f"engine{number}" in timed("start hook with no briefing ready, opening the store", start)
    return {name: statistics.median(taken) for name, taken in times.items()}
