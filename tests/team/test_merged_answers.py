"""One answer from a laptop's private projects and its server's."""

import pytest

from reverie.interfaces.working_folder import caller_in
from tests.rem.talk import NO_VECTORS, say
from tests.support.transcripts import START
from tests.work.coding import Coding


@pytest.fixture
def laptop(serve, open_memory):
    laptop, server = open_memory("sqlite", NO_VECTORS), serve(open_memory("sqlite", NO_VECTORS))
    work_on(laptop, "shop", "shared", 3)
    laptop.join_team(server.url, token=server.token("admin"), projects=["shop"])
    return laptop


def work_on(laptop, project, name, day_of_march):
    session = (
        Coding(name, f"/home/ana/{project}", day=day_of_march - START.day).user("Fix the cart.").create("cart.py", "x")
    )
    laptop.import_history([session.write(laptop.home / f"{name}.jsonl")], project=project)


def write_diary(laptop, *days):
    for day in days:
        work_on(laptop, "diary", f"day{day}", day)


@pytest.mark.parametrize(
    ("limit", "shown"),
    [(1, ["day4"]), (2, ["day4", "shared"]), (3, ["day4", "shared", "day2"]), (4, ["day4", "shared", "day2", "day1"])],
)
def test_a_timeline_keeps_to_its_limit_and_says_when_it_is_cut(laptop, limit, shown):
    write_diary(laptop, 1, 2, 4)
    timeline = laptop.timeline(limit=limit)
    assert [[session.id for session in day.sessions] for day in timeline.days] == [[name] for name in shown]
    assert [f"latest {limit} " in notice for notice in timeline.notices] == ([True] if limit < 4 else [])


def test_a_recall_gives_the_notices_of_the_laptops_half(laptop):
    write_diary(laptop, 1, 2, 4)
    [notice] = laptop.recall("What did we do in March 2026?", limit=2).notices
    assert "2 of 3 sessions" in notice


def test_usage_says_what_the_laptops_half_leaves_out(laptop):
    write_diary(laptop, 1)
    laptop.erase(session="day1", project="diary")
    for report in (laptop.usage(), laptop.daily_usage()):
        assert report.notices == ["The totals leave out 1 session that was retired or erased."]


@pytest.mark.parametrize(("day", "is_idle"), [(1, False), (3, False), (9, True)])
def test_a_day_is_idle_only_if_it_is_in_both_halves(laptop, day, is_idle):
    write_diary(laptop, 1)
    notices = laptop.recall(f"What did we do on March {day}, 2026?").notices
    assert ["No session was active" in notice for notice in notices] == ([True] if is_idle else [])


def test_a_laptop_with_no_history_of_its_own_does_not_say_so_of_the_servers(laptop, tmp_path):
    for session in ("one", "two"):
        say(laptop, session, "I like tea.", project="personal", at="2026-01-01T12:00:00Z")
    anywhere = laptop.acting_for(caller_in(str(tmp_path), is_person=True))
    first = anywhere.list_sessions(limit=2)
    answers = [first, anywhere.list_sessions(cursor=first.next), anywhere.recall("cart"), anywhere.timeline()]
    assert [answer.notices for answer in answers] == [[]] * 4
