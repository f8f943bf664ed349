"""Typing a page's commands into a shell, and comparing what comes back with what the page shows."""

import os
import re
import shlex
import subprocess

from tests.support.interfaces import quick_reverie

_ID = r"\b[a-z]+_[0-9a-f]{12,}\b"
_VARYING = re.compile(rf"({_ID}|\d+)")
_SERVES = re.compile(r"reverie (serve|worker|ui)\b")
_FRUITLESS = re.compile(r"^(Nothing found\.|0 rows|There is no project.*)$", re.M)


class Shell:
    """`real` maps what the page says to what is meant here. An id in a page's output joins it once it is printed."""

    def __init__(self, real):
        self.real = real
        self.settings = []  # The `export` and `cd` lines that are in force.

    def run(self, command):
        line = self._meant(command.line)
        for host in re.findall(r"\w+://(?:[^@/\s]*@)?([^:/\s]+)", line):
            assert host == "127.0.0.1", f"{host} needs a stand-in: {command.line}"
        output = self._started(line) if _SERVES.match(line) else self._finished(line)
        assert not _FRUITLESS.search(output), f"{command.line} finds nothing in the fixtures"
        for shown in command.shown:
            self._find(shown, output)
        if line.startswith(("export ", "cd ")):
            self.settings.append(line)

    def _meant(self, text):
        for said, meant in self.real.items():
            text = text.replace(said, meant)
        return text

    def _open(self, line, program):
        script = [f'reverie() {{ {shlex.join(program)} "$@"; }}', *self.settings, line]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        environment = os.environ | {"BROWSER": "true"}
        return subprocess.Popen(["bash", "-ec", "\n".join(script)], env=environment, encoding="utf-8", **pipes)

    def _finished(self, line):
        with self._open(line, quick_reverie()) as process:
            output, _ = process.communicate("y\n")
        assert process.returncode == 0, f"{line}\n{output}"
        return output

    def _started(self, line):
        """What runs until it is stopped is stopped once it says that it is up. It takes a free port."""
        words = [word for word in shlex.split(line, comments=True) if word != "&"]
        words += ["--port", "0"] * (words[1] != "worker")
        with self._open(shlex.join(words), ["exec", *quick_reverie()]) as process:
            output = process.stdout.readline()
            process.terminate()
            rest, _ = process.communicate()
        assert re.search("listening|working|Reverie is at", output), f"{line}\n{output}{rest}"
        return output

    def _find(self, shown, output):
        """Ids, numbers and the widths of columns may differ from the page's, and an ellipsis stands for any text."""
        shown = self._meant(shown)
        parts = _VARYING.split(shown)
        parts[::2] = [_as_pattern(part) for part in parts[::2]]
        parts[1::2] = [r"\d+" if part.isdecimal() else f"({_ID})" for part in parts[1::2]]
        found = re.search("".join(parts), output)
        assert found, f"The page shows\n{shown}\nbut the command printed\n{output}"
        self.real.update(zip(re.findall(_ID, shown), found.groups(), strict=True))


def _as_pattern(text):
    return ".*".join(" +".join(map(re.escape, re.split(" +", piece))) for piece in re.split(" ?… ?", text))
