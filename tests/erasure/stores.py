"""Small stores to erase from."""

import io

import zstandard

from reverie.store.backup.archive import SIGNATURE
from tests.support.inspection import every_byte

NO_MODEL = "[embedding]\nenabled = false"
WORD = "Zanzibar"


def message(text, id="m1", session="s1", project="shop", at="2026-03-01T09:00:00Z", **more):
    return {"project": project, "session": session, "id": id, "at": at, "text": text, **more}


def holds(memory, text=WORD):
    return text.lower().encode() in every_byte(memory).lower()


def unpacked(content):
    """A file's bytes, or an archive's rows."""
    if not content.startswith(SIGNATURE):
        return content
    return zstandard.ZstdDecompressor().stream_reader(io.BytesIO(content), read_across_frames=True).read()


def said(memory, session, project="shop"):
    return [event.text for event in memory.show_session(session, project=project).events]


def digest(memory):
    memory.context.clock.advance(days=1)
    assert memory.rem_run().ok


def nodes(memory, project="shop", **options):
    return memory.kg_list_nodes(project=project, limit=1000, **options).nodes


def live(memory, project="shop"):
    return {node.text for node in nodes(memory, project) if node.status == "active" and node.type != "Entity"}


def anchors(memory):
    return {node.id for kind in ("SESSION", "MEMORY") for node in nodes(memory, type=kind)}


def rows(memory, cypher):
    return memory.call("kg_query_cypher", {"cypher": cypher, "project": "shop"})["rows"]


def assert_sound(memory):
    assert memory.verify().problems == []
