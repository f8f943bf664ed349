from pathlib import Path

import click

from reverie.home import default_home
from reverie.interfaces.cli.generated import json_option, print_result
from reverie.interfaces.cli.terminal import say
from reverie.interfaces.cli.views import view
from reverie.interfaces.doctor.diagnosis import Diagnosis, diagnose


@click.command
@json_option
def doctor(as_json: bool) -> None:
    """Check the store, the model, each agent's wiring and recent hook errors, and say how to mend them."""
    print_result(diagnose(Path(default_home())), as_json)


@view.register
def _diagnosis(result: Diagnosis) -> None:
    for check in result.checks:
        say(f"{'ok' if check.ok else 'FAULT':<6}{check.name:<13}{check.detail}", "" if check.ok else "red")
        if check.fix:
            say(f"{'':<19}To mend: {check.fix}", "yellow")
