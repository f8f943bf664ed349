import json
import re
import uuid

import pytest
from click.testing import CliRunner

from reverie.interfaces.cli import terminal
from reverie.interfaces.cli.app import command_line
from reverie.interfaces.cli.views import show
from reverie.operations.registry import OPERATIONS
from tests.support.interfaces import cli_json, run_cli
from tests.support.markdown import FLATTENED, MARKED_UP
from tests.support.transcripts import Claude, make_repository


def test_a_days_commands(memory, tmp_path):
    shop = make_repository(tmp_path / "my shop é")
    session = Claude("session-1", shop).user("Why Redis?").assistant("For the cart.")
    path = session.tool("Bash", {"command": "redis-cli ping"}).write(tmp_path / "s.jsonl")
    assert "Would import 2 messages" in run_cli(memory, "import", path, "--dry-run").stdout
    assert "Imported 2 messages" in run_cli(memory, "import", path).stdout
    assert "For the cart." in run_cli(memory, "recall", "the", "cart", cwd=shop).stdout
    assert "Why Redis?" in run_cli(memory, "sessions", cwd=shop).stdout
    shown = run_cli(memory, "show", "sessio", cwd=shop).stdout
    assert "#2 assistant" in shown and shown.endswith("#3 Bash: redis-cli ping\n")
    assert "claude-sonnet-4-5" in run_cli(memory, "usage", cwd=shop).stdout
    assert run_cli(memory, "projects", "rename", "my shop é", "shop").stdout.startswith("Renamed to shop.")
    assert cli_json(memory, "projects") == memory.call("list_projects")


def test_find_gives_a_line_for_each_event(local_memory):
    texts = ["Why\nRedis?", "For the cart.", "Then drop redis."]
    local_memory.add_messages([{"project": "shop", "session": "s1", "text": text} for text in texts])
    *found, total = run_cli(local_memory, "find", "s1", "redis").stdout.splitlines()
    assert found == ["#1 message: Why Redis?", "#3 message: Then drop redis."]
    assert total.startswith("Found in 2 events. ")
    assert "2 events, of which these are the first 1." in run_cli(local_memory, "find", "s1", "redis", "-n", "1").stdout
    assert run_cli(local_memory, "find", "s1", "kafka").stdout == "That text is not in this session.\n"


def test_a_merge_says_what_it_moved(local_memory):
    local_memory.add_messages([{"project": name, "session": name, "text": "otter"} for name in ("old", "shop")])
    local_memory.remember("Otters hold hands.", project="old")
    assert run_cli(local_memory, "projects", "merge", "old", "shop").stdout == "Merged into shop, with 1 session.\n"


def test_the_working_folder_chooses_the_project(local_memory, tmp_path):
    shop, empty = make_repository(tmp_path / "shop"), make_repository(tmp_path / "empty")
    local_memory.import_history([Claude(cwd=shop).user("otter").write(tmp_path / "s.jsonl")])
    local_memory.add_messages([{"project": "other", "session": "s", "text": "otter"}])

    def projects(*flags, cwd):
        return {hit["project"] for hit in cli_json(local_memory, "recall", "otter", *flags, cwd=cwd)["hits"]}

    assert projects(cwd=shop) == {"shop"}
    assert projects(cwd=empty) == set()
    assert "--all" in run_cli(local_memory, "recall", "otter", cwd=empty).stdout
    assert projects("--all", cwd=empty) == projects(cwd=tmp_path) == {"shop", "other"}
    local_memory.add_messages([{"project": "personal", "session": "s", "text": "otter"}])
    assert projects(cwd=shop) == {"shop", "personal"}


def test_a_session_of_another_project_is_pointed_to(local_memory, tmp_path):
    local_memory.add_messages([{"project": "other", "session": "s", "text": "otter"}])
    shop = make_repository(tmp_path / "shop")
    assert "`--all`" in run_cli(local_memory, "show", "s", cwd=shop, check=False).stderr
    assert "otter" in run_cli(local_memory, "show", "s", "--all", cwd=shop).stdout


def test_an_excerpt_loses_the_marks_of_markdown_but_json_keeps_them(local_memory):
    local_memory.add_messages([{"session": "s", "text": MARKED_UP}, {"session": "s", "text": "図書館に行く"}])
    assert FLATTENED in " ".join(run_cli(local_memory, "recall", "otter").stdout.split())
    for query, text, matched in (("otter", MARKED_UP, ["otter", "otter"]), ("図書館", "図書館に行く", ["図書館"])):
        hit = cli_json(local_memory, "recall", query)["hits"][0]
        assert (hit["text"], [text[start:end] for start, end in hit["matches"]]) == (text, matched)


def test_a_narrow_terminal_breaks_no_id(local_memory, capsys, monkeypatch):
    session = str(uuid.UUID(int=1))
    local_memory.add_messages([{"session": session, "text": "Why are the integration tests taking so long now?"}])
    monkeypatch.setattr(terminal.console(), "width", 80)
    show(local_memory.list_sessions())
    title, facts = capsys.readouterr().out.splitlines()
    assert title.endswith("so long now?") and session in facts


def test_text_stays_text_under_a_legacy_code_page(local_memory):
    text = "привет 🎉 [bold]x[/nope] \x1b]0;title\x07"
    legacy = {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"}
    sent = json.dumps({"messages": [{"session": "[/s]", "text": text}]}, ensure_ascii=False)
    run_cli(local_memory, "call", "add_messages", "-", stdin=sent, **legacy)
    assert cli_json(local_memory, "recall", "привет", **legacy)["hits"][0]["text"] == text
    for command in (["recall", "привет"], ["sessions"], ["show", "[/s]"]):
        shown = run_cli(local_memory, *command, **legacy).stdout
        assert "привет 🎉 [bold]x[/nope]" in shown and "\x1b" not in shown


@pytest.mark.parametrize(
    ("arguments", "named"),
    [(["nope"], "nope"), (["recall", "{"], "JSON"), (["recall", "{}"], "query"), (["recall", "[]"], "object")],
)
def test_call_fails_with_a_message(local_memory, arguments, named):
    done = run_cli(local_memory, "call", *arguments, check=False)
    assert (done.returncode, done.stdout, named in done.stderr) == (1, "", True)


def test_every_operation_has_a_command():
    for operation in OPERATIONS.values():
        result = CliRunner().invoke(command_line, [*operation.command.split(), "--help"])
        assert result.exit_code == 0 and "--json" in result.output, operation.name


def test_an_argument_in_camel_case_reaches_its_operation(local_memory):
    local_memory.add_messages([{"session": "s1", "text": "Hello."}])
    operation = OPERATIONS["get_rem_pipeline_state"]
    assert "perSession" in cli_json(local_memory, *operation.command.split(), "s1")


def test_the_demo_answers_and_leaves_the_users_store_alone(memory):
    shown = run_cli(memory, "demo").stdout
    for point in ("Where work stopped", "Wait longer for the bank", "licence change", "use uv instead of Poetry"):
        assert point in shown
    assert "Always use Poetry" not in shown.partition("$ reverie why")[0]
    assert memory.list_projects().projects == []


def test_a_newcomers_guesses_work_or_lead_on(local_memory):
    assert "Every day" in run_cli(local_memory, "help").stdout
    assert "--since" in run_cli(local_memory, "recall", "-h").stdout
    assert "reverie recall" in run_cli(local_memory, "search", "cart", check=False).stderr
    stored = cli_json(local_memory, "remember", "We keep carts in SQL.", "--type", "decision", "-p", "shop")
    assert local_memory.kg_get_node(stored["id"]).type == "Decision"
    refusal = run_cli(local_memory, "call", "recall", '{"query": "cart", "kinds": ["Node"]}', check=False).stderr
    assert "Choose from message, node" in refusal


def test_every_view_prints_its_notices(local_memory, tmp_path):
    new = make_repository(tmp_path / "new")
    for command in ("sessions", "usage", "rem conflicts", "graph contradictions", "recall cart"):
        assert run_cli(local_memory, *command.split(), cwd=new).stdout.count("no history yet") == 1


def test_help_shows_a_dozen_commands_and_the_rest_on_request():
    short, whole = (CliRunner().invoke(command_line, [flag]).output for flag in ("--help", "--help-all"))
    listed = [
        set(re.findall(r"^  ([a-z-]+) ", text, re.MULTILINE)) - {"--version", "--help-all"} for text in (short, whole)
    ]
    assert len(listed[0]) == 12
    assert listed[1] == set(command_line.list_commands(None))


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["recall", "cart", "-n", "0"], "`--limit` must be at least 1."),
        (["graph", "similar", "cart", "-n", "0"], "`--limit` must be at least 1."),
        (["remember", "Carts expire.", "--confidence", "2"], "`--confidence` must be at most 1."),
        (["remember", " "], "`text` cannot be blank."),
        (["sessions", "--since", "banana"], "`--since`: 'banana' is not a time"),
        (["erase"], "`--session`, `--node`, `--text`, `--import`"),
        (["call", "recall", '{"query": 1}'], "`query` must be text."),
        (["call", "recall", '{"quer": "cart"}'], "`quer` is unknown. recall takes query, "),
        (["call", "add_messages", '{"messages": [{"text": "Hello."}]}'], "`messages[0].session` is missing."),
        (["call", "recal"], "Try: recall"),
    ],
)
def test_a_wrong_argument_is_named_as_it_was_typed(local_memory, words, reason):
    assert reason in run_cli(local_memory, *words, check=False).stderr


def test_a_correction_takes_a_project_and_a_relative_day(local_memory):
    old = cli_json(local_memory, "remember", "Deploys go out on Fridays.", "-p", "shop", "--at", "yesterday")["id"]
    cli_json(local_memory, "remember", "Deploys go out on Tuesdays.", "--supersedes", old)
    assert "· superseded" in run_cli(local_memory, "recall", old, "-p", "shop", "--mode", "fast").stdout
    assert cli_json(local_memory, "graph", "undo-supersedence", old, "-p", "shop")["status"] == "active"


def test_a_note_cites_a_message_by_the_number_that_show_gives_it(local_memory, capsys):
    said = [{"session": "s", "id": str(uuid.UUID(int=number)), "text": "Prices are cents."} for number in (1, 2)]
    local_memory.add_messages(said)
    note = local_memory.remember("Prices are cents.", session="s", sequence=2)
    show(local_memory.retract(note.id))
    assert "cites s #2, " in capsys.readouterr().out
