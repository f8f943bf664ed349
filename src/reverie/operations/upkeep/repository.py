"""Comparing what is known with the repository as it is now."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, func, select

from reverie.briefing.files import forget_briefings
from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.projects.catalog import Project, all_projects, lock_project
from reverie.projects.checkouts import Checkout, checkout_of
from reverie.projects.git import open_git
from reverie.store.schema.knowledge import ledger
from reverie.store.schema.work import session_branches
from reverie.work.deriver import catch_up
from reverie.work.findings import SURVEYED, Answers, keys_of_kind, save_answers, save_keys
from reverie.work.lookups import rows_in
from reverie.work.repository.history import live_checkouts
from reverie.work.repository.questions import Questions, read_questions
from reverie.work.repository.survey import Survey, refs_stamp

_EVENTS_PER_PASS = 1_000_000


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
        checkouts = {project: live_checkouts(connection, project.id) for project in wanted}
    for project, folders in checkouts.items():
        if folders and (checkout := checkout_of(Path(folders[0]))):
            with suppress(ReverieError, OSError):
                _survey_if_changed(context, project, checkout)


def _survey_if_changed(context: Context, project: Project, checkout: Checkout) -> None:
    link = context.link()
    with context.store.read() as connection:
        is_shared = link is not None and project in link.shared(connection)
        # A teammate's new note changes nothing here, so a shared project is looked at every hour too.
        hour = f"{context.now():%Y-%m-%d %H}" if is_shared else ""
        outside, surveyed = f"{refs_stamp(checkout)} {hour}", keys_of_kind(connection, project.id, SURVEYED)
        state = key_of(f"{outside} {_stored_state(connection, project.id)}")
        if state in surveyed:
            return
        questions = read_questions(connection, project.id)
    # Every turn changes the store, but few change what there is to ask.
    asked = key_of(f"{outside} {_gist_of(questions)}")
    if asked in surveyed:
        with context.store.write(keeps_briefings=True) as connection:
            lock_project(connection, project.id)
            save_keys(connection, project.id, SURVEYED, [state, asked])
        return
    with open_git(checkout.root) as git:
        if git is None or not (survey := Survey(git)).head:
            return
        answers = survey.answer(questions, survey.head)
        with context.store.write() as connection:
            lock_project(connection, project.id)
            save_answers(connection, project.id, answers)
            save_keys(connection, project.id, SURVEYED, [state, asked])
        if link and is_shared and survey.trunks:
            named = {"project": link.server_name(project)}
            # What one person has checked out says nothing of the team's code.
            answers = survey.answer(link.client.call("code_questions", named, Questions), survey.trunks[-1])
            link.client.call("code_answers", named | {"answers": answers})
            forget_briefings(context.home)


def _gist_of(questions: Questions) -> tuple[Any, ...]:
    """More edits on a branch cannot merge it while no ref moves."""
    branches = [(work.name, work.subjects, work.pull_requests, bool(work.written)) for work in questions.branches]
    return questions.names, sorted(branches)


def _stored_state(connection: Connection, project_id: int) -> tuple[Any, ...]:
    visits = select(func.count()).select_from(rows_in(session_branches, [project_id]).subquery())
    ledger_head = select(func.max(ledger.c.sequence)).filter_by(project_id=project_id)
    return connection.scalar(ledger_head), connection.scalar(visits)
