"""What becomes of the projects' tables. A text that is erased from their names is handled by the eraser."""

from sqlalchemy import Connection, Table, select, update

from reverie.privacy.redactions import Redaction
from reverie.store import among
from reverie.store.policy import Sessions, TablePolicy, delete_project_rows, drop_source_rows, move_rows, plain_text
from reverie.store.schema.projects import excluded_folders, project_clues
from reverie.store.schema.record import project_keys, projects


def _forget_clues(table: Table, chosen: Sessions) -> None:
    """Clues may quote text that has gone. They are gathered again when the project next grows."""
    chosen.connection.execute(update(table).filter_by(project_id=chosen.project_id).values(clues={}))


def _redact_exclusions(connection: Connection, redaction: Redaction) -> int:
    rows = connection.execute(select(excluded_folders))
    named = [folder for folder, *places in rows if redaction.data(places) != places]
    emptied = update(excluded_folders).where(among(excluded_folders.c.folder, named)).values(root=None, remote=None)
    return connection.execute(emptied).rowcount


TABLES = [
    TablePolicy(projects),
    TablePolicy(project_keys, merge=move_rows),
    TablePolicy(
        project_clues,
        text={"clues": plain_text},
        reduce=_forget_clues,
        retire=_forget_clues,
        rewrite=_forget_clues,
        erase_project=delete_project_rows,
        merge=drop_source_rows,
        counted_as=None,
    ),
    TablePolicy(excluded_folders, redact_store=_redact_exclusions),
]
