import json
import subprocess
import threading
import time
from datetime import timedelta

import pytest

from tests.support.ageing import CONTENT, bring_in, busy_session, reduce_all, verified
from tests.support.interfaces import REVERIE, environment_of, run_cli
from tests.support.receiver import Receiver, Reply, attributes_of


@pytest.fixture
def local_sender(open_memory, any_receiver):
    memory = open_memory("sqlite", any_receiver.config())
    bring_in(memory, busy_session())
    return memory


def receivers(memory):
    return [file.receiver for file in memory.session_files("s1").files]


def test_lines_and_structure_are_sent_once(open_memory, database, any_receiver):
    memory = open_memory(database, any_receiver.config('instance_id = "desk"\nheaders = {Authorization = "Key k"}'))
    session = busy_session()
    bring_in(memory, session)
    result = memory.push()
    assert (result.ok, result.log_records, result.metric_points) == (True, 2, 8)
    ((attributes, body),) = any_receiver.logs("lines")
    assert list(map(json.loads, body.split("\n"))) == session.lines
    assert attributes["reverie.digest"] == memory.session_files("s1").files[0].digest
    resource = attributes_of(any_receiver.taken["logs"][0].resource_logs[0].resource)
    assert (resource["service.name"], resource["service.instance.id"]) == ("reverie", "desk")
    assert any_receiver.headers["authorization"] == "Key k"
    shapes = {(m.name, m.unit, m.sum.aggregation_temporality, m.sum.is_monotonic) for m in any_receiver.metrics()}
    units = {"agent.token.usage": "tokens", "agent.mcp.calls": "{call}", "agent.mcp.duration": "ms"}
    assert shapes == {(name, unit, 1, True) for name, unit in units.items()}

    memory.push()
    assert any_receiver.attempts == {"logs": 1, "metrics": 1}
    bring_in(memory, session.user("more"))
    memory.push()
    assert [record["reverie.from_sequence"] for record, _ in any_receiver.logs("structure")] == [1, 9]


@pytest.mark.parametrize(
    ("case", "states", "owners"),
    [
        ("no endpoint", ["unconfirmed", "unconfirmed"], [False, False]),
        ("nothing sent", ["unconfirmed", "unconfirmed"], [False, False]),
        ("no answer", ["unconfirmed", "unconfirmed"], [True, False]),
        ("no answer, endpoint gone", ["unconfirmed", "unconfirmed"], [True, False]),
        ("part sent, endpoint gone", ["accepted", "unconfirmed"], [True, False]),
        ("rejected", ["rejected", "unconfirmed"], [True, False]),
    ],
)
def test_a_session_keeps_only_its_metadata_sent_or_not(open_memory, database, receiver, case, states, owners):
    config = receiver.config('instance_id = "desk"')
    memory = open_memory(database, "" if case == "no endpoint" else config)
    session = busy_session()
    bring_in(memory, session)
    if case not in ("no endpoint", "nothing sent"):
        receiver.usual = Reply(503) if "no answer" in case else Reply(rejected=int(case == "rejected"))
        assert memory.push().ok == ("part sent" in case)
    bring_in(memory, session.user("more marmalade"))
    if "gone" in case:
        memory = open_memory(memory, "")
    assert len(reduce_all(memory).reduced) == 1

    def read_back():
        files = memory.call("session_files", {"session": "s1"})["files"]
        assert [file["receiver"] for file in files] == states
        assert [file.get("owner") for file in files] == [
            f"{receiver.endpoint}|reverie|desk" if o else None for o in owners
        ]
        assert [(len(file["skeleton"]), "lines" in file) for file in files] == [(8, False), (1, False)]
        report = verified(memory)
        assert (report.verified, report.problems) == (0, [])
        assert report.removed == {state: states.count(state) for state in ("accepted", "rejected", "unconfirmed")}
        document = memory.session_document("s1")
        assert (document.state, document.usage.input_tokens) == ("complete", 40)
        assert [(step.text, step.state) for step in document.events] == [(None, "removed")] * 9

    read_back()
    receiver.usual, receiver.taken["logs"] = Reply(), []
    assert open_memory(memory, config).push().ok
    ((attributes, body),) = receiver.logs("structure")
    assert attributes["reverie.through_sequence"] == json.loads(body.split("\n")[-1])["sequence"] == 9
    assert not any(word in receiver.every_byte() for word in CONTENT)
    assert receiver.totals("agent.token.usage", "type")["input"] == 40
    read_back()


@pytest.mark.parametrize("reply", [Reply(rejected=99), Reply(400, reason="over quota")])
def test_what_is_refused_is_not_called_sent_and_waits_to_be_sent_again(open_memory, database, any_receiver, reply):
    memory, session = open_memory(database, any_receiver.config()), busy_session()
    bring_in(memory, session)
    any_receiver.usual = reply
    result = memory.push()
    assert (result.ok, result.log_records, result.metric_points) == (False, 0, 0)
    assert (result.rejected_log_records, result.rejected_metric_points) == (2, 8)
    assert ["over quota" in error for error in result.errors] == [True, True]
    assert "push --again" in memory.push().notices[0]
    assert (any_receiver.attempts, receivers(memory)) == ({"logs": 1, "metrics": 1}, ["rejected"])

    any_receiver.usual, any_receiver.taken = Reply(), {"logs": [], "metrics": []}
    bring_in(memory, session.user("more"))
    assert memory.push().log_records == 2
    result = memory.push(again=True)
    assert (result.log_records, result.metric_points, result.refused) == (2, 8, 0)
    assert sorted(record["reverie.through_sequence"] for record, _ in any_receiver.logs("structure")) == [8, 9]
    assert (receivers(memory), memory.push(again=True).log_records) == (["accepted", "accepted"], 0)


def test_the_command_shows_a_refusal_and_its_reason(sender, receiver):
    bring_in(sender, busy_session())
    receiver.usual = Reply(400, reason="invalid temporality and type combination")
    shown = " ".join(run_cli(sender, "push", check=False).stdout.split())
    assert "Sent" not in shown
    assert 'invalid temporality and type combination). Try `temporality = "cumulative"`' in shown


def test_records_are_compressed_and_fit_a_log_stores_limits(open_memory, receiver, clock):
    sender = open_memory("sqlite", receiver.config())
    session = busy_session().user("é🦦 " * 300_000)
    bring_in(sender, session)
    assert sender.push().ok
    parts = receiver.logs("lines")
    assert max(len(body.encode()) for _, body in parts) < 256_000
    assert [record["reverie.part"] for record, _ in parts] == list(range(1, parts[0][0]["reverie.parts"] + 1))
    assert list(map(json.loads, "".join(body for _, body in parts).split("\n"))) == session.lines
    assert len(receiver.taken["logs"]) > 1
    records = receiver.taken["logs"][-1].resource_logs[0].scope_logs[0].log_records
    assert {record.time_unix_nano for record in records} == {clock.now.timestamp() * 10**9}
    assert receiver.headers["content-encoding"] == "gzip"


def test_cumulative_sums_go_on_from_what_was_taken(open_memory, database, receiver):
    memory, session = open_memory(database, receiver.config('temporality = "cumulative"')), busy_session()
    receiver.script["metrics"].append(Reply(500))
    for _ in range(3):
        bring_in(memory, session.assistant("more"))
        memory.push()
    inputs = [point for point in receiver.points("agent.token.usage") if point.attributes["type"] == "input"]
    assert [point.value for point in inputs] == [50, 60, 70]
    assert len({point.start for point in inputs}) == 1
    assert {metric.sum.aggregation_temporality for metric in receiver.metrics()} == {2}


def test_a_retryable_error_is_retried_after_the_delay_asked_for(local_sender, any_receiver):
    times = []
    note = lambda: times.append(time.monotonic())  # noqa: E731
    any_receiver.script["logs"] += [Reply(503), Reply(429, retry_after=1, before=note), Reply(before=note)]
    assert local_sender.push().ok
    assert times[1] - times[0] >= 1
    assert (any_receiver.attempts["logs"], receivers(local_sender)) == (3, ["accepted"])


@pytest.mark.parametrize("status", [401, 404, 413, 500])
def test_other_errors_are_not_retried_and_lose_nothing(local_sender, any_receiver, status):
    any_receiver.script["logs"].append(Reply(status))
    result = local_sender.push()
    assert (result.ok, any_receiver.attempts["logs"], result.metric_points) == (False, 1, 8)
    assert local_sender.push().log_records == 2


def test_a_long_throttle_ends_the_pass_and_holds_for_later_ones(open_memory, database, any_receiver, clock):
    memory = open_memory(database, any_receiver.config())
    bring_in(memory, busy_session())
    any_receiver.script["logs"].append(Reply(429, retry_after=120))
    assert memory.push().retry_at == open_memory(memory).push().retry_at == clock.now + timedelta(seconds=120)
    assert any_receiver.attempts == {"logs": 1}
    clock.advance(seconds=120)
    assert memory.push().metric_points == 8


@pytest.mark.parametrize("reply", [Reply(307), Reply(page=b"<h1>Sign in</h1>")])
def test_a_redirect_or_a_web_page_confirms_nothing(sender, receiver, reply):
    bring_in(sender, busy_session())
    receiver.script["logs"].append(reply)
    assert not sender.push().ok
    assert (receiver.attempts["logs"], receivers(sender)) == (1, ["unconfirmed"])


def test_one_oversized_record_does_not_block_the_rest(open_memory, any_receiver):
    memory = open_memory("sqlite", any_receiver.config("batch_bytes = 2000"))
    bring_in(memory, busy_session(), busy_session("s2"))
    any_receiver.script["logs"].append(Reply(413))
    assert memory.push().rejected_log_records == 1
    assert [record["session.id"] for record, _ in any_receiver.logs("lines")] == ["s2"]


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_an_endpoint_that_has_gone_fails_the_command_and_nothing_else(open_memory, protocol):
    with Receiver(protocol) as gone:
        memory = open_memory("sqlite", gone.config())
    bring_in(memory, busy_session())
    done = run_cli(memory, "push", check=False)
    assert (done.returncode, "waits for the next push" in done.stdout) == (1, True)
    assert len(reduce_all(memory).reduced) == 1


def test_a_silent_receiver_blocks_no_writer_and_a_kill_loses_nothing(sender, receiver):
    bring_in(sender, busy_session())
    arrived, released = threading.Event(), threading.Event()
    receiver.script["logs"].append(Reply(503, before=lambda: (arrived.set(), released.wait(60))))
    with subprocess.Popen([*REVERIE, "push"], env=environment_of(sender)) as process:
        try:
            assert arrived.wait(60)
            assert "Another push" in sender.push().notices[0]
            assert bring_in(sender, busy_session("s2")).sessions == 1
            assert len(reduce_all(sender).reduced) == 2
        finally:
            process.kill()
            released.set()
    while not sender.push().metric_points:  # PostgreSQL frees the lock when it notices the closed connection.
        assert receiver.attempts["metrics"] == 0
    assert receiver.totals("agent.token.usage", "type")["input"] == 80
    assert receiver.totals("agent.mcp.calls", "session.id") == {"s1": 2}
    assert sender.session_files("s1").files[0].owner


def test_personal_never_leaves(sender, receiver):
    bring_in(sender, busy_session(), project="personal")
    assert sender.push().ok and sender.push(project="personal").ok
    assert not receiver.attempts
