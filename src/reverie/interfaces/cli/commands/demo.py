import tempfile
from pathlib import Path

import click

from reverie.errors import ReverieError
from reverie.interfaces.cli.generated import json_option, print_result
from reverie.interfaces.cli.terminal import counted, notify, say
from reverie.operations.facade import Memory

HISTORY = Path(__file__).parents[2] / "demo.jsonl"
QUESTIONS = (
    "why did we drop Redis?",
    "what made customers pay twice?",
    "how should a schema change be shipped?",
)


@click.command
@json_option
def demo(as_json: bool) -> None:
    """Import a small invented history into a scratch store, and ask it a few questions."""
    # An empty URL means SQLite, whatever database the environment names.
    with tempfile.TemporaryDirectory(prefix="reverie-demo-") as home, Memory(home, database_url="") as memory:
        imported = memory.import_history([str(HISTORY)])
        notices = []
        try:
            memory.build_index()
        except ReverieError as error:
            notices.append(f"{error} Going on with words alone.")
        answers = {question: memory.recall(question, limit=2) for question in QUESTIONS}
    if as_json:
        print_result({"imported": imported, "answers": answers, "notices": notices}, as_json)
        return
    say(f"Imported {counted(imported.messages, 'invented message')} in {counted(imported.sessions, 'session')}.\n")
    notify(notices)
    for question, answer in answers.items():
        say(f'$ reverie recall "{question}"\n', "bold magenta")
        print_result(answer, as_json)
    say("The scratch store is gone. For your own history: reverie setup")
