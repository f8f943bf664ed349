import json
import zipfile
from datetime import UTC, datetime

import pytest

from reverie import ReverieError
from tests.support.inspection import texts
from tests.support.interfaces import run_cli
from tests.support.transcripts import write_lines


def test_only_session_and_text_are_needed(memory, clock):
    assert memory.add_messages([{"session": "s", "text": "Otters hold hands."}]).messages == 1
    shown = memory.show_session("s")
    assert (shown.project, shown.events[0].actor, shown.events[0].at) == ("default", "user", clock.now)


def test_an_id_is_added_once_per_session_and_no_id_appends(memory):
    with_id = [{"session": session, "id": "1", "text": "ok"} for session in "ab"]
    assert [memory.add_messages(with_id).messages for _ in range(2)] == [2, 0]
    assert [memory.add_messages([{"session": "a", "text": "ok"}]).messages for _ in range(2)] == [1, 1]
    assert len({event.id for event in memory.show_session("a").events}) == 3


def test_a_file_and_the_api_agree_on_ids(memory, tmp_path):
    message = {"session": "s", "id": 7, "text": "ok"}
    memory.add_messages([message])
    assert memory.import_history([write_lines(tmp_path / "chat.jsonl", [message | {"id": "7"}])]).messages == 0


def test_without_ids_position_identifies_and_nothing_is_lost(memory, tmp_path):
    lines = [{"session": "s", "text": text} for text in ("ok", "ok")]
    assert memory.import_history([write_lines(tmp_path / "a.jsonl", lines)]).messages == 2
    assert memory.import_history([write_lines(tmp_path / "b.jsonl", [*lines, lines[0]])]).messages == 1
    assert (
        memory.import_history([write_lines(tmp_path / "c.jsonl", [{"session": "s", "text": "next day"}])]).messages == 1
    )


@pytest.mark.parametrize(
    "bad", [{"text": "x"}, {"session": "s", "text": 5}, {"session": "s", "text": "x", "at": "soon"}]
)
def test_one_bad_message_adds_nothing(local_memory, bad):
    with pytest.raises(ReverieError) as refusal:
        local_memory.add_messages([{"session": "s", "text": "good"}, bad])
    assert refusal.value.code == "invalid_argument"
    assert local_memory.list_sessions().sessions == []


def test_a_zip_with_a_byte_order_mark_crlf_and_blank_lines(local_memory, tmp_path):
    lines = [json.dumps({"session": "s", "text": text}, ensure_ascii=False) for text in ("café\u2028crème", "two")]
    with zipfile.ZipFile(tmp_path / "chats.zip", "w") as archive:
        archive.writestr("in/chat.jsonl", "\ufeff" + "\r\n\r\n".join(lines))
    imported = local_memory.import_history([tmp_path / "chats.zip"])
    assert (imported.messages, imported.problems) == (2, [])
    assert texts(local_memory, "cafe") == ["café\u2028crème"]


def test_the_machines_time_zone_changes_nothing(open_memory, database, tmp_path):
    spellings = ["2026-03-01T09:00:00Z", "2026-03-01T10:00:00+01:00", "2026-03-01 09:00:00", 1772355600, 1772355600000]
    path = write_lines(tmp_path / "chat.jsonl", [{"session": "s", "text": "hi", "at": at} for at in spellings])
    for zone in ("UTC", "America/Los_Angeles", "Asia/Tokyo"):
        memory = open_memory(database)
        run_cli(memory, "import", path, TZ=zone)
        assert [event.at for event in memory.show_session("s").events] == [datetime(2026, 3, 1, 9, tzinfo=UTC)] * 5
