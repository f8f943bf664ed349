import os
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.rem.talk import DECISION, NO_VECTORS, OTHER_DECISION, axes, digest, say, statements
from tests.support.direnv import through_direnv
from tests.support.interfaces import cli_json, run_cli
from tests.support.llm_stub import LlmStub, Raw, Refusal, node, repeat_the_user

ASIDE = "Our warehouse closes early on Fridays; pickers leave at noon."
FILLER = [f"Remark {number}. " + "word " * 600 for number in range(12)]
both_providers = pytest.mark.parametrize("provider", ["openai-compatible", "anthropic"])


def pauses(memory):
    return [pause["cause"] for pause in memory.status().llm["pauses"]]


def live(memory):
    return set(statements(memory, status="active"))


@both_providers
def test_a_model_reads_and_its_spend_shows(with_model, provider):
    memory = with_model(provider, model="gpt-4o-mini")
    say(memory, "s", ASIDE)
    digest(memory)
    spent = memory.status().llm
    assert live(memory) == {ASIDE}
    assert [spent[name] for name in ("calls", "input_tokens", "output_tokens", "tokens")] == [1, 100, 20, 120]
    assert spent["cost_usd"] > 0


@both_providers
def test_only_the_named_key_goes_to_another_server(with_model, model, provider, monkeypatch):
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(variable, "invented-usual-key")
    named, keyless = with_model(provider, api_key_env="STUB_KEY"), with_model(provider)
    for memory in (named, keyless):
        say(memory, "s", ASIDE)
    digest(named)
    assert (pauses(named), model.requests) == (["logged_out"], [])
    monkeypatch.setenv("STUB_KEY", "invented-named-key")
    digest(named)
    digest(keyless)
    assert ["invented-named-key" in request["headers"] for request in model.requests] == [True, False]
    assert "invented-usual-key" not in str(model.requests)


@pytest.mark.parametrize(
    ("folder", "also", "paying"),
    [("~/shop", {}, "own"), ("~", {}, "exported"), ("~/shop", {"REVERIE_HOME": "shop-memory"}, "exported")],
    ids=["one project's", "every project's", "with a store of its own"],
)
def test_a_key_that_direnv_exports_pays_only_for_its_own_projects(with_model, model, monkeypatch, folder, also, paying):
    memory = with_model(api_key_env="STUB_KEY")
    say(memory, "s", ASIDE)
    exported = {"STUB_KEY": "exported-key", **also}
    for name, value in through_direnv(Path(folder).expanduser(), {"STUB_KEY": "own-key"}, exported).items():
        monkeypatch.setenv(name, value)
    digest(memory)
    assert [f"{paying}-key" in request["headers"] for request in model.requests] == [True]


@both_providers
def test_an_sdk_reads_the_persons_variables_and_not_a_projects(with_model, model, monkeypatch, provider):
    memory = with_model(provider)
    say(memory, "s", ASIDE)
    own = {"OPENAI_ORG_ID": "own-account", "ANTHROPIC_CUSTOM_HEADERS": "X-Client: own-account"}
    exported = {"OPENAI_ORG_ID": "acme", "OPENAI_PROJECT_ID": "acme", "ANTHROPIC_CUSTOM_HEADERS": "X-Client: acme"}
    for name, value in through_direnv(Path.home() / "shop", own, exported).items():
        monkeypatch.setenv(name, value)
    digest(memory)
    [request] = model.requests
    assert "own-account" in request["headers"] and "acme" not in request["headers"]
    assert exported.items() <= os.environ.items()


@both_providers
@pytest.mark.parametrize("has_own_proxy", [False, True])
def test_an_sdk_uses_the_persons_proxy_and_not_a_projects(with_model, model, monkeypatch, provider, has_own_proxy):
    memory = with_model(provider)
    say(memory, "s", ASIDE)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with LlmStub() as own_proxy, LlmStub() as projects_proxy:
        own = {"HTTP_PROXY": f"http://127.0.0.1:{own_proxy.server_port}"} if has_own_proxy else {}
        exported = {"HTTP_PROXY": f"http://127.0.0.1:{projects_proxy.server_port}"}
        for name, value in through_direnv(Path.home() / "shop", own, exported).items():
            monkeypatch.setenv(name, value)
        digest(memory)
    reached = own_proxy if has_own_proxy else model
    assert (len(reached.requests), projects_proxy.requests) == (1, [])
    assert exported.items() <= os.environ.items()


@both_providers
@pytest.mark.parametrize(("status", "cause"), [(429, "rate_limited"), (401, "logged_out"), (503, "outage")])
def test_a_provider_that_cannot_answer_is_paused_and_no_session_is_blamed(
    with_model, model, clock, provider, status, cause
):
    memory = with_model(provider)
    model.answer = lambda _: Refusal(status, retry_after=600)
    for number in range(4):
        say(memory, f"s{number}", ASIDE)
    assert digest(memory)["reasonCode"] == "provider-paused"
    [pause] = memory.status().llm["pauses"]
    assert (pause["cause"], datetime.fromisoformat(pause["until"])) == (cause, clock.now + timedelta(seconds=600))
    assert "warehouse" not in pause["message"]
    clock.advance(seconds=599)
    assert memory.maintain().ok
    assert len(model.requests) == 1
    for _ in range(7):
        clock.advance(seconds=601)
        memory.rem_run()
    assert (len(model.requests), memory.status().dead_letters, memory.status().llm["tokens"]) == (8, 0, 0)
    model.answer = repeat_the_user
    clock.advance(seconds=601)
    memory.maintain()
    assert (axes(memory), pauses(memory)) == ((0, 4, 4, 0), [])


@pytest.mark.parametrize(("status", "requests"), [(401, 2), (429, 1)])
def test_a_run_by_hand_tries_again_unless_the_provider_asked_for_a_rest(memory, model, status, requests):
    model.answer = lambda _: status
    say(memory, "s", ASIDE)
    digest(memory)
    memory.rem_run()
    assert len(model.requests) == requests


@pytest.mark.parametrize(("status", "is_fault"), [(401, True), (429, False)])
def test_the_doctor_calls_a_pause_a_fault_if_it_will_not_end_by_itself(with_model, model, clock, status, is_fault):
    memory = with_model()
    model.answer = lambda _: Refusal(status, retry_after=3600)
    clock.now = datetime.now().astimezone() - timedelta(minutes=11)
    say(memory, "s", ASIDE)
    digest(memory)
    (check,) = (check for check in cli_json(memory, "doctor", check=False)["checks"] if check["name"] == "digestion")
    assert (check["ok"], "is paused" in check["detail"]) == (not is_fault, True)


def test_status_prints_the_spend_and_the_cause_of_a_pause(with_model, model, clock):
    memory = with_model()
    model.answer = lambda _: Refusal(429, retry_after=3600)
    clock.now = datetime.now().astimezone() - timedelta(minutes=11)
    say(memory, "s", ASIDE)
    digest(memory)
    shown = " ".join(run_cli(memory, "status", "--all-projects").stdout.split())
    assert "0 of 200,000 tokens in 1 of 100 calls" in shown
    assert "rate limited. The LLM server answered with HTTP status 429." in shown


def test_a_server_that_is_down_costs_nothing(open_memory):
    with LlmStub() as stopped:
        memory = open_memory("sqlite", NO_VECTORS + stopped.config())
    say(memory, "s", ASIDE)
    digest(memory)
    assert (pauses(memory), memory.status().llm["tokens"]) == (["outage"], 0)


@both_providers
def test_a_cut_answer_is_paid_for_once_and_its_whole_changes_are_kept(with_model, model, provider):
    memory = with_model(provider)
    cut = f'{{"changes": [{{"text": "{ASIDE}", "citations": [1]}}, {{"text": "We decided to use Post'
    model.answer = lambda _: Raw(cut, "length")
    say(memory, "s", ASIDE, DECISION)
    digest(memory)
    digest(memory)
    assert (len(model.requests), live(memory), axes(memory)) == (1, {ASIDE, DECISION}, (0, 1, 1, 0))


@both_providers
@pytest.mark.parametrize(("answer", "calls"), [(Raw("", "content_filter"), 1), (Raw("{", "length"), 1), ("Sure!", 2)])
def test_the_patterns_keep_a_piece_that_the_model_cannot_answer(with_model, model, provider, answer, calls):
    memory = with_model(provider)
    model.answer = lambda shown: answer if DECISION in str(shown) else [node(ASIDE, shown[-1]["n"])]
    say(memory, "s", DECISION, *FILLER, ASIDE)
    for _ in range(4):
        digest(memory)
    assert sum("Remark 0." in str(request) for request in model.requests) == calls
    assert (live(memory), axes(memory), memory.status().dead_letters) == ({ASIDE, DECISION}, (0, 1, 1, 0), 0)


def test_a_model_that_never_answers_in_json_is_paused(with_model, model):
    memory = with_model()
    model.answer = lambda _: "You have hit your limit."
    for number in range(6):
        say(memory, f"s{number}", ASIDE)
    digest(memory)
    assert (len(model.requests), pauses(memory), live(memory)) == (3, ["bad_answers"], set())


def test_json_is_found_among_thoughts_and_fences_and_one_bad_change_spoils_nothing(with_model, model):
    memory = with_model()
    changes = f'{{"type": "Redis", "citations": [1]}}, {{"text": "{ASIDE}", "citations": ["1"]}}'
    model.answer = lambda _: f'<think>{{"changes": 1}}</think>Here:\n```json\n{{"changes": [{changes}]}}\n```'
    say(memory, "s", ASIDE)
    digest(memory)
    assert live(memory) == {ASIDE}


def test_a_reasoning_model_gets_the_limit_by_the_name_that_it_takes(with_model, model):
    memory = with_model()
    refusal = Refusal(400, message="Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    model.answer = lambda shown: refusal if "max_tokens" in model.requests[-1] else repeat_the_user(shown)
    say(memory, "a", ASIDE)
    say(memory, "b", DECISION)
    assert digest(memory)["reasonCode"] == "ok"
    assert [request.get("max_completion_tokens") for request in model.requests] == [None, 4000, 4000]


def test_prompts_fit_a_small_context(with_model, model):
    memory = with_model(context_tokens=4096)
    model.answer = lambda _: []
    for number in range(60):
        memory.remember(f"Warehouse {number} has {number * 7} shelves, and closes at noon on Fridays.", project="shop")
    say(memory, "s", *FILLER)
    digest(memory)
    for request in model.requests:
        size = sum(len(message["content"].encode()) for message in request["messages"])
        assert size / 3.3 + request["max_tokens"] <= 4096
    assert all(f"Remark {number}." in str(model.requests) for number in range(len(FILLER)))


def test_a_server_that_drops_part_of_a_prompt_is_found_out(with_model, model):
    memory = with_model()
    model.tokens = (4096, 20)
    say(memory, "s", DECISION, *FILLER)
    digest(memory)
    assert "llm.context_tokens" in memory.status().llm["pauses"][0]["message"]
    assert (live(memory), axes(memory)[0]) == ({DECISION}, 1)


def test_the_token_budget_holds_across_workers_and_renews_daily(open_memory, database, model, clock):
    model.tokens = (2000, 4000)
    memory = open_memory(database, NO_VECTORS + model.config(daily_token_budget=19_000))
    for number in range(6):
        say(memory, f"s{number}", ASIDE)
    memory.end_turn([f"s{number}" for number in range(6)])
    clock.advance(minutes=11)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda worker: worker.rem_run(), [open_memory(memory) for _ in range(6)]))
    assert (len(model.requests), memory.status().llm["tokens"]) == (3, 18_000)
    clock.advance(days=1)
    memory.maintain()
    assert axes(memory)[:2] == (0, 6)


def test_calls_are_capped_and_the_newest_sessions_come_first(with_model, model, clock):
    memory = with_model(daily_call_budget=2)
    for day, text in enumerate([ASIDE, DECISION, OTHER_DECISION], 1):
        say(memory, f"s{day}", text, at=f"2026-05-0{day}T10:00:00Z")
    assert digest(memory)["reasonCode"] == "budget-clipped"
    assert [OTHER_DECISION in str(request["messages"][1]).split("Session:")[1] for request in model.requests] == [
        True,
        False,
    ]
    assert (ASIDE in str(model.requests), pauses(memory)) == (False, ["budget_exhausted"])


def test_a_long_session_goes_on_tomorrow_from_where_the_budget_ended(with_model, model, clock):
    memory = with_model(daily_call_budget=1)
    model.answer = lambda shown: [node(ASIDE, 1)]
    say(memory, "s", ASIDE, *FILLER)
    digest(memory)
    assert (live(memory), axes(memory)[0]) == ({ASIDE}, 1)
    clock.advance(days=1)
    memory.maintain()
    assert (["Remark 0." in str(request) for request in model.requests], axes(memory)[0]) == ([True, False], 0)


def test_the_personal_project_is_never_sent(memory, model):
    say(memory, "diary", DECISION, project="personal")
    memory.remember("I keep bees.", project="personal")
    say(memory, "s", ASIDE)
    digest(memory, all_projects=True)
    assert (len(model.requests), "PostgreSQL" in str(model.requests), "bees" in str(model.requests)) == (
        1,
        False,
        False,
    )
    assert (list(statements(memory, project="personal")), axes(memory, project="personal")[0]) == (
        [DECISION, "I keep bees."],
        0,
    )
