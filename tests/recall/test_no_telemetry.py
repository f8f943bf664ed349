from tests.support.interfaces import cli_json


def test_embedding_leaves_no_telemetry_in_the_home(local_memory, scratch_home, monkeypatch):
    local_memory.add_messages([{"session": "s", "text": "Otters swim."}])
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    assert cli_json(local_memory, "call", "build_index")["embedded"] == 1
    assert list(scratch_home.rglob("*onnxruntime*")) == []
