"""What becomes of the projects' tables. A text that is erased from their names is handled by the eraser."""

from reverie.store.policy import TablePolicy, move_rows
from reverie.store.schema.record import project_keys, projects

TABLES = [TablePolicy(projects), TablePolicy(project_keys, merge=move_rows)]
