import tempfile
from pathlib import Path
from typing import Any

import click

from reverie.errors import ReverieError
from reverie.interfaces.cli.generated import json_option, print_result
from reverie.interfaces.cli.terminal import counted, notify, say
from reverie.interfaces.demo import HISTORY, SOURCE_FILE, has_git, make_shop
from reverie.interfaces.working_folder import caller_in
from reverie.operations.facade import Memory

QUESTION = "why did we drop Redis?"


@click.command
@json_option
def demo(as_json: bool) -> None:
    """See what Reverie makes of a small invented history."""
    # An empty URL means SQLite, whatever database the environment names.
    with tempfile.TemporaryDirectory(prefix="reverie-demo-") as scratch, Memory(Path(scratch, "home"), "") as store:
        repository, transcripts = make_shop(Path(scratch).resolve())
        imported = store.import_history([str(transcripts), str(HISTORY)])
        store.rem_run()
        notices = []
        try:
            store.build_index()
        except ReverieError as error:
            notices.append(f"{error} Going on with words alone.")
        memory = store.acting_for(caller_in(str(repository), is_person=True))
        shown: dict[str, Any] = {"briefing": memory.briefing()}
        if has_git():
            shown[f"why {SOURCE_FILE}:1"] = memory.why(str(repository / SOURCE_FILE), line=1)
        for replaced in memory.kg_list_nodes(status="superseded").nodes:
            shown[f"graph chain {replaced.id}"] = memory.kg_get_supersedence_chain(replaced.id)
        answers = {QUESTION: memory.recall(QUESTION, limit=1)}
    if as_json:
        print_result({"imported": imported, "commands": shown, "answers": answers, "notices": notices}, as_json)
        return
    say(f"Imported {counted(imported.messages, 'invented message')} in {counted(imported.sessions, 'session')}.")
    notify(notices)
    shown |= {f'recall "{question}"': answer for question, answer in answers.items()}
    for command, result in shown.items():
        say(f"\n$ reverie {command}\n", "bold magenta")
        print_result(result, as_json)
    say("The scratch store is gone. For your own history: reverie setup")
