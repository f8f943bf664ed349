"""One finding of the doctor, and the mend for each kind of error."""

from collections.abc import Callable

from msgspec import Struct

from reverie.errors import ReverieError

_MENDS = {
    "store_busy": "Let the process that holds the store finish, or end it.",
    "store_damaged": "Move the file aside, restore a backup or start afresh, and run `reverie import`.",
    "store_missing": "Restore a backup, or run `reverie setup` to import the agents' history.",
    "invalid_config": "Correct that setting.",
    "invalid_argument": "Run `reverie setup` to write the hooks again.",
    "invalid_input": "Send the agent's JSON on stdin. If the agent itself ran the hook, update Reverie.",
    "model_unavailable": "Connect to the network and run `reverie index`, or set `[embedding] enabled = false`.",
    "server_failed": "Correct that, or remove the `reverie` server from the agent's settings and run `reverie setup`.",
    "deadline": "See the store's check. On a slow machine, set REVERIE_HOOK_SECONDS to as much as 9.",
    "unexpected": "Check that the home is writable. If it is, report this as a fault in Reverie.",
}


class Check(Struct):
    name: str
    ok: bool
    detail: str
    fix: str | None = None


def checked(name: str, examine: Callable[[], str]) -> Check:
    try:
        return Check(name, True, examine())
    except ReverieError as error:
        return failed(name, error.code, error.message)


def failed(name: str, code: str, detail: str) -> Check:
    return Check(name, False, detail, _MENDS.get(code, "Do as the message says, and run `reverie doctor` again."))
