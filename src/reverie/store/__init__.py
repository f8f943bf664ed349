"""The database: schema, migrations and transactions. Only this package knows a dialect."""

from reverie.store.dialects import among, insert_rows, narrow, put_rows, take_lock, upsert
from reverie.store.store import Store

__all__ = ["Store", "among", "insert_rows", "narrow", "put_rows", "take_lock", "upsert"]
