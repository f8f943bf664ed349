import subprocess
import threading
from datetime import UTC, datetime

import pytest

from reverie import ReverieError
from reverie.operations.caller import Caller
from reverie.operations.registry import OPERATIONS
from reverie.rem import digester
from tests.rem.talk import DECISION, NO_VECTORS, OTHER_DECISION, axes, digest, divergences, run_files, say, statements
from tests.support.interfaces import REVERIE, environment_of
from tests.support.llm_stub import LlmStub, node, repeat_the_user

ASIDE = "Our warehouse closes early on Fridays, by the way; pickers leave at noon."


@pytest.fixture
def llm():
    with LlmStub() as stub:
        yield stub


@pytest.fixture
def with_llm(open_memory, database, llm):
    return lambda more="", **settings: open_memory(database, NO_VECTORS + more + llm.config(**settings))


def test_an_llm_waits_for_idleness_and_then_reads_what_the_rules_have_read(with_llm, llm):
    memory = with_llm()
    llm.answer = lambda shown: [node(DECISION, 1), node(ASIDE, 2)]
    say(memory, "s", DECISION, ASIDE)
    assert memory.rem_run(ended=["s"]).outcome == "completed"
    assert (llm.requests, list(statements(memory)), axes(memory)) == ([], [DECISION], (1, 0, 1, 0))
    assert digest(memory)["perSessionStates"][0]["proposers"] == ["llm"]
    assert (statements(memory).keys(), axes(memory)) == ({DECISION, ASIDE}, (0, 1, 1, 0))
    assert (digest(memory)["outcome"], len(llm.requests)) == ("skipped", 1)


def test_retries_back_off_and_end_in_a_dead_letter_with_every_error(with_llm, llm, clock):
    memory = with_llm("[storage.retention]\nretire_after = '30d'\n")
    llm.answer = lambda shown: 400 if "warehouse" in str(shown) else []
    say(memory, "bad", ASIDE)
    say(memory, "good", DECISION)
    run = digest(memory)
    assert (run["outcome"], run["failurePhase"]) == ("failed", "triVector")
    assert [state["graphDigestedFlag"] for state in run["perSessionStates"]] == [False, True]
    for wait in (2, 4, 8, 16):
        clock.advance(seconds=wait - 1)
        assert memory.rem_run().outcome == "skipped"
        clock.advance(seconds=1)
        assert memory.rem_run().outcome == "failed"
    clock.advance(days=400)
    memory.maintain()
    assert len(llm.requests) == 6
    [letter] = memory.kg_dead_letter_list().dead_letters
    assert (letter.project, letter.artifact_id, letter.attempts) == ("shop", "bad", 5)
    assert [(error.attempt, error.message.split(".")[0][-3:]) for error in letter.errors] == list(
        enumerate(["400"] * 5, 1)
    )
    assert "warehouse" not in f"{letter} {run_files(memory)}"
    assert divergences(memory) == {"dead_letters": 1, "last_cycle": 1, "retention_held": 1}
    assert [hit.text for hit in memory.recall("warehouse", kinds=["message"]).hits] == [ASIDE]
    assert memory.acting_for(Caller("ci", is_owner=True, project_ids=frozenset())).kg_dead_letter_list().total == 0

    llm.answer = repeat_the_user
    again = memory.call("kg_dead_letter_reprocess", {"dead_letter_ids": letter.id, "process_now": "true"})
    assert (again["requeued"], again["run"]["outcome"]) == ([letter.id], "completed")
    assert ASIDE in statements(memory)
    assert divergences(memory) == {}


def test_the_rules_go_on_beside_a_dead_llm_job_which_only_an_operator_removes(with_llm, llm):
    memory = with_llm("[rem]\nkg_queue_max_attempts = 1\n")
    llm.answer = lambda shown: 400
    say(memory, "s", DECISION)
    digest(memory)
    say(memory, "s", OTHER_DECISION)
    digest(memory)
    assert (statements(memory).keys(), axes(memory)) == ({DECISION, OTHER_DECISION}, (1, 0, 1, 0))
    removal = OPERATIONS["discard_dead_letters"]
    assert (removal.toolset, removal.local_only) == (None, True)
    first = memory.kg_dead_letter_list().dead_letters[0].id
    with pytest.raises(ReverieError, match="no dead letter 'dl_2'"):
        memory.discard_dead_letters([first, "dl_2"])
    memory.discard_dead_letters([first])
    assert (digest(memory)["outcome"], len(llm.requests), axes(memory)) == ("skipped", 1, (0, 1, 1, 0))


def test_a_spent_budget_is_a_wait_and_status_shows_the_spend(with_llm, llm, clock):
    memory = with_llm("[rem]\nkg_queue_max_attempts = 1\n", daily_token_budget=8000)
    llm.tokens = (4000, 100)
    say(memory, "a", DECISION)
    say(memory, "b", OTHER_DECISION)
    run = digest(memory)
    assert (run["outcome"], run["reasonCode"], len(llm.requests)) == ("completed", "budget-clipped", 1)
    assert memory.maintain().ok
    assert len(run_files(memory)) == 1
    assert (memory.status().llm["tokens"], divergences(memory)) == (4100, {"llm_backlog": 1})
    clock.advance(days=1)
    memory.maintain()
    assert (len(llm.requests), axes(memory)) == (2, (0, 2, 2, 0))


@pytest.mark.parametrize(
    ("function", "phase"),
    [
        ("digestible_events", "memorySessionIngest"),
        ("admit", "triVector"),
        ("relate", "topology"),
        ("untested_edits", "gapSession"),
    ],
)
def test_a_fault_in_any_phase_fails_the_run_and_commits_nothing(memory, monkeypatch, function, phase):
    def choke(*_arguments):
        raise ValueError(DECISION)

    say(memory, "s", DECISION)
    with monkeypatch.context() as faulty:
        faulty.setattr(digester, function, choke)
        run = digest(memory)
    assert (run["outcome"], run["failurePhase"]) == ("failed", phase)
    assert run["perSessionStates"][0][phase]["status"] == "failed"
    assert "ValueError in choke" in run["failureReason"]
    assert "PostgreSQL" not in str(run_files(memory))
    assert (statements(memory), axes(memory)) == ({}, (1, 0, 0, 0))
    assert digest(memory)["perSessionStates"][0]["triVector"]["attempts"] == 2
    assert statements(memory).keys() == {DECISION}


def test_a_killed_worker_leaves_a_record_and_its_lease_runs_out(with_llm, llm, clock):
    memory = with_llm()
    say(memory, "s", ASIDE)
    asked, killed = threading.Event(), threading.Event()
    llm.answer = lambda shown: asked.set() or (killed.wait(60) and [])
    llm.handle_error = lambda *_: None  # The answer finds nobody listening.
    with subprocess.Popen([*REVERIE, "call", "rem_run"], env=environment_of(memory)) as worker:
        try:
            assert asked.wait(120)
            assert memory.get_rem_pipeline_state().recent_cycles[0].outcome == "running"
        finally:
            worker.kill()
    killed.set()
    assert memory.get_rem_pipeline_state().recent_cycles[0].outcome == "interrupted"
    llm.answer, clock.now = repeat_the_user, datetime.now(UTC)
    assert memory.rem_run().outcome == "skipped"
    clock.advance(seconds=301)
    [state] = memory.rem_run().per_session_states
    assert (state.graph_digested_flag, state.tri_vector.attempts) == (True, 2)
    assert len(statements(memory)[ASIDE]["citations"]) == 1


def test_a_worker_that_outlives_its_lease_commits_nothing(with_llm, open_memory, llm, clock):
    memory = with_llm()
    say(memory, "s", ASIDE)

    def late(shown):
        llm.answer = lambda shown: []
        clock.advance(seconds=301)
        open_memory(memory).rem_run()
        return repeat_the_user(shown)

    llm.answer = late
    assert digest(memory)["perSessionStates"][0]["deferReason"] == "taken_over"
    assert (statements(memory), axes(memory)) == ({}, (0, 1, 1, 0))
