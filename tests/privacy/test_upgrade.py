"""History that an older release stored with fewer patterns."""

import pytest
from sqlalchemy import delete, func, select, update

from reverie import Memory
from reverie.interfaces.doctor.diagnosis import diagnose
from reverie.privacy.secrets import Masker
from reverie.sessions.derivations import BEGUN, SECRETS
from reverie.store.schema.record import chunks, derivations, sessions
from tests.support.inspection import every_byte
from tests.support.llm_stub import LlmStub
from tests.support.receiver import Receiver
from tests.support.transcripts import Codex

TOKEN, PASSWORD = "glrt-Zq8Xk2Lm9Vb4Nc7Rt1Yp", "Tr0ub4dor-xyz"
TALK = [f"Register with {TOKEN}", f"Remember that the staging password is {PASSWORD}.", f"Herons know {PASSWORD} too."]
NAMED = ["<private> blockchain notes", "Kelp stays."]


@pytest.fixture
def store_old_history(tmp_path, monkeypatch):
    def store(memory, texts=(*TALK, *NAMED)):
        talk = Codex()
        for text in texts:
            talk.user(text)
        with monkeypatch.context() as older:
            older.setattr(Masker, "text", lambda _masker, text, _lead=b"": text)
            older.setattr("reverie.ingest.parsed_records.has_tag", lambda _record: False)
            memory.import_history([talk.write(tmp_path / "old/c1.jsonl")])
            memory.remember(TALK[1], project="shop")
        with memory.context.store.write() as connection:
            connection.execute(delete(derivations).where(derivations.c.name.in_([SECRETS, "events"])))

    return store


def served(memory):
    asked = [("briefing", {"project": "shop"}), ("recall", {"query": "staging"}), ("kg_list_nodes", {})]
    return repr([memory.call(*call) for call in [*asked, ("show_session", {"session": "c1"})]])


def test_unmistakable_secrets_are_masked_and_the_rest_withheld_until_mask(memory, tmp_path, store_old_history):
    store_old_history(memory)
    assert PASSWORD not in served(memory) and TOKEN not in served(memory)

    done = memory.maintain()
    assert done.ok and (done.secrets.sessions, done.secrets.masked) == (2, 2)
    stored = every_byte(memory)
    assert TOKEN.encode() not in stored and PASSWORD.encode() in stored
    assert PASSWORD not in served(memory) + repr(memory.recall("herons", limit=1))
    preview = memory.mask_history(dry_run=True)
    assert memory.status().unmasked == preview.lines + 1 == 5 and PASSWORD not in repr(preview)
    assert preview.matches[0].before.endswith("password is ") and preview.matches[0].text == "[masked password]"
    assert memory.maintain().secrets.sessions == 0

    memory.mask_history()
    assert PASSWORD.encode() not in every_byte(memory) and memory.status().unmasked == 0
    assert [event.text for event in memory.show_session("c1").events][-2:] == NAMED
    assert memory.mask_history().projects == [] and memory.verify().ok


@pytest.mark.parametrize("masked", [False, True])
def test_reading_the_file_again_doubles_no_line_with_a_secret(local_memory, tmp_path, store_old_history, masked):
    store_old_history(local_memory, TALK)
    local_memory.mask_history() if masked else local_memory.maintain()
    before = [event.text for event in local_memory.show_session("c1").events]
    local_memory.import_history([(tmp_path / "old").rename(tmp_path / "moved")])
    assert [event.text for event in local_memory.show_session("c1").events] == before


def test_the_doctor_counts_what_mask_would_change(local_memory, store_old_history):
    store_old_history(local_memory)
    local_memory.maintain()
    (check,) = (check for check in diagnose(local_memory.home).checks if check.name == "privacy")
    assert not check.ok and check.detail.startswith("5 stored lines or notes") and "reverie mask" in check.fix


def test_no_model_is_shown_an_old_secret(local_memory, store_old_history):
    store_old_history(local_memory)
    asked = []
    with LlmStub(lambda messages: asked.append(messages) or 500) as model:
        (local_memory.home / "reverie.toml").write_text(model.config(), encoding="utf-8")
        with Memory(local_memory.home) as memory:
            memory.rem_run()
    assert "Herons know" in repr(asked) and PASSWORD not in repr(asked) and TOKEN not in repr(asked)


def test_no_receiver_is_sent_an_old_secret(local_memory, store_old_history):
    store_old_history(local_memory)
    with Receiver() as receiver:
        (local_memory.home / "reverie.toml").write_text(receiver.config(), encoding="utf-8")
        with Memory(local_memory.home) as memory:
            memory.push()
    sent = repr(receiver.every_byte())
    assert "Herons know" in sent and PASSWORD not in sent and TOKEN not in sent


@pytest.mark.parametrize("searched", [False, True])
def test_a_damaged_chunk_does_not_hide_the_secrets_of_the_sound_ones(local_memory, store_old_history, searched):
    store_old_history(local_memory, ["Kelp stays."])
    store_old_history(local_memory, ["Kelp stays.", TALK[0], "The admin password is Qu0kka!77x.", "Egrets Qu0kka!77x"])
    with local_memory.context.store.write() as connection:
        first = connection.scalar(select(func.min(chunks.c.number)))
        connection.execute(update(chunks).filter_by(number=first).values(data=b"damaged"))
    if searched:
        local_memory.maintain()
    with Memory(local_memory.home) as memory:
        found = repr(memory.recall("egrets", limit=1))
        assert not searched or memory.status().unmasked == 5
    assert "Egrets" in found and "Qu0kka" not in found


@pytest.fixture
def damaged(local_memory, store_old_history):
    """Only the damaged chunk says that the password is one, and the sound chunk repeats it."""
    first = [TALK[0], "The admin password is Qu0kka!77x."]
    store_old_history(local_memory, first)
    store_old_history(local_memory, [*first, f"Again {TOKEN}", "Egrets Qu0kka!77x"])
    with local_memory.context.store.write() as connection:
        connection.execute(delete(derivations).filter_by(name=BEGUN))  # The first release began it.
        its_id = connection.scalar(select(sessions.c.id).filter_by(external_id="c1"))
        connection.execute(update(chunks).filter_by(session_id=its_id, number=1).values(data=b"scrambled bytes"))
    return local_memory


def test_all_that_can_be_read_of_a_damaged_session_is_masked(damaged):
    [told] = damaged.maintain().secrets.notices
    assert TOKEN.encode() not in every_byte(damaged)
    assert damaged.mask_history().notices == [told] and "`reverie erase --session c1 -p shop`" in told
    stored = every_byte(damaged)
    assert b"qu0kka" not in stored.lower() and b"scrambled bytes" in stored and damaged.status().unmasked == 0
    assert [problem.message for problem in damaged.verify().problems] == ["Chunk 1 does not match its digest."]


def test_a_damaged_session_can_be_erased(damaged, tmp_path):
    assert damaged.erase(session="c1", project="shop").messages == 4
    assert damaged.import_history([(tmp_path / "old").rename(tmp_path / "moved")]).messages == 0
    stored = every_byte(damaged)
    assert b"scrambled bytes" not in stored and b"Register with" not in stored and damaged.verify().ok


def test_no_other_project_takes_the_erased_lines_of_a_damaged_session(local_memory, tmp_path):
    talk = Codex("c1").user("otter").assistant("heron")
    local_memory.import_history([talk.write(tmp_path / "first.jsonl")])
    with local_memory.context.store.write() as connection:
        connection.execute(update(chunks).values(data=b"scrambled bytes"))
    local_memory.erase(session="c1")
    assert local_memory.import_history([talk.write(tmp_path / "again.jsonl")], project="other").messages == 0


def test_a_repeat_is_withheld_however_much_newer_history_is_unsearched(local_memory, tmp_path):
    newer = Codex("newer-talk")
    for number in range(34):
        newer.line("padding", text=f"{number} " + "kelp " * 210_000)
    local_memory.remember(TALK[2], project="shop")
    with pytest.MonkeyPatch.context() as older:
        older.setattr("reverie.operations.dispatcher.serves_history", lambda _operation: False)
        older.setattr(Masker, "text", lambda _masker, text, _lead=b"": text)
        local_memory.import_history([Codex("older-talk").user(TALK[1]).write(tmp_path / "old/c0.jsonl")])
        local_memory.import_history([newer.user("Kelp stays.").write(tmp_path / "old/c2.jsonl")])
    with local_memory.context.store.write() as connection:
        connection.execute(delete(derivations).where(derivations.c.name == SECRETS))
    with Memory(local_memory.home) as upgraded:
        nodes = repr(upgraded.call("kg_list_nodes", {}))
    assert "Herons know" in nodes and PASSWORD not in nodes
