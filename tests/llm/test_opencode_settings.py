"""Which settings OpenCode is started with. A script stands in for it, and notes the file that it was given."""

import os

import pytest

from tests.rem.talk import NO_VECTORS
from tests.support.direnv import through_direnv

SCRIPT = """#!/bin/sh
case $1 in
  --version) echo 1.0.0 ;;
  debug) echo {} ;;
  *) printf %s "$OPENCODE_CONFIG" > "$0.given" ;;
esac
"""


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
@pytest.mark.parametrize(
    ("own", "exported"),
    [(True, None), (False, "OPENCODE_CONFIG_DIR"), (True, "OPENCODE_CONFIG_DIR"), (True, "OPENCODE_CONFIG")],
)
def test_the_persons_settings_are_kept_and_a_projects_are_not(open_memory, tmp_path, monkeypatch, own, exported):
    for folder in ("own", "shop", "bin"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "opencode.json").write_text("{}")
    (tmp_path / "bin/opencode").write_text(SCRIPT)
    (tmp_path / "bin/opencode").chmod(0o755)
    variables = {"PATH": str(tmp_path / "bin")}
    if own:
        variables["OPENCODE_CONFIG_DIR"] = str(tmp_path / "own")
    if exported:
        variables |= through_direnv(tmp_path / "shop", variables, {exported: str(tmp_path / "shop")})
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    memory = open_memory("sqlite", NO_VECTORS + '\n[llm]\nprovider = "opencode"\n')
    memory.add_messages([{"project": "blog", "session": "s1", "text": "The pickers leave at noon on Fridays."}])
    memory.context.clock.advance(days=1)
    memory.rem_run()
    assert (tmp_path / "bin/opencode.given").read_text() == (str(tmp_path / "own/opencode.json") if own else "")
