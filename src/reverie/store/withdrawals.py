"""What a transaction takes back, so that no copy outside the database outlives it."""

from collections.abc import Iterable

from sqlalchemy import Connection

Withdrawn = set[str] | None  # The ids of nodes. None stands for anything at all.

_KEY = "withdrawn"


def withdraw_nodes(connection: Connection, names: Iterable[str]) -> None:
    if (withdrawn := connection.info.setdefault(_KEY, set())) is not None:
        withdrawn.update(names)


def withdraw_anything(connection: Connection) -> None:
    connection.info[_KEY] = None


def take_withdrawn(connection: Connection) -> Withdrawn:
    withdrawn: Withdrawn = connection.info.pop(_KEY, set())
    return withdrawn
