"""Letting sessions grow old, apart from digestion."""

from sqlalchemy import false

from reverie.config.storage import RetentionSettings
from reverie.lifecycle.retention import apply_retention
from reverie.lifecycle.verification import verify_record
from reverie.projects.catalog import all_projects
from tests.support.transcripts import Claude


def projects_of(memory):
    with memory.context.store.read() as connection:
        return all_projects(connection)


def retain(memory, reduce="30d", retire=-1, held=None, dry_run=False):
    ids = [project.id for project in projects_of(memory)]
    held = false() if held is None else held
    return apply_retention(
        memory.context.store, RetentionSettings(reduce, retire), ids, memory.context.now(), held=held, dry_run=dry_run
    )


def reduce_all(memory):
    memory.context.clock.advance(days=31)
    return retain(memory)


def retire_all(memory):
    memory.context.clock.advance(days=31)
    return retain(memory, retire="30d")


def verified(memory):
    return verify_record(memory.context.store, projects_of(memory))


def bring_in(memory, *transcripts, **options):
    """Import transcripts from a folder that the store has not read before."""
    parent = memory.home.parent / f"{memory.home.name}-transcripts"
    folder = parent / str(len(list(parent.glob("*"))))
    for number, transcript in enumerate(transcripts):
        transcript.write(folder / f"{number}.jsonl")
    return memory.import_history([folder], **options)


CONTENT = (b"marmalade", b"quinceTitle", b"zebrawood", b"platypus", b"nutmeg")


def busy_session(name="s1", **options):
    """A session with a title, two MCP calls and one other. Each word of CONTENT is in it."""
    session = Claude(name, **options).user("Why is the marmalade service slow?")
    session.line("custom-title", customTitle="quinceTitle")
    session.tool("Bash", {"command": "grep zebrawood app.log"}, "platypus timeout")
    session.tool("mcp__docs__search", {"query": "zebrawood"}, "platypus manual")
    session.tool("mcp__docs__fetch", {"url": "zebrawood"}, "no platypus here", failed=True)
    return session.assistant("The nutmeg cache is cold.", cache_read_input_tokens=700)
