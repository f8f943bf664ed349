"""The right answers for the `code` benchmark, from raw transcripts and git. It uses nothing of Reverie's."""

import json
import re
import subprocess
from bisect import bisect
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

CHECKPOINTS = "entire/checkpoints/v1"
_ERROR = re.compile(r"\b(?:\w*Error|error|ERROR|\w+Exception|fatal|FAILED|panicked)\b(?::|\[| at | TS\d)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_SHOWS_FILES = re.compile(r"\b(?:cat|grep|rg|sed|git (?:diff|show|log)|gh pr (?:diff|view))\b")
_SHORTEST_LINE = 20
_QUIET_SECONDS = 2 * 24 * 3600


class Call(NamedTuple):
    session: str
    tool: str
    arguments: dict
    began: float
    ended: float
    output: str
    failed: bool


def git(folder, *arguments):
    done = subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)
    return done.stdout.decode(errors="replace")


def transcripts_of(clone, folder):
    """Each session's largest checkpoint, which is its last."""
    if folder.exists():
        return folder
    largest, branch = {}, f"origin/{CHECKPOINTS}"
    for entry in git(clone, "ls-tree", "-r", "-l", branch).splitlines():
        _, _, blob, size, path = entry.split(maxsplit=4)
        if path.endswith("/full.jsonl") and size.isdigit():  # A partial clone lacks some.
            about = json.loads(git(clone, "show", f"{branch}:{path.removesuffix('full.jsonl')}metadata.json"))
            largest[about["session_id"]] = max(largest.get(about["session_id"], (0, "")), (int(size), blob))
    draft = folder.with_suffix(".partial")
    draft.mkdir(exist_ok=True)
    for session, (_, blob) in largest.items():
        (draft / f"{session}.jsonl").write_text(git(clone, "show", blob), encoding="utf-8")
    return draft.rename(folder)


class Truth:
    def __init__(self, clone, history):
        self._calls = [call for path in sorted(history.glob("*.jsonl")) for call in _calls_in(path)]
        every_branch = [f"--exclude=refs/*/{CHECKPOINTS}", "--all"]
        self._tracked = set(git(clone, "log", *every_branch, "--format=", "--name-only").splitlines())
        end = max(call.ended for call in self._calls) + 24 * 3600
        self.revision = git(clone, "rev-list", "-1", "--first-parent", f"--before={end:.0f}", "HEAD").strip()
        self.editors, self.committers, self.errors = defaultdict(set), defaultdict(set), defaultdict(set)
        self._writers = defaultdict(list)
        for call in self._calls:
            self._note_edit(call)
            self._note_errors(call)
        # A commit is a session's if git dates it within one of that session's calls of `git commit`.
        committing = [it for it in self._calls if re.search(r"git (?:-C \S+ )?commit", it.arguments.get("command", ""))]
        for entry in git(clone, "log", *every_branch, "--no-merges", "--format=%H %at %ct %s").splitlines():
            commit, authored, committed, subject = entry.split(" ", 3)
            for call in committing:
                at_the_time = authored == committed and call.began - 1 <= int(authored) <= call.ended + 1
                if at_the_time and subject[:15] in call.arguments["command"] + call.output:
                    self.committers[commit].add(call.session)

    def written_lines(self, checkout):
        """Each (path, number) of the checkout that sessions wrote before it was committed, with those sessions."""
        found = {}
        for path in sorted(self.editors):
            if (checkout / path).is_file():
                blame = git(checkout, "blame", "--line-porcelain", "--", path)
                lines = re.findall(r"^committer-time (\d+)$.*?^\t([^\n]*)", blame, re.DOTALL | re.MULTILINE)
                for number, (committed, line) in enumerate(lines, start=1):
                    writers = {who for who, at in self._writers[path, line.strip()] if at <= int(committed)}
                    if writers and len(line.strip()) >= _SHORTEST_LINE:
                        found[path, number] = writers
        return found

    def other_lines(self, checkout):
        """Each (path, number) whose commit was authored when no recorded session had been at work for two days."""
        times = sorted(call.ended for call in self._calls)
        found = []
        for path in sorted(self.editors):
            if (checkout / path).is_file():
                blame = git(checkout, "blame", "--line-porcelain", "-w", "--", path)
                for number, authored in enumerate(map(int, re.findall(r"^author-time (\d+)$", blame, re.M)), start=1):
                    if bisect(times, authored - _QUIET_SECONDS) == bisect(times, authored + 600):
                        found.append((path, number))
        return found

    def _note_edit(self, call):
        if call.tool not in ("Edit", "MultiEdit", "Write") or call.failed:
            return
        steps = call.arguments.get("file_path", "").split("/")
        endings = ("/".join(steps[start:]) for start in range(len(steps)))
        path = next((ending for ending in endings if ending in self._tracked), None)
        if path and not re.search(r"/\.claude/(?:plans|projects)/", call.arguments["file_path"]):
            self.editors[path].add(call.session)
            for change in call.arguments.get("edits", [call.arguments]):
                new, old = change.get("new_string", change.get("content", "")), change.get("old_string", "")
                for line in set(map(str.strip, new.splitlines())) - set(map(str.strip, old.splitlines())):
                    self._writers[path, line].append((call.session, call.began))

    def _note_errors(self, call):
        if call.tool == "Bash" and not _SHOWS_FILES.search(call.arguments.get("command", "").split("|")[0]):
            for line in _COLOUR.sub("", call.output).splitlines():
                if 25 <= len(line := " ".join(line.split())) <= 200 and _ERROR.search(line):
                    self.errors[line].add(call.session)


def _calls_in(path):
    """A subagent's calls count too. These transcripts have them only within records of its progress."""
    asked = {}
    for line in path.read_text(encoding="utf-8").split("\n"):
        try:
            record = json.loads(line)
        except ValueError:
            continue
        nested = (record.get("data") or {}).get("message") if record.get("type") == "progress" else None
        content = ((nested if isinstance(nested, dict) else record).get("message") or {}).get("content")
        for block in content if isinstance(content, list) and "sessionId" in record else ():
            at = datetime.fromisoformat(record["timestamp"]).timestamp()
            if block.get("type") == "tool_use":
                asked[block["id"]] = record["sessionId"], block["name"], block["input"], at
            elif block.get("type") == "tool_result" and block["tool_use_id"] in asked:
                output = block.get("content") or ""
                text = output if isinstance(output, str) else "\n".join(part.get("text", "") for part in output)
                yield Call(*asked.pop(block["tool_use_id"]), at, text, bool(block.get("is_error")))
