"""The shipped weights hold a floor on real conversations, so that a bad refit cannot land."""

import json
from statistics import mean


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_coding_sessions(local_memory, shared_data):
    folder = shared_data / "recall/work/chkit"
    local_memory.import_history([folder / "labelled"], project="work")
    local_memory.build_index()
    for mode, floor in (("default", 0.8), ("fast", 0.73)):
        found = [
            any(hit.id in asked["evidence"] for hit in local_memory.recall(asked["question"], mode=mode, limit=5).hits)
            for asked in read_lines(folder / "questions.jsonl")
        ]
        assert mean(found) >= floor, mode


def test_a_chat(local_memory, shared_data):
    folder = shared_data / "recall/locomo"
    local_memory.add_messages([row for row in read_lines(folder / "messages.jsonl") if row["project"] == "conv-26"])
    local_memory.build_index()
    shares = [
        len({hit.id for hit in local_memory.recall(asked["question"]).hits} & set(asked["evidence"]))
        / len(asked["evidence"])
        for asked in read_lines(folder / "questions.jsonl")
        if asked["project"] == "conv-26"
    ]
    assert mean(shares) >= 0.82
