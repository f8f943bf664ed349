"""One pass of sending the record to an OTLP receiver."""

from collections.abc import Collection
from contextlib import closing
from datetime import datetime
from itertools import chain
from weakref import WeakKeyDictionary

from sqlalchemy import select

from reverie.config.export import OtlpSettings
from reverie.export.otlp.metrics import derive_metrics, underived_notices
from reverie.export.otlp.refusals import note_answer, refused_pieces, unnoted_refusals
from reverie.export.otlp.results import PushResult
from reverie.projects.catalog import PERSONAL, find_project
from reverie.store import Store
from reverie.store.job_locks import job_lock
from reverie.store.schema.export import export_pauses

__all__ = ["PushResult", "push_record"]

# The late-metrics counts that this process has reported, as (session, count).
_reported: WeakKeyDictionary[Store, set[tuple[int, int]]] = WeakKeyDictionary()


def push_record(
    store: Store, settings: OtlpSettings, project_ids: Collection[int], now: datetime, *, again: bool = False
) -> PushResult:
    """Derive metrics, then send all that no receiver has answered for. A failing endpoint is in the result."""
    if not settings.endpoint:
        return PushResult()
    result = PushResult(endpoint=settings.url)
    with store.read() as connection:
        personal = find_project(connection, PERSONAL)
    shared = [project_id for project_id in project_ids if not personal or project_id != personal.id]
    if settings.metrics:
        # All of it is derived before anything is sent, so retention can follow whatever the receiver does.
        for project_id in shared:
            for reason in derive_metrics(store, project_id):
                result.fail(reason)
    with job_lock(store, "push") as alone:
        if alone:
            _send(store, settings, shared, now, result, again)
        else:
            result.notices.append("Another push is under way, so this one sent nothing.")
    with store.read() as connection:
        result.refused = len(refused_pieces(connection, shared))
    if result.refused:
        result.notices.append("What the receiver has refused is kept. `reverie push --again` offers it once more.")
    if settings.metrics:
        with store.read() as connection:
            notices = underived_notices(connection, shared)
        reported = _reported.setdefault(store, set())
        result.notices += [notice for count, notice in notices.items() if count not in reported]
        reported.update(notices)
    return result


def _send(
    store: Store, settings: OtlpSettings, project_ids: list[int], now: datetime, result: PushResult, again: bool
) -> None:
    from reverie.export.otlp.logs import refused_logs, unsent_logs
    from reverie.export.otlp.sender import Sender
    from reverie.export.otlp.transport import connect

    paused = select(export_pauses.c.until).where(export_pauses.c.endpoint == settings.url, export_pauses.c.until > now)
    with store.read() as connection:
        result.retry_at = connection.scalar(paused)
        unnoted = unnoted_refusals(connection, project_ids)
    if unnoted:
        with store.write(keeps_briefings=True) as connection:
            note_answer(connection, unnoted, is_refused=True)
    if result.retry_at:
        result.fail(f"{settings.url} asked for a pause until {result.retry_at:%Y-%m-%d %H:%M:%S} UTC.")
        return
    with closing(connect(settings, now)) as transport:
        sender = Sender(store, settings, transport, now, result)
        if settings.logs:
            refused = refused_logs(store, project_ids, result.fail) if again else ()
            sender.send_logs(chain(refused, unsent_logs(store, project_ids, result.fail)))
        if settings.metrics:
            sender.send_metrics(project_ids, again=again)
