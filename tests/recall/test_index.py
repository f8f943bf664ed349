import os
import random

import pytest
from sqlalchemy import func, select

from reverie import ReverieError
from reverie.index.models.embedder import ENGLISH_MODEL
from reverie.index.writer import remove_documents
from reverie.interfaces.demo import HISTORY
from reverie.store.schema.index import segments
from reverie.store.schema.record import events
from tests.support.inspection import texts
from tests.support.interfaces import cli_json, run_cli


def test_merged_and_rewritten_segments_agree_with_a_plain_scan(memory):
    chance, said = random.Random(1), []
    for _ in range(90):
        batch = [" ".join(f"w{chance.randrange(60)}" for _ in range(6)) for _ in range(chance.choice([1, 1, 9]))]
        memory.add_messages([{"session": f"s{chance.randrange(9)}", "text": text} for text in batch])
        said += batch
    memory.build_index()
    with memory.context.store.write() as connection:
        assert connection.scalar(select(func.count()).select_from(segments)) < 20
        removed = connection.execute(select(events).where(events.c.text.in_(said[::3]))).all()
        remove_documents(connection, removed[0].project_id, [row.id for row in removed])
    for word in ("w1", "w17", "w59"):
        expected = sorted(text for number, text in enumerate(said) if number % 3 and word in text.split())
        assert sorted(texts(memory, word, limit=500, mode="fast")) == expected != []
    assert memory.recall("w1").notices == []


def test_a_model_swap_is_named_and_re_embedding_resumes(open_memory, memory, other_model, monkeypatch):
    monkeypatch.setattr("reverie.index.embedding_queue._BATCH", 8)
    memory.add_messages([{"session": "s", "text": f"otter {number}"} for number in range(20)])
    memory.build_index()
    swapped = open_memory(memory, f"[embedding]\nmodel = '{other_model}'")
    answer = swapped.recall("otter")
    assert answer.hits and ENGLISH_MODEL in answer.notices[0] and str(other_model) in answer.notices[0]

    def interrupt(_done, _total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        swapped.acting_for(swapped.context.caller, interrupt).build_index()
    assert 0 < swapped.build_index().embedded < 20
    assert swapped.recall("otter").notices == []


def test_a_damaged_model_leaves_words_and_old_vectors_working(open_memory, memory, tmp_path):
    memory.import_history([HISTORY])
    memory.build_index()
    (tmp_path / "model.onnx").write_text("damaged")
    broken = open_memory(memory, f"[embedding]\nmodel = '{tmp_path}'\nfile = 'model.onnx'")
    with pytest.raises(ReverieError) as refusal:
        broken.build_index()
    assert refusal.value.code == "model_unavailable"
    assert broken.recall("Redis").hits
    assert memory.recall("Redis").notices == []


def test_without_the_model_recall_uses_words_and_says_so(local_memory, tmp_path):
    local_memory.import_history([HISTORY])
    local_memory.build_index()
    answer = cli_json(
        local_memory, "recall", "Redis", HF_HOME=str(tmp_path), HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1"
    )
    assert answer["hits"] and "words alone" in answer["notices"][0]


def test_import_and_recall_attempt_no_connection(local_memory, tmp_path):
    local_memory.import_history([HISTORY])
    local_memory.build_index()  # The model's one download.
    attempts = tmp_path / "attempts"
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "def refuse(event, arguments):\n"
        "    if event in ('socket.connect', 'socket.getaddrinfo', 'socket.sendto'):\n"
        f"        open({str(attempts)!r}, 'a').write(event)\n"
        "        raise OSError('no network')\n"
        "sys.addaudithook(refuse)\n"
        f"open({str(attempts)!r}, 'a').close()\n"
    )
    guarded = {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])}
    for command in (["import", HISTORY, "-p", "again"], ["index"], ["usage"]):
        run_cli(local_memory, *command, **guarded)
    answer = cli_json(local_memory, "recall", "Redis", **guarded)
    assert answer["hits"] and answer["notices"] == []
    assert attempts.read_text() == ""
