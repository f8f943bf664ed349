"""Reverie beside agentsview, mempalace and mem0, on SQLite"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import mean, median

from bench import peers
from bench.datasets import questions, read_lines, real_transcripts
from bench.harness import folder_bytes, report, whole_process
from tests.support.interfaces import REVERIE, environment_of

CHAT = "conv-26"
RUNS = 3
SCRIPT = Path(peers.__file__).with_name("chat.py")
MEM0_SET_UP = "hybrid search, spaCy's stop words in place of fastembed's; no LLM, and so no facts or entities"


def run(bench):
    importing(bench)
    one_chat(bench)


def importing(bench):
    folder = real_transcripts(bench)
    size = folder_bytes(folder)
    runs = {"reverie": [], "agentsview": []}
    for _ in range(RUNS):
        memory = bench.memory("sqlite")
        process = whole_process([*REVERIE, "import", folder], environment_of(memory))
        runs["reverie"].append((process.seconds, process.peak_mb, folder_bytes(memory.home)))
        home = bench.folder()
        shutil.copytree(folder, home / ".claude/projects")
        process = whole_process([peers.programs_of("agentsview") / "agentsview", "sync"], peers.environment_in(home))
        runs["agentsview"].append((process.seconds, process.peak_mb, folder_bytes(home / ".agentsview")))
        shutil.rmtree(home)
    middle = {tool: [median(values) for values in zip(*measured, strict=True)] for tool, measured in runs.items()}
    for tool, (seconds, peak, stored) in middle.items():
        report(
            f"import, {tool}",
            f"{size / 1e6 / seconds:.0f} MB/s, peak {peak:.0f} MB, store {stored / size:.3f} of input",
        )
    ours, theirs = middle.values()
    report(
        "import, Reverie over agentsview", f"{theirs[0] / ours[0]:.2f}x the speed, {ours[2] / theirs[2]:.2f}x the store"
    )


def one_chat(bench):
    asked = [question for question in questions(bench) if question.project == CHAT]
    messages = [row for row in read_lines(bench.data / "recall/locomo/messages.jsonl") if row["project"] == CHAT]
    home = bench.folder()
    peers.give_model(home)
    job = home / "job.json"
    job.write_text(json.dumps({"messages": messages, "questions": [question.text for question in asked]}))
    theirs, mempalace, mem0 = peers.environment_in(home), peers.programs_of("mempalace"), peers.programs_of("mem0")
    tools = {
        "reverie": (
            sys.executable,
            {**os.environ, "REVERIE_HOME": str(home / "reverie")},
            [*REVERIE, "recall", "--all"],
        ),
        "mempalace": (
            mempalace / "python",
            theirs,
            [mempalace / "mempalace", "--palace", home / "mempalace", "search"],
        ),
        "mem0": (mem0 / "python", theirs, [mem0 / "python", SCRIPT, "search", "mem0", home / "mem0"]),
    }
    measured, seconds = {}, {}
    for tool, (python, variables, search) in tools.items():
        command = [python, SCRIPT, "measure", tool, job, home / tool]
        done = subprocess.run(command, env=variables, capture_output=True, text=True, preexec_fn=_one_core)
        assert done.returncode == 0, done.stderr
        measured[tool] = json.loads((home / f"{tool}.json").read_text())
        seconds[tool] = median(whole_process([*search, question.text], variables).seconds for question in asked[:9])
    ours = measured["reverie"]
    report("mem0 runs with", MEM0_SET_UP)
    for tool, results in measured.items():
        rate = results["stored_per_second"]
        lead = _lead(tool, ours["stored_per_second"] / rate)
        report(f"embedded and stored a second, one core, {tool}", f"{rate:.0f}{lead}")
    for tool, results in measured.items():
        for mode, answers in results["modes"].items():
            score = mean(question.score(hits) for question, hits in zip(asked, answers["hits"], strict=True))
            took = median(answers["milliseconds"])
            lead = _lead(tool, took / median(ours["modes"]["default"]["milliseconds"]))
            report(f"warm recall, one core, {tool} {mode}", f"recall {score:.2f}, {took:.1f} ms{lead}")
    for tool, took in seconds.items():
        report(f"one recall as a whole process, {tool}", f"{took:.2f} s{_lead(tool, took / seconds['reverie'])}")


def _lead(tool, ratio):
    return "" if tool == "reverie" else f" (Reverie has {ratio:.1f}x the speed)"


def _one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
