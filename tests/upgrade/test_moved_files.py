"""A moved file whose lines the first release masked otherwise than this one does."""

import pytest

from reverie import Memory
from tests.privacy.test_keys import lines_of, messages
from tests.support.inspection import every_byte
from tests.support.transcripts import Codex, write_lines

SAID = [
    "The otter's password is Tr0ub4dor-xyz.",  # Only this release masks it,
    "The otter's existingSecret: postgres-15-credentials-v2",  # only the first one did,
    "The otter's DB_PASSWORD=Gr4nite2Heron and glrt-Zq8Xk2Lm9Vb4Nc7Rt1Yp",  # they differ,
    "The otter tried to connect to <private> and failed.",  # and the first one cut this short.
]


@pytest.fixture
def history(tmp_path):
    talk = Codex().user("Where is the otter?")
    for text in SAID:
        talk.assistant(text).line("response_item", type="function_call_output", call_id=text[-9:], output=text)
    talk.write(tmp_path / "in/c1.jsonl")
    reviewer = Codex("c2", source={"subagent": {"other": "guardian"}}, parent_thread_id="c1")
    reviewer.assistant("The otter may.").write(tmp_path / "in/c2.jsonl")
    return tmp_path / "in"


def lines_added(memory, history):
    before = memory.list_imports().imports
    moved = history.rename(history.with_name("moved"))
    assert memory.import_history([moved], dry_run=True).messages == 0
    memory.import_history([moved])
    return memory.list_imports().imports != before


@pytest.mark.parametrize("upkeep", [None, "maintain", "mask_history"])
def test_no_line_doubles_and_a_new_one_lands(in_first_release, history, tmp_path, upkeep):
    in_first_release(tmp_path / "home", ("import_history", {"paths": [history]}))
    with Memory(tmp_path / "home") as memory:
        if upkeep:
            memory.call(upkeep, {})
        assert not lines_added(memory, history)
        later = Codex().user("Is the otter back?").assistant(f"Yes. {SAID[0]}")
        assert memory.import_history([later.write(tmp_path / "later.jsonl")]).messages == 2
        assert memory.verify().ok


@pytest.mark.parametrize("by_first_release", [True, False])
@pytest.mark.parametrize("erasures", [[{"text": "otter"}], [{"session": "c1"}, {"session": "c2"}]])
def test_no_erased_line_returns(in_first_release, history, tmp_path, erasures, by_first_release):
    calls = [("erase", erasure) for erasure in erasures]
    in_first_release(tmp_path / "home", ("import_history", {"paths": [history]}), *(calls if by_first_release else []))
    with Memory(tmp_path / "home") as memory:
        for call in [] if by_first_release else [("maintain", {}), *calls]:
            memory.call(*call)
        assert not lines_added(memory, history) and b"otter" not in every_byte(memory)


@pytest.mark.parametrize("stored", [1, 4], ids=["open", "closed"])
@pytest.mark.parametrize(
    ("source", "session"), [("codex", "c1"), ("claude", "s1"), ("messages", "m1"), ("dated", "m1")]
)
def test_a_private_span_hides_what_it_did_and_no_more(in_first_release, tmp_path, source, session, stored):
    said = ["<private> I have quillmark", "So, quillmark.", "quillmark </private> Go on.", "Good.", "Bye.", "Bye!"]

    def written(name, length):
        lines = lines_of("messages" if source == "dated" else source, said[:length])
        if source == "dated":
            lines = [line | {"at": f"2026-03-02T10:00:0{number}Z"} for number, line in enumerate(lines)]
        return write_lines(tmp_path / name, lines)

    in_first_release(tmp_path / "home", ("import_history", {"paths": [written("a.jsonl", stored)]}))
    with Memory(tmp_path / "home") as memory:
        added = [memory.import_history([written(name, 6)]).messages for name in ("b.jsonl", "c.jsonl")]
        shown = [text for text in messages(memory, session) if text != "[private]"]
        assert (shown, added[1]) == (["[private] Go on.", *said[3:]], 0)
        assert stored == 1 or added[0] == 2
        assert b"quillmark" not in every_byte(memory) and memory.verify().ok
