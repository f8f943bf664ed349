"""An archive that the first release wrote merges into a store in use."""

from tests.support.inspection import texts
from tests.support.transcripts import Claude


def test_its_history_notes_and_erasures_come(in_first_release, memory, tmp_path):
    paths = [Claude(name).user(name).write(tmp_path / f"{name}.jsonl") for name in ("otter", "heron")]
    memory.import_history(paths[1:])
    in_first_release(
        tmp_path / "home",
        ("import_history", {"paths": paths}),
        ("remember", {"text": "Prices are cents.", "project": "shop"}),
        ("erase", {"session": "heron"}),
        ("export", {"path": tmp_path / "old.reverie"}),
    )
    assert memory.import_history([tmp_path / "old.reverie"], erase=True).messages == 1
    assert sorted(texts(memory, "otter heron cents", mode="fast")) == ["Prices are cents.", "otter"]
