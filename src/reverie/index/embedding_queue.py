"""Filling in vectors behind imports. Any number of processes may do it at once, and a kill loses one batch."""

from collections.abc import Callable, Collection, Sequence

from sqlalchemy import Connection, delete, exists, func, select, update

from reverie.config.sections import EmbeddingSettings
from reverie.errors import ReverieError
from reverie.index import vectors
from reverie.index.documents import texts_of
from reverie.index.models.embedder import MULTILINGUAL, is_automatic, lacks_runtime, load_embedder, model_name, resolved
from reverie.index.writer import mark_changed
from reverie.store import Store, among, upsert
from reverie.store.schema import index as tables
from reverie.store.schema.record import events, projects
from reverie.text.languages import is_mostly_foreign

_BATCH = 256
_SAMPLED_MESSAGES = 200
_MULTILINGUAL_NOTICE = (
    f"A project that is mostly not in English now uses {MULTILINGUAL.model}, which is downloaded once (480 MB). "
    "Name a model under `[embedding]` to choose another."
)
_queue = tables.unembedded


def pending_count(connection: Connection, project_ids: Collection[int]) -> int:
    return connection.execute(select(func.count()).where(among(_queue.c.project_id, project_ids))).scalar_one()


def embed_pending(
    store: Store, settings: EmbeddingSettings, project_ids: Collection[int], progress: Callable[[int, int], None]
) -> int:
    """Embed what is pending in these projects, and return how many documents that took.

    It stops after as many as waited at the start, or steady writers would keep a worker from ever digesting.
    """
    if not settings.enabled:
        return 0
    with store.read() as connection:
        stored = _stored_models(connection, project_ids)
    for project_id, model in stored.items():
        if model not in (None, model_name(resolved(settings, model))):
            _change_model(store, project_id, resolved(settings, model))
    with store.read() as connection:
        counted = select(_queue.c.project_id, func.count()).where(among(_queue.c.project_id, project_ids))
        waiting = dict(connection.execute(counted.group_by(_queue.c.project_id)).all())
    done, total = 0, sum(waiting.values())
    for project_id, its_count in waiting.items():
        goal = done + its_count
        while done < goal and (taken := _embed_batch(store, resolved(settings, stored[project_id]), project_id)):
            done += taken
            progress(done, max(done, total))
    return done


def projects_to_embed(store: Store, settings: EmbeddingSettings, project_ids: Collection[int]) -> list[int]:
    """The projects with documents waiting, or with another model's vectors."""
    if not settings.enabled or lacks_runtime(settings):
        return []
    waiting = exists().where(_queue.c.project_id == projects.c.id)
    query = select(projects.c.id, projects.c.embedding_model, waiting).where(among(projects.c.id, project_ids))
    with store.read() as connection:
        return [
            project_id
            for project_id, model, has_waiting in connection.execute(query)
            if has_waiting or model not in (None, model_name(resolved(settings, model)))
        ]


def choose_models(store: Store, settings: EmbeddingSettings, project_ids: Collection[int]) -> list[str]:
    """Move the projects that are mostly not in English to the multilingual model, for good. Returns the notices."""
    if not (project_ids and is_automatic(settings)):
        return []
    with store.read() as connection:
        foreign = [
            project_id
            for project_id, model in _stored_models(connection, project_ids).items()
            if model != model_name(MULTILINGUAL) and is_mostly_foreign(_said_lately(connection, project_id))
        ]
    try:
        for project_id in foreign:
            _change_model(store, project_id, MULTILINGUAL)
    except ReverieError as error:
        if error.code != "model_unavailable":
            raise
        return [f"{error} Projects in other languages keep the English model until it can be."]
    return [_MULTILINGUAL_NOTICE] if foreign else []


def _stored_models(connection: Connection, project_ids: Collection[int]) -> dict[int, str | None]:
    query = select(projects.c.id, projects.c.embedding_model).where(among(projects.c.id, project_ids))
    return dict(connection.execute(query).all())


def _said_lately(connection: Connection, project_id: int) -> Sequence[str]:
    """An agent narrates in English whatever its user speaks, so only what people said counts."""
    said = select(func.substr(events.c.text, 1, 400)).filter_by(project_id=project_id, type="message", actor="user")
    latest = said.where(events.c.text.is_not(None)).order_by(events.c.id.desc()).limit(_SAMPLED_MESSAGES)
    return connection.scalars(latest).all()


def _change_model(store: Store, project_id: int, settings: EmbeddingSettings) -> None:
    load_embedder(settings).embed(["ready"])  # The old vectors are kept unless the new model works.
    with store.write(keeps_briefings=True) as connection:
        _start_again(connection, project_id, model_name(settings))


def _embed_batch(store: Store, settings: EmbeddingSettings, project_id: int) -> int:
    in_project = _queue.c.project_id == project_id
    with store.read() as connection:
        newest_first = select(_queue.c.document).where(in_project).order_by(_queue.c.document.desc())
        waiting = connection.scalars(newest_first.limit(_BATCH + 1)).all()
        batch = waiting[:_BATCH]
        texts = texts_of(connection, [project_id], batch)
    if not batch:
        return 0
    embedded = dict(zip(texts, load_embedder(settings).embed(list(texts.values())), strict=True))
    model = model_name(settings)
    # Vectors may show a later word on a rule. Briefings wait for the last batch, so a backlog slows no hook.
    with store.write(keeps_briefings=len(waiting) > _BATCH) as connection:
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
