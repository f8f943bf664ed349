import pytest

from tests.sources.formats import spoken, write_files

ROOT = "00000000-0000-4000-8000-000000000000"
MESSAGES = [("a", ROOT, "Hello."), ("b", "a", "Hi."), ("c", "b", "Use tabs."), ("d", "c", "Tabs it is.")]
EDIT = [("e", "b", "Use spaces."), ("f", "e", "Spaces it is.")]


def export(folder, messages):
    listed = [
        {"uuid": name, "parent_message_uuid": parent, "text": text, "created_at": f"2026-03-02T10:0{number}:00Z"}
        for number, (name, parent, text) in enumerate(messages)
    ]
    beside = {"memories.json": [{"conversations_memory": "x"}], "projects/p.json": {"uuid": "p"}}
    return write_files(folder, {"conversations.json": [{"uuid": "a1", "chat_messages": listed}], **beside})


@pytest.mark.parametrize("exported_before_the_edit", [False, True])
def test_only_the_branch_that_is_shown_counts(memory, tmp_path, exported_before_the_edit):
    if exported_before_the_edit:
        memory.import_history([export(tmp_path, MESSAGES)])
    assert memory.import_history([export(tmp_path, MESSAGES + EDIT)]).problems == []
    if exported_before_the_edit:
        memory.maintain()
    assert spoken(memory) == ["Hello.", "Hi.", "Use spaces.", "Spaces it is."]
