"""The hooks that are off by default, through each real agent that has them."""

from tests.agents.people import connect, for_each_agent, hook_errors, turns
from tests.support.lab.steps import following, shell
from tests.support.transcripts import Claude

ERROR = "ModuleNotFoundError: No module named 'otterlib'"
UNASKED = {
    "claude-code": ["--allowedTools", "Bash"],
    "codex": ["-s", "danger-full-access"],
    "gemini-cli": ["--approval-mode", "yolo"],
}


def import_earlier(lab, talk):
    lab.reverie("import", talk.write(lab.root / "earlier.jsonl"))
    lab.reverie("import", Claude("later", lab.folder).user("Rename the button.").write(lab.root / "later.jsonl"))


@for_each_agent(but=["opencode", "opencode-2"])
def test_a_prompt_brings_what_was_said_about_it(lab, name):
    connect(lab, name, config="[hooks]\nrecall_on_prompt = true\n")
    import_earlier(lab, Claude("earlier", lab.folder).user("Hello.").assistant("The otter exporter writes Parquet."))

    (request,) = turns(lab.ask(name, "otter exporter"))

    assert "Quoted from earlier sessions. Weigh" in request.text and "writes Parquet" in request.text


@for_each_agent(but=["opencode", "opencode-2", "copilot-cli"])
def test_a_failed_command_brings_what_mended_it_before(lab, name):
    connect(lab, name, config="[hooks]\nrecall_on_error = true\n")
    talk = Claude("earlier", lab.folder).user("Run it.").tool("Bash", {"command": "python app.py"}, ERROR, failed=True)
    talk.tool("Bash", {"command": "pip install otterlib"}, "Installed.").tool(
        "Bash", {"command": "python app.py"}, "ok"
    )
    import_earlier(lab, talk.assistant("It runs."))
    lab.model.answer = following({"Start the app.": [shell("python3 -c 'import otterlib'")]})

    before, after = turns(lab.ask(name, "Start the app.", *UNASKED[name]))

    assert ["An earlier session met this error" in request.text for request in (before, after)] == [False, True]
    assert hook_errors(lab) == []
