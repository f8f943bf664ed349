"""A model reads the day's last session, though no later turn starts a pass."""

import pytest

from reverie.interfaces.hooks import error_log, requests
from tests.hooks.test_sessions import connect, turn
from tests.rem.talk import NO_VECTORS
from tests.support.agents import play, wait_for_passes, wait_until
from tests.support.interfaces import run_cli
from tests.support.transcripts import make_repository

ASIDE = "Our warehouse closes early on Fridays; pickers leave at noon."


@pytest.fixture
def end_a_turn(open_memory, model, tmp_path, monkeypatch):
    def ended(idle_minutes):
        monkeypatch.setenv("REVERIE_HOOK_SECONDS", "120")
        memory = open_memory("sqlite", f"{NO_VECTORS}{model.config()}[rem]\nidle_minutes = {idle_minutes}\n")
        connect(memory, "claude-code")
        play("claude-code", "Stop", **turn(make_repository(tmp_path / "shop"), "s1", ASIDE))
        wait_for_passes(memory.home)
        return memory

    return ended


def is_waiting(memory):
    if lock := requests.claim_lock(str(memory.home), "follow-up.lock"):
        lock.close()
    return lock is None


def test_the_session_is_read_once_it_is_idle_and_then_nothing_waits(end_a_turn, model, tmp_path):
    memory = end_a_turn(idle_minutes=0.1)

    wait_until(lambda: model.requests and not (memory.home / "turns/follow-up").exists())
    wait_until(lambda: not is_waiting(memory))
    wait_for_passes(memory.home)

    assert f"user said] {ASIDE}" in play("claude-code", "SessionStart", cwd=tmp_path / "shop")
    assert not (memory.home / "turns/follow-up").exists()
    assert (len(model.requests), error_log.recorded_since(str(memory.home), 0)) == (1, [])


def test_removal_calls_the_follow_up_off(end_a_turn, model):
    memory = end_a_turn(idle_minutes=10)
    assert (memory.home / "turns/follow-up").exists()

    run_cli(memory, "setup", "--remove", "--yes")

    wait_until(lambda: not is_waiting(memory))
    assert (model.requests, (memory.home / "turns/follow-up").exists()) == ([], False)
