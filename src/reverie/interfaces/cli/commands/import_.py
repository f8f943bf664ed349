from contextlib import suppress
from typing import Any

from reverie.errors import ReverieError
from reverie.interfaces.cli.generated import command_for, print_result, run_here
from reverie.interfaces.cli.terminal import confirm, say
from reverie.operations.registry import OPERATIONS

_OPERATION = OPERATIONS["import_history"]


def _import(as_json: bool, **given: Any) -> None:
    arguments = {name: value for name, value in given.items() if value not in (None, ())}
    result = run_here(_OPERATION, arguments)
    if result.merge and result.merge.erasures and not (given["erase"] or given["dry_run"]):
        from reverie.interfaces.cli.views.imports import erasure_lines

        for line in erasure_lines(result.merge.erasures):
            say(line, stderr=True)
        if _agrees():
            erased = run_here(_OPERATION, arguments | {"erase": True})
            result.merge.erasures, result.problems = erased.merge.erasures, erased.problems
            result.problem_count = erased.problem_count
    print_result(result, as_json)


def _agrees() -> bool:
    with suppress(ReverieError):  # The rest is merged either way, and the result says that the erasures wait.
        confirm("The other machine has erased this. Erase it here too? This cannot be undone.", "")
        return True
    return False


import_ = command_for(_OPERATION)
import_.callback = _import
