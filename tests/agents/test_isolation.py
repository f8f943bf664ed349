import os
import shutil
import sys

import pytest

from tests.support.isolation import isolate
from tests.support.transcripts import Claude


@pytest.mark.skipif(os.name == "nt", reason="there the whole folder leaves PATH")
def test_an_agent_on_the_machine_leaves_the_path_and_its_neighbours_stay(tmp_path, monkeypatch):
    for name in ("claude", "codex", "neighbour"):
        (tmp_path / name).touch(mode=0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    isolate(tmp_path / "home")
    assert (shutil.which("claude"), shutil.which("codex")) == (None, None)
    assert os.path.samefile(shutil.which("neighbour"), tmp_path / "neighbour")


def test_loopback_is_the_labs_only_network(lab):
    listing = lab.run([sys.executable, "-c", "print(open('/proc/net/route').read().count('\\n'))"])
    assert listing.stdout == "1\n"  # The table's heading, and no route.
    assert os.readlink("/proc/self/ns/net") != lab.run(["readlink", "/proc/self/ns/net"]).stdout.strip()


def test_an_agent_that_a_forked_command_starts_is_inside_the_sandbox(lab):
    where = "readlink /proc/self/ns/user /proc/self/ns/net /proc/self/ns/mnt /proc/self/ns/pid"
    (lab.bin / "claude").write_text(f"#!/bin/sh\n{where} > {lab.root / 'seen'}\n")
    (lab.bin / "claude").chmod(0o755)
    lab.reverie_home.mkdir(parents=True)
    settings = '[embedding]\nenabled = false\n[rem]\nidle_minutes = 0\n[llm]\nprovider = "claude-code"\n'
    (lab.reverie_home / "reverie.toml").write_text(settings)
    lab.reverie("import", Claude("s1", lab.folder).user("Pickers leave at noon.").write(lab.root / "s1.jsonl"))

    lab.reverie("maintain", check=False)

    assert (lab.root / "seen").read_text() == lab.run(where.split()).stdout
