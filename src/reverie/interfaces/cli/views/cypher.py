"""The answer to a Cypher query."""

import json

from reverie.interfaces.cli.terminal import counted, notify, printable, say, table
from reverie.interfaces.cli.views import view
from reverie.knowledge.cypher import Answer


@view.register
def _answer(answer: Answer) -> None:
    rows = [[v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in row] for row in answer.rows]
    table([printable(name) for name in answer.columns], rows)
    say(counted(len(rows), "row"), "dim")
    if answer.truncated:
        notify(["There are more rows. Raise --max-rows, or page with ORDER BY and SKIP."])
