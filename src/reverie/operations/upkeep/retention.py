"""What retention will do, and sending the record to an OTLP receiver."""

from typing import Annotated

from msgspec import Meta

from reverie.export.otlp.push import PushResult, push_record
from reverie.lifecycle.retention import UPCOMING, RetentionResult, apply_retention
from reverie.operations.arguments import Limit, ProjectName
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route
from reverie.operations.scopes import digestion_cycle, project_ids_for
from reverie.operations.upkeep.maintenance import held_after_digesting


@operation(toolset="operations", role="reader", permission="retention.read", route=Route("upkeep"))
def retention_plan(context: Context, *, project: ProjectName = None, upcoming: Limit = UPCOMING) -> RetentionResult:
    """What the next `maintain` would remove once it has digested, what it would hold, and what falls due later.

    Notes:
    - Idle time counts from a session's last activity or its import, whichever is later. New activity continues a
      session, even a retired one. Importing its files again brings nothing back.
    - Retention does not wait for an OTLP push.
    - SQLite zeroes removed rows. A page that is shared with other rows may hold a fragment until the file is rewritten:
      by any erasure, or once it is under 32 MB or a quarter free.
    - PostgreSQL reuses the space, and gives all of a large table's back only after `VACUUM FULL`.
    """
    settings, cycle = context.config.storage.retention, digestion_cycle(context, project, all_projects=True)
    held = held_after_digesting(cycle)
    return apply_retention(
        context.store, settings, cycle.project_ids, context.now(), held=held, dry_run=True, upcoming=upcoming
    )


@operation(toolset="operations", role="admin", permission="export.push", route=Route("upkeep"))
def push(
    context: Context,
    *,
    project: ProjectName = None,
    again: Annotated[bool, Meta(description="Also send what the receiver has refused.")] = False,
) -> PushResult:
    """Send what is new to the OTLP endpoint in the config, from every project unless one is named."""
    if not context.config.export.otlp.endpoint:
        return PushResult(notices=["Nothing was sent: `export.otlp.endpoint` is not set in reverie.toml."])
    with context.store.read() as connection:
        project_ids = project_ids_for(context, connection, project, all_projects=True)
    return push_record(context.store, context.config.export.otlp, project_ids, context.now(), again=again)
