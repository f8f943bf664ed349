from collections import defaultdict
from datetime import timedelta
from itertools import pairwise

import pytest
from sqlalchemy import select, update

from reverie.export.otlp import metrics
from reverie.store.schema.record import skeletons
from tests.support.ageing import bring_in, busy_session, reduce_all, retire_all
from tests.support.interfaces import run_cli
from tests.support.receiver import Reply
from tests.support.transcripts import START, Claude


def notice(count, session="s1"):
    return (
        f"metrics: {session}: {count} execution observations lack retained details; their MCP metrics cannot be derived"
    )


def tokens(receiver):
    return receiver.totals("agent.token.usage", "type")


def spent(memory):
    used = memory.usage()
    amounts = (used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens)
    return dict(zip(("input", "output", "cacheRead", "cacheCreation"), amounts, strict=True))


def result(session, call, content="done", **fields):
    return session.user([{"type": "tool_result", "tool_use_id": call, "content": content, **fields}])


def test_points_cover_all_history_by_the_minute(sender, receiver):
    start = START.replace(year=2019)
    session = busy_session(start=start)
    session.tool("mcp__docs__search", {}, "[Request interrupted by user for tool use]", failed=True)
    subagent = Claude(start=start + timedelta(minutes=5), isSidechain=True, agentId="a1").user("go")
    bring_in(sender, session, subagent.tool("mcp__my_db__run_query", {}))
    sender.push()
    assert tokens(receiver) == spent(sender) == {"input": 60, "output": 30, "cacheRead": 700, "cacheCreation": 0}
    assert receiver.totals("agent.mcp.calls", "outcome") == {"returned": 2, "failed": 1, "interrupted": 1}
    assert receiver.totals("agent.mcp.duration", "mcp_tool.name") == {"search": 2000, "fetch": 1000, "run_query": 1000}
    last = receiver.points("agent.mcp.calls")[-1]
    assert (last.attributes["mcp_server.name"], last.attributes["query_source"]) == ("my_db", "subagent")
    assert (last.start, last.end - last.start) == (int(start.timestamp() + 300) * 10**9, 60 * 10**9)


def test_totals_survive_growth_moves_forks_and_merges_and_windows_never_overlap(sender, receiver):
    session = busy_session().assistant("part", response="streamed", output_tokens=7)
    earlier = Claude("s0", start=START - timedelta(hours=1)).assistant("whole", response="streamed", output_tokens=90)
    elsewhere = Claude("other", "/work/site").assistant("hello")
    for change in (
        lambda: bring_in(sender, session, elsewhere),
        lambda: bring_in(sender, session.assistant("more", response="streamed", output_tokens=50).assistant("next")),
        lambda: bring_in(sender, earlier),
        lambda: bring_in(sender, session.fork("s2")),
        lambda: bring_in(sender, session.assistant("unsent")) and sender.merge_projects("shop", "site"),
    ):
        change()
        assert sender.push().ok
        assert tokens(receiver) == spent(sender)
    assert receiver.totals("agent.mcp.calls", "session.id") == {"s1": 2}
    series = defaultdict(list)
    for point in receiver.points("agent.token.usage"):
        series[str(point.attributes)] += [point.start, point.end]
    assert max(map(len, series.values())) > 2
    assert all(before <= after for times in series.values() for before, after in pairwise(times))


def test_unsent_points_outlive_retirement_and_a_later_fork_adds_nothing(sender, receiver):
    session = busy_session()
    bring_in(sender, session)
    expected, receiver.usual = spent(sender), Reply(503)
    sender.push()
    retire_all(sender)
    bring_in(sender, session.fork("s2"))
    receiver.usual = Reply()
    assert sender.push().ok
    assert (tokens(receiver), receiver.totals("agent.mcp.calls", "session.id")) == (expected, {"s1": 2})


def test_late_metrics_say_what_they_cannot_derive(memory, sender, receiver):
    bring_in(memory, busy_session())
    expected = spent(memory)
    assert memory.push().endpoint is None
    reduce_all(memory)
    assert sender.push().notices == [notice(3)]
    assert (tokens(receiver), receiver.points("agent.mcp.calls")) == (expected, [])
    assert sender.push().notices == []
    assert notice(3) in run_cli(sender, "push").stdout.splitlines()


def test_the_count_is_of_distinct_observations_mcp_or_not(memory, sender):
    session = Claude().user("go").tool("Bash", {"command": "ls"}).tool("mcp__docs__search", {})
    result(session, "call-3", "a second observation of one call")
    session.lines.append(session.lines[-1])
    bring_in(memory, session, session)
    reduce_all(memory)
    assert sender.push().notices == [notice(3)]


def test_text_and_results_without_an_id_are_no_observations(memory, sender):
    bring_in(memory, result(Claude().user('{"type": "tool_result", "tool_use_id": "x"}'), ""))
    memory.add_messages([{"session": "executions", "role": "tool", "text": "done"}])
    reduce_all(memory)
    assert sender.push().notices == []


@pytest.mark.parametrize("reply", [Reply(), Reply(503)])
def test_what_was_counted_before_the_removal_is_not_reported(open_memory, sender, receiver, reply):
    session = busy_session()
    bring_in(sender, session)
    receiver.usual = reply
    sender.push()
    bring_in(sender, session.tool("mcp__docs__search", {}))
    reduce_all(sender)
    receiver.usual = Reply()
    assert open_memory(sender).push().notices == [notice(1)]
    assert receiver.totals("agent.mcp.calls", "session.id") == {"s1": 2}


def test_a_pass_that_was_not_saved_leaves_it_all_to_the_next(sender, receiver, monkeypatch):
    bring_in(sender, busy_session())
    reduce_all(sender)

    def interrupt(*_arguments, **_marks):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(metrics, "save_marks", interrupt)
        sender.push()
    assert sender.push().notices == [notice(3)]
    assert tokens(receiver) == spent(sender)


def test_an_unreadable_skeleton_is_tried_again_and_one_without_tools_is_never_opened(open_memory, database, receiver):
    memory = open_memory(database, receiver.config("logs = false"))
    bring_in(memory, busy_session(), Claude("talk").user("hello").assistant("hi"), busy_session("sound"))
    reduce_all(memory)
    with memory.context.store.write() as connection:
        intact = connection.scalar(select(skeletons.c.data).where(skeletons.c.session_id == 1))
        connection.execute(update(skeletons).where(skeletons.c.session_id < 3).values(data=b"noise"))
    first = memory.push()
    assert ([error.split(": ")[1] for error in first.errors], first.notices) == (["s1"], [notice(3, "sound")])
    with memory.context.store.write() as connection:
        connection.execute(update(skeletons).where(skeletons.c.session_id == 1).values(data=intact))
    second = memory.push()
    assert (second.ok, second.notices, tokens(receiver)) == (True, [notice(3)], spent(memory))
