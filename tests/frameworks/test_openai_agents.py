"""The SDK takes over a second to import, so only the worker that runs these tests loads it."""

import asyncio

import pytest

from tests.support.inspection import every_byte, texts

pytestmark = pytest.mark.anyio


def said(text):
    return {"role": "user", "content": text}


def open_session(*arguments, **options):
    from reverie.interfaces.frameworks.openai_agents import ReverieSession

    return ReverieSession(*arguments, **options)


def look_up(order: str) -> str:
    return f"{order} is in the Rotterdam depot"


async def test_a_run_goes_on_after_a_restart_and_is_recalled(memory, open_memory):
    from agents import Agent, RunConfig, Runner, function_tool
    from agents.memory import Session
    from agents.testing import ScriptedModel, assistant_message, function_call

    steps = [[function_call("look_up", {"order": "A7"}, call_id="c1")], [assistant_message("It ships on Thursday.")]]
    model = ScriptedModel([*steps, [assistant_message("You are welcome.")]])
    agent, config = Agent(name="Support", model=model, tools=[function_tool(look_up)]), RunConfig(tracing_disabled=True)
    first = await Runner.run(agent, "Where is my kettle?", session=open_session("t1", memory), run_config=config)
    session = open_session("t1", open_memory(memory))
    assert isinstance(session, Session)
    assert await session.get_items() == first.to_input_list()
    await Runner.run(agent, "Thanks.", session=session, run_config=config)
    assert model.calls[-1].input == [*first.to_input_list(), said("Thanks.")]
    assert texts(memory, "Thursday")[0] == "It ships on Thursday."
    assert texts(memory, "Rotterdam") == []
    assert [listed.id for listed in memory.list_sessions().sessions] == ["t1"]


async def test_limit_pop_and_clear(memory):
    from agents.memory import SessionSettings

    session, other = open_session("t1", memory), open_session("t10", memory)
    assert (await session.get_items(), await session.pop_item()) == ([], None)
    items = [said("a quokka"), said("again"), said("again"), said(""), said("a narwhal")]
    await session.add_items(items)
    await other.add_items([said("apart")])
    for limit, expected in ((None, items), (2, items[-2:]), (99, items), (0, []), (-1, [])):
        assert await session.get_items(limit) == expected
    assert await open_session("t1", memory, session_settings=SessionSettings(limit=1)).get_items() == items[-1:]
    assert await session.pop_item() == items[-1]
    assert await session.get_items() == items[:-1]
    assert texts(memory, "narwhal") == []
    await session.clear_session()
    memory.close()
    assert b"quokka" not in every_byte(memory)
    await session.add_items(items[:1])
    assert (await session.get_items(), await other.get_items()) == (items[:1], [said("apart")])


async def test_pops_at_the_same_time_take_different_items(memory):
    session = open_session("t1", memory)
    await asyncio.gather(*(session.add_items([said(str(number))]) for number in range(6)))
    popped = await asyncio.gather(*(session.pop_item() for _ in range(7)))
    assert sorted(item["content"] for item in popped if item) == list("012345")


async def test_settings_are_normalised_as_the_sdks_own_sessions_do(local_memory):
    from agents.memory import SessionSettings

    session = open_session("t", local_memory, session_settings={"limit": 1})
    await session.add_items([said("One."), said("Two.")])
    assert await session.get_items() == [said("Two.")]
    assert open_session("t", local_memory).session_settings == SessionSettings()
