"""Erasing on a laptop and on its server in one call."""

from functools import partial
from typing import Any

from reverie.errors import ReverieError
from reverie.lifecycle.erasure.job import Erased
from reverie.operations.routes.route import MISSING, Arguments, Call, Stores
from reverie.privacy.secrets import mask_text

_SERVER_FIRST = "The server goes first, so nothing has changed. A project that is not shared needs no token: name it."
_STILL_SHARED = "It is still shared, so its later history will be sent. `reverie leave --project` ends that."


def erase_on_both(stores: Stores, local_arguments: Arguments, remote_arguments: Arguments) -> Any:
    """Erase on the server and then on the laptop, unless no server was ever sent what is to go."""
    with_copies, preview = partial(stores.local, with_copies=True), local_arguments | {"dry_run": True}
    if text := local_arguments.get("text"):
        if mask_text(text) != text:
            return with_copies(local_arguments)
    elif local_arguments["project"] is None:
        found = _unless_missing(with_copies, preview)
        if found and not any(project.name in found.projects for project in stores.shared):
            return with_copies(local_arguments)
    stores.send_history()  # Otherwise another process could send it between the two erasures.
    try:
        result = _unless_missing(stores.remote, remote_arguments)
    except ReverieError as error:
        if error.code == "permission_denied":
            raise ReverieError(error.code, f"{error} {_SERVER_FIRST}", **error.details) from None
        raise
    if result is None:
        return with_copies(local_arguments)
    if private := _unless_missing(stores.local, preview):  # The copies are left out, since the server counted those.
        _add_private(result, private)
    if not local_arguments["dry_run"]:
        _unless_missing(with_copies, local_arguments)
    if result.kind == "project":
        result.notices.append(_STILL_SHARED)
    return result


def _add_private(result: Erased, private: Erased) -> None:
    result.add(private)
    result.projects = list(dict.fromkeys(result.projects + private.projects))
    result.pushed |= private.pushed
    result.pushed_to = list(dict.fromkeys(result.pushed_to + private.pushed_to))
    result.touched += private.touched
    result.matches += private.matches
    result.left = list(dict.fromkeys(result.left + private.left))
    result.notices = list(dict.fromkeys(result.notices + private.notices))


def _unless_missing(call: Call, arguments: Arguments) -> Erased | None:
    try:
        erased: Erased = call(arguments)
    except ReverieError as error:
        if error.code not in MISSING:
            raise
        return None
    return erased
