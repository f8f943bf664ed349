"""Which files an import has to read, and from where."""

from collections.abc import Mapping
from contextlib import suppress

from sqlalchemy import delete, select, update

from reverie.hashing import key_of
from reverie.ingest.router import Router
from reverie.sources.files import READ_ERRORS, InputFile
from reverie.sources.records import has_damaged_line
from reverie.store import Store, among
from reverie.store.schema.record import cursors


def changed_files(
    store: Store, router: Router, found: Mapping[int, InputFile], *, dry_run: bool
) -> dict[int, bytes | None]:
    """The keys of the files to read, each with its saved position if it has one."""
    with store.read() as connection:
        in_scope = among(cursors.c.scope, [router.scope, router.first_release_scope])
        known = select(cursors.c.file, cursors.c.stamp, cursors.c.scope).where(in_scope, among(cursors.c.file, found))
        rows = connection.execute(known).all()
    # The first release dropped a damaged line whole, so a file that has one is read once more from its top.
    unchecked = [row.file for row in rows if row.scope != router.scope]
    damaged = {key for key in unchecked if _is_damaged(found[key])}
    if unchecked and not dry_run:
        with store.write() as connection:
            connection.execute(delete(cursors).where(among(cursors.c.file, damaged)))
            connection.execute(
                update(cursors).where(in_scope, among(cursors.c.file, unchecked)).values(scope=router.scope)
            )
    stamps = {row.file: row.stamp for row in rows if row.file not in damaged}
    changed = [key for key, file in found.items() if stamps.get(key) != key_of(file.stamp)]
    with store.read() as connection:
        resumed = among(cursors.c.file, [key for key in changed if key in stamps])
        saved = connection.execute(select(cursors.c.file, cursors.c.position).where(in_scope, resumed))
        return dict.fromkeys(changed) | dict(saved.all())


def _is_damaged(file: InputFile) -> bool:
    with suppress(*READ_ERRORS):
        return not file.members and file.head.lstrip().startswith((b"{", b"\0")) and has_damaged_line(file)
    return False
