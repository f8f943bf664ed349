"""A start hook that runs out of time hands over the last briefing, unless something in it is gone."""

import json
import os

import pytest

from reverie.briefing.files import read_briefing, read_last_briefing
from reverie.interfaces.hooks.context import fresh_briefing
from reverie.interfaces.working_folder import caller_in
from tests.support.interfaces import run_cli

NO_MODEL = "[embedding]\nenabled = false\n"
STUCK = """
import sys, threading
sys.addaudithook(lambda event, on: event == "import" and on[0] == "sqlalchemy" and threading.Event().wait())
"""
WITHDRAWALS = {
    "retracted": lambda here, rule: here.retract(rule),
    "superseded": lambda here, rule: here.remember("Deploy on any day.", type="Constraint", supersedes=rule),
    "node erased": lambda here, rule: here.erase(node=rule),
    "text erased": lambda here, rule: here.erase(text="Fridays"),
    "session erased": lambda here, rule: here.erase(session="s1"),
    "project erased": lambda here, rule: here.erase(project="shop"),
}


@pytest.fixture
def here(open_memory, database, shop):
    memory = open_memory(database, NO_MODEL).acting_for(caller_in(str(shop), is_person=True))
    memory.add_messages([{"session": "s1", "text": "Rename the checkout button."}])
    return memory


def test_a_late_hook_hands_over_the_last_briefing(open_memory, shop, tmp_path):
    def late_start():
        slow = {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]]), "REVERIE_HOOK_SECONDS": "1"}
        return run_cli(here, "hook", "codex", "SessionStart", stdin=json.dumps({"cwd": str(shop)}), **slow).stdout

    here = open_memory("sqlite", NO_MODEL).acting_for(caller_in(str(shop), is_person=True))
    (tmp_path / "sitecustomize.py").write_text(STUCK)
    rule = here.remember("Never deploy on Fridays.", type="Constraint").id
    last = fresh_briefing(here, str(shop))
    here.remember("Refunds take five days.")
    assert json.loads(late_start())["hookSpecificOutput"]["additionalContext"] == last
    here.retract(rule)
    assert late_start() == ""


@pytest.mark.parametrize("withdrawal", WITHDRAWALS)
def test_the_last_briefing_outlives_other_writes_and_nothing_in_it(here, shop, withdrawal):
    rule = here.remember("Never deploy on Fridays.", type="Constraint").id
    last = fresh_briefing(here, str(shop))
    assert "Fridays" in last
    here.retract(here.remember("Refunds take five days.").id)
    here.add_messages([{"session": "s2", "text": "Hello."}])
    here.erase(node=rule, dry_run=True)
    here.maintain()
    assert (read_briefing(here.home, str(shop)), read_last_briefing(here.home, str(shop))) == (None, last)
    WITHDRAWALS[withdrawal](here, rule)
    assert list((here.home / "briefings").iterdir()) == []
