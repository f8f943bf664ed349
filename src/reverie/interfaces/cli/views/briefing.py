"""The briefing, as an agent gets it."""

from reverie.interfaces.cli.terminal import say
from reverie.interfaces.cli.views import view
from reverie.operations.memory.briefings import Briefing


@view.register
def _briefing(result: Briefing) -> None:
    nothing = "Nothing fits. Raise --max-tokens." if result.left_out else "Nothing to brief yet."
    for line in (result.text or nothing).split("\n"):
        say(line, "bold" if line.startswith("## ") else "")
