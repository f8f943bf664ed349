"""A team's memory stays in one project when its repository gets a new remote."""

import pytest

from tests.support.ageing import bring_in
from tests.support.inspection import texts
from tests.support.interfaces import run_cli
from tests.support.repositories import git, repository
from tests.support.transcripts import Claude
from tests.team.test_laptop import SHOP, inside

MOVED = "git@git.example:retail/store.git"


@pytest.fixture
def move(local_server, laptop, tmp_path):
    """Joins, points the repository at another remote, and has one more session in it."""

    def moved(before, after, token):
        folder = repository(tmp_path / "ana/shop", before)
        bring_in(laptop, Claude("first", folder).user("Prices are in cents"))
        assert laptop.join_team(local_server.url, token=token, projects=["shop"]).sent.problems == []
        git(folder, "remote", "set-url" if before else "add", "origin", after)
        return laptop.import_history([Claude("next", folder).user("Carry on").write(tmp_path / "next.jsonl")])

    return moved


@pytest.fixture
def fresh_clone(local_server, open_memory, tmp_path):
    def joined(remote):
        ben = inside(open_memory("sqlite"), repository(tmp_path / "ben/work", remote))
        ben.join_team(local_server.url, token=local_server.token("agent", "ben"), projects=["."])
        return ben

    return joined


@pytest.mark.parametrize(("before", "after", "projects"), [(SHOP, MOVED, None), (None, SHOP, ["shop"])])
def test_a_clone_of_the_new_remote_shares_the_project(local_server, move, fresh_clone, before, after, projects):
    assert move(before, after, local_server.token("agent", projects=projects)).problems == []
    assert texts(fresh_clone(after), "cents", mode="fast") == ["Prices are in cents"]


def test_a_limited_token_cannot_replace_a_remote_and_is_told_who_can(local_server, laptop, move, fresh_clone):
    [problem] = move(SHOP, MOVED, local_server.token("agent", projects=["shop"])).problems
    assert laptop.sync().sent.problems == [problem.reason]
    advice = problem.reason.split("`")[1].split()[1:]
    assert run_cli(local_server.memory, *advice).returncode == 0
    assert laptop.sync().sent.problems == []
    assert texts(fresh_clone(MOVED), "cents", mode="fast") == ["Prices are in cents"]


def test_a_remote_that_has_a_project_of_its_own_keeps_it(local_server, laptop, move, fresh_clone):
    ben = fresh_clone(MOVED)
    [problem] = move(SHOP, MOVED, local_server.token("agent")).problems
    assert "projects merge" in problem.reason
    assert texts(ben, "cents", mode="fast") == []
    local_server.memory.merge_projects("work", "shop")
    assert laptop.sync().sent.problems == []
    assert texts(ben, "cents", mode="fast") == ["Prices are in cents"]
