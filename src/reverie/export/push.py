"""One pass of sending the record to an OTLP receiver."""

from collections.abc import Collection
from contextlib import closing
from datetime import datetime
from weakref import WeakKeyDictionary

from sqlalchemy import select

from reverie.config.export import OtlpSettings
from reverie.export.metrics import derive_metrics, underived_notices
from reverie.export.results import PushResult
from reverie.projects.catalog import PERSONAL, find_project
from reverie.store import Store
from reverie.store.job_locks import job_lock
from reverie.store.schema.export import export_pauses

__all__ = ["PushResult", "push_record"]

# The late-metrics counts that this process has reported, as (session, count).
_reported: WeakKeyDictionary[Store, set[tuple[int, int]]] = WeakKeyDictionary()


def push_record(store: Store, settings: OtlpSettings, project_ids: Collection[int], now: datetime) -> PushResult:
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
            _send(store, settings, shared, now, result)
        else:
            result.notices.append("Another push is under way, so this one sent nothing.")
    if settings.metrics:
        with store.read() as connection:
            notices = underived_notices(connection, shared)
        reported = _reported.setdefault(store, set())
        result.notices += [notice for count, notice in notices.items() if count not in reported]
        reported.update(notices)
    return result


def _send(store: Store, settings: OtlpSettings, project_ids: list[int], now: datetime, result: PushResult) -> None:
    from reverie.export.sender import Sender
    from reverie.export.transport import connect

    paused = select(export_pauses.c.until).where(export_pauses.c.endpoint == settings.url, export_pauses.c.until > now)
    with store.read() as connection:
        result.retry_at = connection.scalar(paused)
    if result.retry_at:
        result.fail(f"{settings.url} asked for a pause until {result.retry_at:%Y-%m-%d %H:%M:%S} UTC.")
        return
    with closing(connect(settings, now)) as transport:
        sender = Sender(store, settings, transport, now, result)
        if settings.logs:
            sender.send_logs(project_ids)
        if settings.metrics:
            sender.send_metrics(project_ids)
