from datetime import timedelta

import pytest
from genai_prices import Usage, calc_price

from tests.support.transcripts import START, Claude


def test_a_response_repeated_across_lines_and_files_counts_once(memory, tmp_path):
    talk = Claude().assistant("a", "r1", output_tokens=3)
    memory.import_history([talk.write(tmp_path / "s1.jsonl")])
    talk.assistant("b", "r1", output_tokens=140).assistant("c", "r1", output_tokens=3)
    nested = {"message": {"id": "r2", "model": "claude-haiku-4-5", "usage": {"input_tokens": 1, "output_tokens": 2}}}
    talk.line("progress", data={"type": "agent_progress", "message": nested}).write(tmp_path / "s1.jsonl")
    talk.fork("s2").assistant("local", model="<synthetic>").write(tmp_path / "s2.jsonl")
    memory.import_history([tmp_path])
    usage = memory.usage()
    assert (usage.responses, usage.input_tokens, usage.output_tokens) == (2, 11, 142)


def test_cost_equals_the_sum_of_each_responses_price(memory, tmp_path):
    talk, expected = Claude(), 0
    for read in (1_000, 150_001, 400_000):
        split = {"ephemeral_1h_input_tokens": 300}
        talk.assistant("x", cache_read_input_tokens=read, cache_creation_input_tokens=500, cache_creation=split)
        cached = {"cache_read_tokens": read, "cache_write_tokens": 500, "cache_write_1h_tokens": 300}
        used = Usage(input_tokens=510 + read, output_tokens=5, **cached)
        expected += float(calc_price(used, "claude-sonnet-4-5", genai_request_timestamp=START).total_price)
    memory.import_history([talk.write(tmp_path / "s1.jsonl")])
    assert memory.usage().cost_usd == pytest.approx(expected)


def test_groupings_filters_and_unknown_prices(memory, tmp_path):
    Claude("a").assistant("x").write(tmp_path / "a.jsonl")
    Claude("b", "/work/blog", START + timedelta(1)).assistant("x", model="home-made").write(tmp_path / "b.jsonl")
    memory.import_history([tmp_path])
    expected = {"project": ["shop", "blog"], "session": ["a", "b"], "day": ["2026-03-02", "2026-03-03"]}
    for by, labels in expected.items():
        assert [row[by] for row in memory.call("usage", {"by": by})["rows"]] == labels
    usage = memory.usage()
    assert (usage.cost_usd, usage.unpriced_models, usage.rows[1].cost_usd) == (None, ["home-made"], None)
    assert usage.known_cost_usd == memory.usage(session="a").cost_usd == memory.usage(until="2026-03-02").cost_usd > 0
    assert memory.usage(since="2026-03-03").responses == memory.usage(project="blog").responses == 1


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        ("anthropic/claude-sonnet-4-5", 0.3),
        ("openrouter/anthropic/claude-sonnet-4.5", 0.3),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.33),
        ("bedrock/global.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.3),
        ("models/gemini-2.5-pro", 0.125),
        ("acme/house-model", None),
    ],
)
def test_a_gateways_name_for_a_model_has_its_price(local_memory, tmp_path, model, dollars):
    talk = Claude().assistant("a", model=model, input_tokens=100_000, output_tokens=0)
    local_memory.import_history([talk.write(tmp_path / "s1.jsonl")])
    assert local_memory.usage().cost_usd == pytest.approx(dollars)
