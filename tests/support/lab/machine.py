"""A person's machine in small: a home, a repository, the agents that a test installs, and the scripted model."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from reverie.briefing.files import stamp_of
from tests.support.agents import wait_for_passes, wait_until
from tests.support.interfaces import quick_reverie
from tests.support.lab.model import ScriptedModel
from tests.support.lab.programs import PROGRAMS, installed_path
from tests.support.lab.sandbox import Sandbox

_PASSED_ON = ("PYTHONPATH", "HF_HOME", "LANG", "ORT_DISABLE_TELEMETRY")
_LONGEST_SECONDS = 240


class Lab:
    """Only what `run` starts finds the agents on its PATH, and it starts everything inside the sandbox."""

    def __init__(self, root):
        self.root = Path(root)
        self.home, self.folder, self.bin = self.root / "home", self.root / "shop", self.root / "bin"
        self.reverie_home = self.home / ".local/share/reverie"
        for folder in (self.home, self.folder, self.bin, self.root / "tmp"):
            folder.mkdir(parents=True)
        self.environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ} | {
            "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "TMPDIR": str(self.root / "tmp"),
            "CLAUDE_CODE_TMPDIR": str(self.root / "tmp"),
            "HF_HUB_OFFLINE": "1",
            "REVERIE_HOOK_SECONDS": "9",  # The machine may be busy with other tests.
        }
        self.sandbox = Sandbox()
        self.model = ScriptedModel(self.sandbox.listener)
        self.run(["git", "init", "-q", "-b", "main"])
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        self.run(["git", *author, "commit", "-q", "--allow-empty", "-m", "Start"])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.model.close()
        self.sandbox.close()

    def install(self, *names):
        """Put agents on the PATH, with settings that point them at the scripted model."""
        for name in names:
            program = PROGRAMS[name]
            (self.bin / program.command).symlink_to(installed_path(name))
            self.environment |= {variable: self._filled(value) for variable, value in program.variables.items()}
            for path, text in program.files.items():
                (self.home / path).parent.mkdir(parents=True, exist_ok=True)
                (self.home / path).write_text(self._filled(text))

    def run(self, words, *, stdin="", cwd=None, check=True, seconds=_LONGEST_SECONDS, **variables):
        # Output goes to files, because a service that an agent leaves running would hold a pipe open.
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            done = subprocess.run(
                self.sandbox.command(words, cwd or self.folder),
                env=self.environment | variables,
                input=stdin.encode(),
                stdout=output,
                stderr=errors,
                timeout=seconds,
            )
            output.seek(0)
            errors.seek(0)
            done.stdout, done.stderr = output.read(), errors.read()
        assert not check or done.returncode == 0, f"{words} failed:\n{done.stdout}\n{done.stderr}"
        return done

    def reverie(self, *arguments, **options):
        return self.run([*quick_reverie(), *arguments], **options)

    def reverie_json(self, *arguments, **options):
        return json.loads(self.reverie(*arguments, "--json", **options).stdout)

    def ask(self, name, prompt, *flags, resume=False, **options):
        """Run one headless turn, and wait for Reverie's background pass. Returns the model's requests."""
        program, first = PROGRAMS[name], len(self.model.requests)
        last_turn = str(self.reverie_home / "turns/last")
        before = stamp_of(last_turn)
        self.run([program.command, *(program.resume if resume else program.headless), prompt, *flags], **options)
        has_plugin = (self.home / ".config/opencode/plugins/reverie.js").exists()
        if name == "opencode-2" and has_plugin and "REVERIE_OFF" not in options:
            wait_until(lambda: stamp_of(last_turn) != before)  # Its service may report the turn after the command ends.
        self.wait_for_passes()
        return self.model.requests[first:]

    def wait_for_passes(self):
        if self.reverie_home.exists():
            wait_for_passes(self.reverie_home)

    def _filled(self, text):
        return text.replace("{url}", self.model.url).replace("{folder}", str(self.folder))
