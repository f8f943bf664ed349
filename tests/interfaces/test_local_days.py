"""A date, and a day in a result, mean the caller's local day."""

from datetime import UTC, datetime

import pytest

from reverie import Memory, ReverieError
from reverie.zones import zone_name
from tests.support.transcripts import Claude

LOS_ANGELES = "America/Los_Angeles"
EVENING = datetime(2026, 3, 5, 4, tzinfo=UTC)  # It is 20:00 on the 4th in Los Angeles.


def talk_at(memory, folder, *moments):
    for number, at in enumerate(moments):
        talk = Claude(f"s{number}", start=at).user("The kiln cracked yesterday.").assistant("Noted.")
        talk.write(folder / f"transcripts/s{number}.jsonl")
    memory.import_history([folder / "transcripts"])


def found(memory, **arguments):
    return memory.call("recall", {"query": "kiln", "mode": "fast", **arguments})["hits"]


@pytest.mark.parametrize("day", ["2026-03-04", "4 March 2026"])
def test_a_date_is_the_day_in_the_machines_zone(local_memory, tmp_path, monkeypatch, day):
    talk_at(local_memory, tmp_path, EVENING)
    monkeypatch.setenv("TZ", LOS_ANGELES)
    hit = found(local_memory, since=day, until=day)[0]
    assert (hit["at"], hit["dates"]) == ("2026-03-05T04:00:00Z", {"yesterday": "2026-03-03"})
    assert found(local_memory, as_of=day)
    assert not found(local_memory, since="2026-03-05")
    assert not found(local_memory, until="2026-03-04T19:59")
    assert not found(local_memory, until="2026-03-04T21:00Z")
    assert not found(local_memory, until=day, timezone="UTC")


def test_yesterday_is_the_callers(tmp_path):
    with Memory(tmp_path / "home", clock=lambda: datetime(2026, 3, 5, 20, tzinfo=UTC)) as memory:
        talk_at(memory, tmp_path, EVENING)
        assert found(memory, since="yesterday", until="yesterday", timezone=LOS_ANGELES)
        assert not found(memory, since="yesterday", until="yesterday", timezone="Europe/Paris")


@pytest.mark.parametrize(
    ("zone", "days"),
    [
        (LOS_ANGELES, ["2026-03-04", "2026-03-07", "2026-03-09"]),  # Its clocks go forward on the 8th.
        ("-08:00", ["2026-03-04", "2026-03-07", "2026-03-08"]),
        ("Asia/Kathmandu", ["2026-03-05", "2026-03-08", "2026-03-09"]),
    ],
)
def test_usage_is_filed_under_local_days(memory, tmp_path, zone, days):
    talk_at(memory, tmp_path, EVENING, *(datetime(2026, 3, day, 7, 30, tzinfo=UTC) for day in (8, 9)))
    assert [row["day"] for row in memory.call("usage", {"by": "day", "timezone": zone})["rows"]] == days
    middle = memory.call("daily_usage", {"since": days[1], "until": days[1], "timezone": zone})
    assert [(row["day"], row["responses"]) for row in middle["rows"]] == [(days[1], 1)]


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../../etc/passwd", "", "America", "x" * 5000, "a\0", 3, "+25:00"])
def test_an_unknown_zone_is_refused(local_memory, zone):
    with pytest.raises(ReverieError, match="`timezone` must be"):
        local_memory.call("usage", {"timezone": zone})


def test_the_zone_has_a_name_for_a_server(monkeypatch):
    monkeypatch.setenv("TZ", f":{LOS_ANGELES}")
    assert zone_name() == LOS_ANGELES
