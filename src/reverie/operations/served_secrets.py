"""Keeping out of results the secrets that an older release stored, until `mask` takes them out for good."""

from typing import Any

import msgspec

from reverie.errors import ReverieError
from reverie.operations.registry import Operation
from reverie.privacy.json_strings import holds_json
from reverie.privacy.redactions import Secrets
from reverie.sessions.hidden.masked_values import secrets_to_withhold
from reverie.store import Store

_NAMES = frozenset({"id", "session", "project", "next", "cursor", "path"})  # Callers send these back.


def serves_history(operation: Operation) -> bool:
    """An admin's operations return new tokens and previews, and a health check must answer without a store."""
    return operation.role != "admin" and operation.permission != "health.read"


def without_old_secrets(store: Store, result: Any) -> Any:
    try:
        secrets = _secrets_in(store, result)
    except ReverieError as error:
        if error.code != "store_unavailable":
            raise
        secrets = _secrets_in(store, result)  # A connection that drops now must not fail a write that is done.
    return _masked(result, secrets) if secrets else result


def _secrets_in(store: Store, result: Any) -> Secrets | None:
    with store.read() as connection:
        return secrets_to_withhold(connection, msgspec.json.encode(result))


def _masked(value: Any, secrets: Secrets) -> Any:
    match value:
        case str() if holds_json(encoded := value.encode(errors="replace")):
            return secrets.record(encoded).decode()
        case str():
            return secrets.text(value)
        case list():
            return [_masked(member, secrets) for member in value]
        case dict():
            return {key: _masked(member, secrets) for key, member in value.items()}
        case msgspec.Struct():
            fields = msgspec.structs.asdict(value)
            names = {name for name in _NAMES if isinstance(fields.get(name), str)}
            changes = {name: _masked(member, secrets) for name, member in fields.items() if name not in names}
            return msgspec.structs.replace(value, **changes)
    return value
