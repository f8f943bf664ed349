"""What sessions cost."""

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, select, true

from reverie.operations.arguments import AllProjects, ProjectName, When
from reverie.operations.context import Context
from reverie.operations.notices import merged_notices
from reverie.operations.registry import operation
from reverie.operations.routes.merges import merge_lists
from reverie.operations.routes.route import Arguments, Call, Route
from reverie.projects.catalog import Project
from reverie.sessions.reading.queries import find_session
from reverie.sessions.skeletons import RETIRED
from reverie.sessions.usage import Grouping, UsageReport, UsageRow, days_of_use, report_usage
from reverie.store import among
from reverie.store.schema.record import sessions, usage_of
from reverie.store.schema.record import usage as usage_table


class DailyUsage(Struct):
    rows: list[UsageRow]
    notices: list[str] = []


def _between(context: Context, since: When, until: When) -> ColumnElement[bool]:
    wanted: ColumnElement[bool] = true()
    if start := context.when("since", since):
        wanted &= usage_table.c.at >= start
    if end := context.when("until", until, end_of_day=True):
        wanted &= usage_table.c.at <= end
    return wanted


def _uncounted(context: Context, connection: Connection, within: list[Project], since: When, until: When) -> list[str]:
    """A notice if sessions of the period are gone, since their usage went with them."""
    gone = select(func.count()).where(among(sessions.c.project_id, dict(within)), sessions.c.content == RETIRED)
    if start := context.when("since", since):
        gone = gone.where(sessions.c.updated_at >= start)
    if end := context.when("until", until, end_of_day=True):
        gone = gone.where(sessions.c.created_at <= end)
    count = connection.execute(gone).scalar_one()
    sessions_gone = "1 session that was" if count == 1 else f"{count:,} sessions that were"
    return [f"The totals leave out {sessions_gone} retired or erased."] if count else []


def _merge_usage(local: Call, remote: Call, arguments: Arguments) -> UsageReport:
    report: UsageReport = remote(arguments)
    ours: UsageReport = local(arguments)
    rows: dict[tuple[str | None, ...], UsageRow] = {}
    for row in [*report.rows, *ours.rows]:
        key = (row.day, row.project, row.session, row.model)
        if key in rows:
            rows[key].add(row)
        else:
            rows[key] = row
    report.add(ours)
    report.rows = sorted(rows.values(), key=lambda row: (row.day or "", -row.known_cost_usd))
    report.unpriced_models = list(dict.fromkeys(report.unpriced_models + ours.unpriced_models))
    report.notices = merged_notices(report.notices, ours.notices, laptop_found=bool(ours.rows))
    return report


@operation(toolset="memory", role="reader", permission="usage.read", route=Route(session="session", merge=_merge_usage))
def usage(
    context: Context,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    session: str | None = None,
    since: When = None,
    until: When = None,
    by: Grouping = "model",
) -> UsageReport:
    """Tokens and cost. The cost of a model with no known price is null, not zero.

    Notes:
    - The four counts of tokens do not overlap, and a response counts once however many forks repeat it. Prices are
      those bundled with `genai-prices`; nothing is fetched.
    """
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        wanted = among(usage_table.c.project_id, [found.id for found in within])
        if session is not None:
            named = find_session(connection, within, session)
            wanted = usage_of(named.project_id, named.id)
        report = report_usage(connection, dict(within), wanted & _between(context, since, until), by)
        uncounted = _uncounted(context, connection, within, since, until) if session is None else []
    report.notices = context.scope_notices(project, all_projects, within) + uncounted
    return report


@operation(
    toolset=None,
    role="reader",
    permission="usage.read",
    route=Route(merge=merge_lists(lambda result: result.rows, order=lambda row: (row.day, row.project, row.model))),
)
def daily_usage(
    context: Context,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    since: When = None,
    until: When = None,
) -> DailyUsage:
    """Tokens and cost, with a row for each local day, project and model."""
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        wanted = among(usage_table.c.project_id, dict(within))
        rows = days_of_use(connection, dict(within), wanted & _between(context, since, until))
        uncounted = _uncounted(context, connection, within, since, until)
    return DailyUsage(rows, context.scope_notices(project, all_projects, within) + uncounted)
