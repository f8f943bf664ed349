"""Comparing what is known with the repository as it is now."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, func, select

from reverie.briefing.files import forget_briefings, stamp_of
from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.working_copy import working_checkout
from reverie.projects.catalog import Project, all_projects, find_project, lock_project
from reverie.projects.checkouts import Checkout, checkout_of
from reverie.projects.git import open_git
from reverie.store.schema.knowledge import ledger
from reverie.store.schema.work import session_branches
from reverie.work.deriver import catch_up
from reverie.work.findings import SURVEYED, Answers, keys_of_kind, save_answers, save_keys
from reverie.work.lookups import rows_in
from reverie.work.repository.history import live_checkouts
from reverie.work.repository.questions import Questions, read_questions
from reverie.work.repository.survey import Survey, ref_paths

_EVENTS_PER_PASS = 1_000_000
_GLANCE_SECONDS = 1.5  # A third of a start hook's deadline.
_GLANCE_WAIT_SECONDS = 0.2  # A briefing does without the glance if another writer takes longer.


class _Change(NamedTuple):
    """A repository and a store that have not been compared as they are now."""

    checkout: Checkout
    questions: Questions
    is_answered: bool  # The same questions were put to the same refs, so git has nothing new to say.
    is_shared: bool
    glance_key: int  # Once it is saved, no glance looks at this state again.
    keys: list[int]  # Once they are saved, no survey does either.


@operation(toolset=None, role="reader", permission="memory.briefing")
def code_questions(context: Context, project: str) -> Questions:
    """The names and branches to look up in a project's repository. A laptop's `maintain` asks its server for them."""
    with context.store.read() as connection:
        project_id = context.existing(connection, project).id
    catch_up(context.store, [project_id])
    with context.store.read() as connection:
        return read_questions(connection, project_id)


@operation(toolset=None, role="agent", permission="memory.remember")
def code_answers(context: Context, project: str, answers: Answers) -> Answers:
    """Record which names have left the code and which branches are merged. A laptop's `maintain` tells its server."""
    with context.store.write() as connection:
        project_id = context.existing(connection, project).id
        lock_project(connection, project_id)
        save_answers(connection, project_id, answers)
    return answers


def follow_repositories(context: Context, project_ids: Collection[int]) -> None:
    """A repository that is missing, damaged or too large to read costs nothing else."""
    catch_up(context.store, project_ids, most_events=_EVENTS_PER_PASS)
    if not context.caller.is_owner:
        return
    with context.store.read() as connection:
        wanted = [project for project in all_projects(connection) if project.id in project_ids]
    for project in wanted:
        with suppress(ReverieError, OSError):
            _survey(context, project)


def glance_at_repository(context: Context, project: str | None) -> None:
    """Survey the working folder's repository for a reader, if a ref has moved or a session has come to a branch.

    A new note alone is no reason, since `remember` would wait for it. `maintain` does what a glance has no time for.
    """
    location = context.caller.location
    if not (location and working_checkout(context, project)):
        return
    with context.store.read() as connection:
        found = find_project(connection, location)
    if found:
        with suppress(ReverieError, OSError):
            _glance(context, found)


def glance_at_projects(context: Context, projects: Collection[Project]) -> None:
    """The same for an owner without a working folder, as in the web UI. No other caller may have this disk read."""
    if not context.caller.is_owner:
        return
    for project in projects:
        with suppress(ReverieError, OSError):
            _glance(context, project)


def _checkout_to_survey(context: Context, project: Project) -> Checkout | None:
    """The main checkout of the working folder's clone, or else the project's first."""
    with context.store.read() as connection:
        folders = live_checkouts(connection, project.id)
    known = [checkout for folder in folders if (checkout := checkout_of(Path(folder)))]
    if working := working_checkout(context, project.name):
        return next((checkout for checkout in known if checkout.common_folder == working.common_folder), working)
    return known[0] if known else None


def _survey(context: Context, project: Project) -> None:
    """Answer every question however long that takes, and then the server's."""
    if (change := _change_in(context, project, since="survey")) is None:
        return
    if change.is_answered:
        with context.store.write(keeps_briefings=True) as connection:
            _save(connection, project, None, change.keys)
        return
    with open_git(change.checkout.root) as git:
        if git is None or not (survey := Survey(git)).head:
            return
        answers = survey.answer(change.questions, survey.head)
        with context.store.write() as connection:
            _save(connection, project, answers, change.keys)
        if change.is_shared and survey.trunks and (link := context.link()):
            named = {"project": link.server_name(project)}
            # What one person has checked out says nothing of the team's code.
            answers = survey.answer(link.client.call("code_questions", named, Questions), survey.trunks[-1])
            link.client.call("code_answers", named | {"answers": answers})
            forget_briefings(context.home)


def _glance(context: Context, project: Project) -> None:
    """A glance keeps the briefings: what prompted it has outdated the old ones, and a new one is being composed."""
    if (change := _change_in(context, project, since="glance")) is None:
        return
    answers, is_finished = None, True
    if not change.is_answered:
        with open_git(change.checkout.root) as git:
            if git is None or not (survey := Survey(git, _GLANCE_SECONDS)).head:
                return
            answers = survey.answer(change.questions, survey.head)
            is_finished = not (survey.is_out_of_time() or change.is_shared)  # The server's part is still to come.
    with context.store.write(keeps_briefings=True, wait_seconds=_GLANCE_WAIT_SECONDS) as connection:
        _save(connection, project, answers, change.keys if is_finished else [change.glance_key])


def _change_in(context: Context, project: Project, since: Literal["glance", "survey"]) -> _Change | None:
    """None if the project has no checkout here, or nothing has changed since the last look of that kind."""
    if (checkout := _checkout_to_survey(context, project)) is None:
        return None
    link, refs = context.link(), [stamp_of(path) for path in ref_paths(checkout)]
    with context.store.read() as connection:
        is_shared = link is not None and project in link.shared(connection)
        # A teammate's new note changes nothing here, so a shared project is looked at every hour too.
        hour = f"{context.now():%Y-%m-%d %H}" if is_shared else ""
        ledger_head, visits = _stored_state(connection, project.id)
        state = {"glance": key_of(f"{refs} {visits}"), "survey": key_of(f"{refs} {hour} {ledger_head} {visits}")}
        surveyed = keys_of_kind(connection, project.id, SURVEYED)
        if state[since] in surveyed:
            return None
        questions = read_questions(connection, project.id)
    # Every turn changes the store, but few change what there is to ask.
    asked = key_of(f"{refs} {hour} {_gist_of(questions)}")
    return _Change(checkout, questions, asked in surveyed, is_shared, state["glance"], [*state.values(), asked])


def _save(connection: Connection, project: Project, answers: Answers | None, keys: list[int]) -> None:
    lock_project(connection, project.id)
    if answers is not None:
        save_answers(connection, project.id, answers)
    save_keys(connection, project.id, SURVEYED, keys)


def _gist_of(questions: Questions) -> tuple[Any, ...]:
    """More edits on a branch cannot merge it while no ref moves."""
    branches = [(work.name, work.subjects, work.pull_requests, bool(work.written)) for work in questions.branches]
    return questions.names, sorted(branches)


def _stored_state(connection: Connection, project_id: int) -> tuple[Any, ...]:
    visits = select(func.count()).select_from(rows_in(session_branches, [project_id]).subquery())
    ledger_head = select(func.max(ledger.c.sequence)).filter_by(project_id=project_id)
    return connection.scalar(ledger_head), connection.scalar(visits)
