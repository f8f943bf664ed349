"""An agent's interactive session, typed into through a pseudo-terminal."""

import os
import re
import select
import subprocess
import time

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_].*?(?:\x07|\x1b\\)|.)", re.DOTALL)
# A program waits for the terminal to say where its cursor is, and what it is.
_ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}
_LONGEST_SECONDS = 60
_KEY_PAUSE_SECONDS = 0.6  # Enter is taken for part of a paste if it comes any sooner.


class Terminal:
    def __init__(self, lab, words, **variables):
        import termios

        self._keyboard, screen = os.openpty()
        termios.tcsetwinsize(screen, (50, 160))
        self._process = subprocess.Popen(
            lab.sandbox.command(["setsid", "--ctty", "--wait", *words], lab.folder),
            env=lab.environment | {"TERM": "xterm-256color"} | variables,
            stdin=screen,
            stdout=screen,
            stderr=screen,
        )
        os.close(screen)
        self._output = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._keyboard)  # The agent is hung up on, and ends with the sandbox at the latest.
        self._process.kill()
        self._process.wait()

    @property
    def shown(self):
        """What was printed since the last key. It has no blanks, which programs often draw by moving the cursor."""
        return "".join(_ESCAPES.sub("", self._output.decode(errors="replace")).split())

    def wait_for(self, text):
        self.wait_until(lambda: "".join(text.split()) in self.shown)

    def wait_until(self, condition):
        until = time.monotonic() + _LONGEST_SECONDS
        while not condition():
            assert time.monotonic() < until, f"It never happened. The terminal shows: {self.shown[-3000:]}"
            self._read()

    def pause(self, seconds):
        until = time.monotonic() + seconds
        self.wait_until(lambda: time.monotonic() > until)

    def press(self, keys):
        self.pause(_KEY_PAUSE_SECONDS)
        self._output = b""
        os.write(self._keyboard, keys.encode())

    def enter(self, line):
        self.press(line)
        self.wait_for(line[-12:])
        self.press("\r")

    def _read(self):
        if select.select([self._keyboard], [], [], 0.05)[0]:
            try:
                printed = os.read(self._keyboard, 1 << 16)
            except OSError:
                raise AssertionError(f"The agent has exited. The terminal shows: {self.shown[-3000:]}") from None
            self._output += printed
            for question, answer in _ANSWERS.items():
                os.write(self._keyboard, answer * printed.count(question))
