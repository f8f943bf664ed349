"""Filling an empty store from an archive or a backup, and counting what came in."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from reverie.ingest.writing.writer import Added
from reverie.store import Store
from reverie.store.backup.bulk import Contents, Rows
from reverie.store.backup.copies import Progress, restore_tables, saved_tables
from reverie.store.schema.record import projects, sessions


class RestoreCounts:
    """Counts rows as they pass, so that a dry run can say as much as a real one."""

    def __init__(self) -> None:
        self.rows = 0
        self._names: dict[int, str] = {}
        self._added: defaultdict[int, Added] = defaultdict(Added)

    @property
    def projects(self) -> dict[str, Added]:
        return {name: self._added[project_id] for project_id, name in self._names.items()}

    def watching(self, contents: Contents) -> Contents:
        return contents._replace(batches=self._counted(contents))

    def _counted(self, contents: Contents) -> Iterator[Rows]:
        for rows in contents.batches:
            self.rows += len(rows)
            if contents.table is projects or contents.table is sessions:
                for row in rows:
                    named = defaultdict(int, zip(contents.columns, row, strict=True))
                    if contents.table is projects:
                        self._names[named["id"]] = str(named["name"])
                        self._added[named["id"]].records += 1
                    elif named["listed"]:
                        self._added[named["project_id"]].sessions += 1
                        self._added[named["project_id"]].messages += named["messages"]
            yield rows


def restore_store(
    store: Store, path: Path, progress: Progress, *, dry_run: bool, max_bytes: int | None = None
) -> RestoreCounts:
    counts = RestoreCounts()
    with saved_tables(store, path, max_bytes, progress) as tables:
        restore_tables(store, map(counts.watching, tables), dry_run=dry_run)
    return counts
