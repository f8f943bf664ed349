"""A repository keeps one memory, and another repository gets none of it."""

import shutil
from itertools import count

import pytest

from tests.support.inspection import every_byte
from tests.support.interfaces import cli_json, run_cli
from tests.support.repositories import commit, git, repository
from tests.support.transcripts import Claude, Codex

SHOP = "git@example.test:team/shop.git"
_NUMBERS = count()


def session(folder, branch="main", *commands):
    """Each command comes with its output."""
    talk = Claude(f"s{next(_NUMBERS)}", folder, gitBranch=branch).user("otter")
    for command, output in commands:
        talk.tool("Bash", {"command": command}, output)
    return talk


def push(remote):
    return "git push", f"To {remote}\n   1a2b3c4..5d6e7f8  fix -> fix"


@pytest.fixture
def work(memory, tmp_path):
    """Imports sessions one at a time, and returns the last one's project."""

    def imported(*talks):
        for talk in talks:
            talk = talk if isinstance(talk, Claude | Codex) else session(talk)
            result = memory.import_history([talk.write(tmp_path / f"in/{next(_NUMBERS)}.jsonl")])
        return result.projects[0].project

    return imported


def sizes(memory):
    return {project.name: project.sessions for project in memory.list_projects().projects}


@pytest.mark.parametrize("remote", ["git@example.test:acme/shop.git", "https://example.test/team/store"])
def test_a_new_remote_keeps_the_memory(memory, work, tmp_path, remote):
    shop = repository(tmp_path / "shop", SHOP)
    work(shop)
    git(shop, "remote", "set-url", "origin", remote)
    assert work(shop) == work(repository(tmp_path / "clone", remote)) == "shop"


def test_a_moved_repository_keeps_its_memory_and_a_copy_or_successor_gets_none(memory, work, tmp_path):
    work(repository(tmp_path / "shop"))
    store = (tmp_path / "shop").rename(tmp_path / "store")
    assert len(cli_json(memory, "recall", "otter", "--mode", "fast", cwd=store)["hits"]) == 1
    assert work(repository(tmp_path / "shop")) != "shop"
    assert work(store) == "shop"
    assert work(shutil.copytree(store, tmp_path / "copy")) == "copy"


@pytest.mark.parametrize("seen_early", [(), ("billing",), ("billing", "search")])
def test_two_clones_of_a_template_are_two_projects(work, tmp_path, seen_early):
    base = repository(tmp_path / "base")
    for name in ("billing", "search"):
        git(tmp_path, "clone", base, name)
        if name in seen_early:
            work(tmp_path / name)
        git(tmp_path / name, "remote", "set-url", "origin", f"git@example.test:team/{name}.git")
    assert [work(tmp_path / name) for name in ("search", "billing")] == ["search", "billing"]


def test_clones_that_still_point_at_their_template_are_two_projects(work, tmp_path):
    template = repository(tmp_path / "service-template")
    for name in ("billing", "search"):
        git(tmp_path, "clone", template, name)
        assert work(tmp_path / name) == name


GONE = [
    "code/shop-feature",
    "me/.codex/worktrees/ab12/shop",
    "me/conductor/workspaces/shop/oslo",
    "me/.warp/worktrees/shop/feat/audio",
    "code/shop.worktrees/fix",
    "code/shop/.worktrees/x",
    "code/shop/packages/web",
]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("exists", [True, False])
def test_worktrees_that_are_gone_join_their_repository(memory, work, tmp_path, order, exists):
    if exists:
        repository(tmp_path / "code/shop", SHOP)
    talks = [session(tmp_path / "code/shop", "feature"), *(session(tmp_path / path, "feature") for path in GONE)]
    work(*talks[::order])
    assert sizes(memory) == {"shop": 8}
    assert memory.verify().ok


def test_a_dry_run_counts_a_tools_worktrees_as_one_project(memory, tmp_path):
    for name in ("oslo", "lima", "rome"):
        Claude(name, f"/home/me/conductor/workspaces/shop/{name}").user("Hello.").write(tmp_path / f"{name}.jsonl")
    preview = memory.import_history([tmp_path], dry_run=True).projects
    assert [(added.project, added.sessions) for added in preview] == [("shop", 3)]
    assert memory.import_history([tmp_path]).projects == preview


@pytest.mark.parametrize("order", [1, -1])
def test_a_commit_or_a_push_shows_where_a_worktree_belongs(memory, work, tmp_path, order):
    shop = repository(tmp_path / "shop", SHOP)
    made = commit(shop, "Mend the login")
    talks = [
        session(shop),
        session("/gone/one", "fix", ("git commit -m 'Mend the login'", f"[fix {made[:7]}] Mend the login")),
        session("/gone/two", "fix", push("example.test:team/shop.git")),
        session(
            "/gone/three", "fix", ("git worktree list", f"{shop}  {made[:7]} [main]\n/gone/three  {made[:7]} [fix]")
        ),
    ]
    work(*talks[::order])
    assert sizes(memory) == {"shop": 4}


def test_a_folder_of_worktrees_may_be_spelt_in_several_ways(work):
    assert {work(session(f"/code/shop{mark}worktrees/fix")) for mark in ("__", "-", "/.")} == {"shop"}


def test_a_new_clone_finds_history_by_the_remote_that_it_pushed_to(memory, work, tmp_path):
    work(session("/old-laptop/shop", "fix", push(SHOP)))
    assert work(repository(tmp_path / "elsewhere", SHOP)) == "shop"


def test_folders_that_only_look_alike_stay_apart(memory, work, tmp_path):
    base = repository(tmp_path / "base")
    made = commit(base, "Add a linter")
    git(tmp_path, "clone", base, "billing")
    shutil.rmtree(base)
    work(
        session("/a/api"),
        session("/b/api"),
        session("/a/api-docs"),
        session("/a/shop", "main", push(SHOP)),
        session("/a/shop-admin", "admin", push("git@example.test:team/admin.git")),
        session("/a/notes", "main", ("cd ../shop && git push", push(SHOP)[1])),
        session(base, "main", ("git commit", f"[main {made[:7]}] Add a linter")),
        tmp_path / "billing",
    )
    assert list(sizes(memory).values()) == [1] * 8


def test_doctor_offers_what_is_doubtful(memory, work):
    work(session("/a/api"), session("/b/api"), session("/home/me/.codex/worktrees/ab12/api"))
    work(session("/a/api-v2", "rewrite"))
    assert len(sizes(memory)) == 4
    checks = cli_json(memory, "doctor", check=False)["checks"]
    offers = sorted(check["detail"].split("`")[1] for check in checks if check["name"] == "projects")
    assert offers == [f"reverie projects merge {pair}" for pair in ("ab12/api api", "ab12/api b/api", "api-v2 api")]


def test_a_guess_adds_nothing_to_a_project_that_a_token_reads(memory, work):
    work(session("/code/shop"))
    memory.create_token("guest", role="reader", projects=["shop"])
    assert work(session("/code/shop-fix", "fix")) == "shop-fix"


def test_a_clone_is_told_how_to_reach_a_project_of_its_name(memory, tmp_path):
    memory.import_history([session("/elsewhere/tool").write(tmp_path / "s.jsonl")], project="cli")
    clone, asked = repository(tmp_path / "cli"), ("recall", "otter", "--mode", "fast")
    command = cli_json(memory, *asked, cwd=clone)["notices"][0].split("`")[1]
    run_cli(memory, *command.split()[1:], cwd=clone)
    assert [hit["project"] for hit in cli_json(memory, *asked, cwd=clone)["hits"]] == ["cli"]


@pytest.mark.parametrize("exclusion", ['exclude_projects = ["client-*"%s]', 'exclude_paths = ["*/client-acme"%s]'])
def test_an_excluded_worktree_stays_out_once_it_is_gone(open_memory, database, tmp_path, exclusion):
    client = repository(tmp_path / "client-acme")
    git(client, "worktree", "add", tmp_path / "fix-login")
    path = session(tmp_path / "fix-login/src").write(tmp_path / "s.jsonl")
    memory = open_memory(database, "[import]\n" + exclusion % "")
    assert memory.import_history([path]).messages == 0
    git(client, "worktree", "remove", tmp_path / "fix-login")
    assert open_memory(memory, "[import]\n" + exclusion % ', "other"').import_history([path]).messages == 0
    assert b"otter" not in every_byte(memory)
    assert (
        open_memory(memory, "[import]\n" + exclusion.replace("client", "x") % "").import_history([path]).messages == 1
    )


def test_a_worktree_that_was_gone_before_any_import_is_excluded_by_its_evidence(open_memory, tmp_path):
    remote = "git@example.test:team/client-acme.git"
    talks = [
        session("/gone/fix-login", "fix", push(remote)),
        session("/home/me/conductor/workspaces/client-acme/oslo"),
        Codex(cwd="/gone/other", git={"repository_url": remote}).user("otter"),
    ]
    paths = [talk.write(tmp_path / f"{number}.jsonl") for number, talk in enumerate(talks)]
    assert open_memory("sqlite", '[import]\nexclude_projects = ["client-*"]').import_history(paths).messages == 0


def test_the_empty_git_folder_of_codexs_sandbox_makes_no_repository(local_memory, tmp_path):
    for name in (".git", "shop", "blog"):
        (tmp_path / "scratch" / name).mkdir(parents=True)
    talks = [Claude(name, tmp_path / "scratch" / name).user("otter") for name in ("shop", "blog")]
    local_memory.import_history([talk.write(tmp_path / f"{number}.jsonl") for number, talk in enumerate(talks)])
    assert {project.name for project in local_memory.list_projects().projects} == {"shop", "blog"}
