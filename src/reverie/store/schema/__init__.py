"""The tables, in a module for each feature.

Integers are little-endian. "Planes" are every value's first byte, then every second byte, and so on.

- A time is microseconds since 1970, in UTC.
- The key of a text, line or path is its 8-byte BLAKE2b, as a signed integer. `line_keys` are such keys in a row.
- An event's id is its session's id times 10⁹, plus its sequence number. A project's or session's id is never reused.
- A node's id is the id of its first project times 2³², plus a number. The index calls a node by its id negated.
- A vector is a signed byte for each dimension. PostgreSQL holds the same numbers in a `halfvec`.
- `chunks.data` is Zstandard of about 2 MiB of masked lines, joined by newlines. `digest` is those lines' SHA-256.
- `skeletons.data` is Zstandard of a JSON line for each column of `events` from `id` to `line`. `id` (the sequence
  number) and `at` are steps from the value before. An `origin` of `"="` is the key of `message_id`.
- `ledger.body` is Zstandard of a commit's changes in JSON. It names a text by its id, and the SHA-256 of its salt and
  itself.
- `ledger.hash` is the SHA-256 of the hash before, the compact JSON `[project_id, sequence, at, action, agent]`, and
  `body`.
- `segments.documents` is Zstandard of the planes of each document's id, time, speaker, stream, length, role and traits.
- `pages.postings` is a 32-bit count of terms and their 64-bit keys in order. Then comes Zstandard of a count byte for
  each posting, and the 32-bit planes of each term's number of postings and of the gaps between documents.
- `code_blocks` has a 64-bit id for each passage, and its vector's sign bits padded to 64-bit words.
- `cursors.position` (partly encrypted) and `export_marks.window_ends` are MessagePack,
  and `metric_outbox.points` is Zstandard of that.
"""

import pkgutil
from functools import cache
from importlib import import_module

from sqlalchemy import MetaData

from reverie.store.schema.columns import metadata


@cache
def all_tables() -> MetaData:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return metadata
