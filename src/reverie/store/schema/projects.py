"""What tells which repository a folder was, once the folder is gone."""

from sqlalchemy import JSON, Column, Table, Text

from reverie.store.schema.columns import key_column, metadata, required

# What a project's sessions showed of their repository. A project without a row is due to be compared with the others.
project_clues = Table("project_clues", metadata, key_column("project_id"), required("clues", JSON))

# The repository of each folder whose history was kept out, so that it stays out when the folder is gone.
excluded_folders = Table(
    "excluded_folders",
    metadata,
    key_column("folder"),  # The key of its path.
    Column("root", Text),  # Null once an erasure has taken the path.
    Column("remote", Text),
)
