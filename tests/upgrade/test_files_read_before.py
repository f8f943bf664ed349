"""Files that the first release imported."""

import json

from reverie import Memory
from tests.ingest.test_damage import diary
from tests.support.transcripts import Claude, write_lines


def test_nothing_doubles_and_what_was_dropped_comes_in(in_first_release, tmp_path):
    folder, home = tmp_path / "in", tmp_path / "home"
    write_lines(folder / "1.jsonl", diary(2))
    write_lines(folder / "2.jsonl", diary(3))
    first, *others = map(json.dumps, Claude("torn").user("otter").assistant("heron").user("walrus").lines)
    (folder / "torn.jsonl").write_text(f"{first}\n{''.join(others)}\n")
    assert in_first_release(home, ("import_history", {"paths": [folder]}))[0]["messages"] == 2

    with Memory(home) as memory:
        assert [memory.import_history([folder], dry_run=dry).messages for dry in (True, False, False)] == [2, 2, 0]
        assert memory.import_history([folder.rename(tmp_path / "moved")]).messages == 1
        assert memory.import_history([write_lines(tmp_path / "moved/1.jsonl", diary(1, 2))]).messages == 1
        assert sorted(event.at.day for event in memory.show_session("s1").events) == [1, 2, 3]
        assert memory.verify().ok
