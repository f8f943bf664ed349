"""What sessions did. All of it is derived from their lines, and can be derived again."""

from sqlalchemy import Boolean, Column, Integer, LargeBinary, Table, Text

from reverie.store.schema.columns import key_column, metadata, required

session_work = Table(
    "session_work",
    metadata,
    key_column("session_id"),
    required("last_sequence", Integer),  # The tables below cover the session's events up to this one.
    Column("branch", Text),  # The branch that it was last on.
    Column("tasks", Text),  # The unfinished items of the agent's own task list, as a JSON object.
    sqlite_with_rowid=False,
)

# A row for each time that a session came to a branch.
session_branches = Table(
    "session_branches",
    metadata,
    key_column("session_id"),
    key_column("sequence", Integer),
    required("branch", Text),
    sqlite_with_rowid=False,
)

session_edits = Table(
    "session_edits",
    metadata,
    key_column("session_id"),
    key_column("sequence", Integer),
    key_column("number", Integer),  # One call may edit several files.
    required("path", Text),  # It starts at the repository's root, unless the file lies elsewhere.
    required("line_keys", LargeBinary),  # See `work.calls.edits.line_key`.
)

session_commits = Table(
    "session_commits",
    metadata,
    key_column("session_id"),
    key_column("sequence", Integer),
    key_column("number", Integer),
    Column("hash", Text),  # As git printed it, which a quiet commit does not.
    Column("subject", Text),
    Column("pull_request", Text),  # A row that has this address is a pull request, and no commit.
    sqlite_with_rowid=False,
)

# The commands that build, test or lint.
session_commands = Table(
    "session_commands",
    metadata,
    key_column("session_id"),
    key_column("key"),
    required("command", Text),
    required("passed", Integer),
    required("failed", Integer),
    required("last_sequence", Integer),
    required("last_failed", Boolean),
    sqlite_with_rowid=False,
)

# Each distinct error line of a session, where it first appeared.
session_errors = Table(
    "session_errors",
    metadata,
    key_column("session_id"),
    key_column("key"),
    required("sequence", Integer),
    required("text", Text),
    sqlite_with_rowid=False,
)

# What the repository last showed about the names and branches that notes mention. Keys stand in for their text.
code_findings = Table(
    "code_findings",
    metadata,
    key_column("project_id"),
    key_column("kind", Text),  # See `work.findings`.
    key_column("key"),
    Column("commit", Text),
    sqlite_with_rowid=False,
)
