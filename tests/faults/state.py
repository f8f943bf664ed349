"""What a store holds, in terms that two runs share: no ids that a database hands out, no salts, no arrival times."""

from sqlalchemy import select

from reverie.store.schema.board import items
from reverie.store.schema.knowledge import edges, ledger, nodes, texts
from reverie.store.schema.record import chunks, events, projects, sessions, split_event_id, usage
from reverie.store.schema.summaries import summaries


def facts(memory):
    """A set, so that one state can be said to contain another."""
    with memory.context.store.read() as connection:

        def rows(table, *more):
            return connection.execute(select(table.c["project_id", *more])).all()

        project = {id: name for id, name in connection.execute(select(projects.c["id", "name"]))}
        session = {id: name for _, id, name in rows(sessions, "id", "external_id")}
        text = {id: words for _, id, words in rows(texts, "id", "text")}
        node = {
            id: (kind, text.get(id), session.get(source), message)
            for _, id, kind, source, message in rows(nodes, "id", "type", "session_id", "message_id")
        }

        def placed(event_id):
            session_id, sequence = split_event_id(event_id)
            return session[session_id], sequence

        told = select(*sessions.c["project_id", "external_id"], summaries.c.text)
        summarised = connection.execute(told.join(summaries, summaries.c.session_id == sessions.c.id))
        spent = ("response", "input_tokens", "output_tokens")
        found = {
            "session": rows(sessions, "external_id", "content", "title"),
            "event": [(key, *placed(id), *rest) for key, id, *rest in rows(events, "id", "type", "actor", "text")],
            "lines": [(key, session[id], *rest) for key, id, *rest in rows(chunks, "session_id", "number", "digest")],
            "summary": summarised.all(),
            "usage": rows(usage, *spent),
            "node": [(key, node[id], *rest) for key, id, *rest in rows(nodes, "id", "status", "confidence")],
            "edge": [
                (key, node[a], kind, node[b]) for key, a, kind, b in rows(edges, "source_id", "type", "target_id")
            ],
            "commit": rows(ledger, "sequence", "action"),
            "item": [(key, title, bool(archived)) for key, title, archived in rows(items, "title", "archived_at")],
        }
    # A project that was joined to another keeps its ledger, and has no name.
    return {(kind, project.get(key), *rest) for kind, listed in found.items() for key, *rest in listed}
