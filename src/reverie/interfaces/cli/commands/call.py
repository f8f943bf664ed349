import sys

import click
import msgspec

from reverie.interfaces.cli.generated import always_json, parse_json
from reverie.interfaces.working_folder import at_terminal
from reverie.operations.facade import Memory


@click.command
@click.argument("operation")
@click.argument("arguments", default="{}", help="A JSON object, or - to read it from stdin.")
@always_json
def call(operation: str, arguments: str) -> None:
    """Run any operation from a script: JSON in, JSON out. The working folder plays no part."""
    given = parse_json("The arguments", sys.stdin.buffer.read() if arguments == "-" else arguments)
    with Memory() as memory:
        result = memory.acting_for(at_terminal(memory.context.caller)).call(operation, given)
        print(msgspec.json.encode(result).decode())
