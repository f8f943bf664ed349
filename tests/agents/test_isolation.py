import os
import shutil
import sys

import pytest

from tests.support.isolation import isolate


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
