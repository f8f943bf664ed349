"""Filling in vectors behind imports. Any number of processes may do it at once, and a kill loses one batch."""

from collections.abc import Callable, Collection

from sqlalchemy import Connection, delete, func, select, update

from reverie.config.sections import EmbeddingSettings
from reverie.index import vectors
from reverie.index.documents import texts_of
from reverie.index.models.embedder import load_embedder, model_name
from reverie.index.writer import mark_changed
from reverie.store import Store, among, upsert
from reverie.store.schema import index as tables
from reverie.store.schema.record import projects

_BATCH = 256
_queue = tables.unembedded


def pending_count(connection: Connection, project_ids: Collection[int]) -> int:
    return connection.execute(select(func.count()).where(among(_queue.c.project_id, project_ids))).scalar_one()


def embed_pending(
    store: Store, settings: EmbeddingSettings, project_ids: Collection[int], progress: Callable[[int, int], None]
) -> int:
    """Embed until nothing is pending in these projects, and return how many documents that took."""
    if not settings.enabled:
        return 0
    model = model_name(settings)
    with store.read() as connection:
        outdated = connection.scalars(
            select(projects.c.id).where(among(projects.c.id, project_ids), projects.c.embedding_model != model)
        ).all()
    for project_id in outdated:
        load_embedder(settings).embed(["ready"])  # Keep the old vectors unless the new model works.
        with store.write(keeps_briefings=True) as connection:
            _start_again(connection, project_id, model)
    with store.read() as connection:
        total = pending_count(connection, project_ids)
        waiting = connection.scalars(
            select(_queue.c.project_id).where(among(_queue.c.project_id, project_ids)).distinct()
        )
        waiting_ids = waiting.all()
    done = 0
    for project_id in waiting_ids:
        while taken := _embed_batch(store, settings, project_id):
            done += taken
            progress(done, max(done, total))
    return done


def _embed_batch(store: Store, settings: EmbeddingSettings, project_id: int) -> int:
    in_project = _queue.c.project_id == project_id
    with store.read() as connection:
        newest_first = select(_queue.c.document).where(in_project).order_by(_queue.c.document.desc())
        batch = connection.scalars(newest_first.limit(_BATCH)).all()
        texts = texts_of(connection, [project_id], batch)
    if not batch:
        return 0
    embedded = dict(zip(texts, load_embedder(settings).embed(list(texts.values())), strict=True))
    model = model_name(settings)
    with store.write(keeps_briefings=True) as connection:
        if _locked_model(connection, project_id) not in (model, None):
            # Another model took over. Taking it back would have two processes drop each other's work for ever.
            return 0
        _start_again(connection, project_id, model)
        # While the model ran, another process may have embedded, changed or erased some of the batch.
        current = texts_of(connection, [project_id], batch)
        unchanged = [document for document in batch if current.get(document) == texts.get(document)]
        claim = delete(_queue).where(in_project, among(_queue.c.document, unchanged)).returning(_queue.c.document)
        claimed = {document: embedded[document] for document in connection.scalars(claim) if document in embedded}
        if claimed:
            vectors.check_length(connection, model, next(iter(claimed.values())).shape[1])
            vectors.add(connection, project_id, model, claimed)
            mark_changed(connection, project_id)
    return len(batch)


def _locked_model(connection: Connection, project_id: int) -> str | None:
    return connection.scalar(select(projects.c.embedding_model).filter_by(id=project_id).with_for_update())


def _start_again(connection: Connection, project_id: int, model: str) -> None:
    """Lock the project and, if its vectors are another model's, drop them and queue their documents."""
    if _locked_model(connection, project_id) == model:
        return
    embedded = select(tables.vectors.c.project_id, tables.vectors.c.document).where(
        tables.vectors.c.project_id == project_id, tables.vectors.c.passage == 0
    )
    connection.execute(upsert(connection, _queue).from_select(_queue.c.keys(), embedded).on_conflict_do_nothing())
    for table in (tables.vectors, tables.code_blocks):
        connection.execute(delete(table).where(table.c.project_id == project_id))
    connection.execute(update(projects).filter_by(id=project_id).values(embedding_model=model))
    mark_changed(connection, project_id)
