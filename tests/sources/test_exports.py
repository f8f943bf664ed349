import json
import tracemalloc
import zipfile

from reverie.sources.files import InputFile
from reverie.sources.registry import all_sources, source_of
from tests.sources.formats import ANSWER, QUESTION, chatgpt, claude_ai, spoken, write_files
from tests.support.inspection import every_byte, texts


def test_a_later_export_adds_only_what_is_new(memory, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("conversations-000.json", json.dumps([chatgpt()]))
        for name in ("chat.html", "user.json", "file-abc.png", "notes.txt"):
            archive.writestr(name, "x")
    first = memory.import_history([tmp_path / "export.zip"])
    assert ([row.project for row in first.projects], [p.path[-9:] for p in first.problems]) == (
        ["chatgpt"],
        ["notes.txt"],
    )
    later = [chatgpt(["New."], "g2"), chatgpt([QUESTION, ANSWER, "More."]) | {"title": "Renamed"}]
    second = memory.import_history([write_files(tmp_path / "later", {"conversations.json": later})])
    assert (second.sessions, second.messages, memory.show_session("g1").title) == (1, 2, "Renamed")
    assert spoken(memory) == [QUESTION, ANSWER, "More.", "New."]


def test_only_the_shown_branch_is_recalled(local_memory, tmp_path):
    talk = chatgpt([QUESTION, ANSWER, "badger"])
    talk["mapping"]["n3"]["message"]["metadata"] = {"is_visually_hidden_from_conversation": True}
    talk["mapping"]["retry"] = chatgpt(["", "walrus"], "other")["mapping"]["n2"]
    local_memory.import_history([write_files(tmp_path, {"one.json": talk})])
    assert spoken(local_memory) == [QUESTION, ANSWER]
    assert texts(local_memory, "walrus badger") == []
    assert b"walrus" in every_byte(local_memory)


def test_a_paste_is_the_users_and_a_bad_conversation_costs_only_itself(local_memory, tmp_path):
    talk = claude_ai()
    talk["chat_messages"][0]["attachments"] = [{"extracted_content": "A paste."}]
    imported = local_memory.import_history([write_files(tmp_path, {"c.json": [{"chat_messages": [1]}, talk]})])
    assert [problem.reason for problem in imported.problems] == ["conversation 1: it has no `uuid`"]
    assert (imported.projects[0].project, spoken(local_memory)) == ("claude-ai", [f"{QUESTION}\n\nA paste.", ANSWER])


def test_an_export_is_never_held_whole(tmp_path):
    path = tmp_path / "conversations.json"
    path.write_text(json.dumps([chatgpt(['a "b" ]} ' * 10_000], f"g{number}") for number in range(300)]))
    file = InputFile.at(str(path))
    source = source_of(file, all_sources())
    tracemalloc.start()
    try:
        assert sum(isinstance(record, bytes) for record in source.records(file, None)) == 600
        assert tracemalloc.get_traced_memory()[1] < file.size / 4
    finally:
        tracemalloc.stop()
