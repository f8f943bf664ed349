import shutil
import subprocess

import pytest

from reverie import ReverieError
from reverie.projects.locations import normal_remote
from tests.support.inspection import every_byte, texts
from tests.support.transcripts import Claude, Codex, make_repository


def worked_in(memory, folder, session, text, tmp_path):
    imported = memory.import_history([Claude(session, folder).user(text).write(tmp_path / f"{session}.jsonl")])
    return imported.projects[0].project


def test_two_repositories_with_one_name_share_nothing(memory, tmp_path):
    assert worked_in(memory, make_repository(tmp_path / "a/api"), "s1", "otter", tmp_path) == "api"
    assert worked_in(memory, make_repository(tmp_path / "b/api"), "s2", "heron", tmp_path) == "b/api"
    assert (texts(memory, "otter", project="api"), texts(memory, "otter", project="b/api")) == (["otter"], [])
    with pytest.raises(ReverieError, match="no session"):
        memory.show_session("s1", project="b/api")


def test_worktrees_and_subfolders_share_their_repository_even_once_deleted(memory, tmp_path):
    main, worktree = tmp_path / "shop", tmp_path / "feature"
    (main / "src").mkdir(parents=True)
    git = ["git", "-C", main, "-c", "user.name=test", "-c", "user.email=test@example.test"]
    for command in (["init"], ["commit", "--allow-empty", "-m", "start"], ["worktree", "add", worktree]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    assert worked_in(memory, worktree, "s1", "x", tmp_path) == "shop"
    assert worked_in(memory, main / "src", "s2", "x", tmp_path) == "shop"
    shutil.rmtree(worktree)
    assert worked_in(memory, worktree / "docs", "s3", "x", tmp_path) == "shop"


def test_clones_share_a_project_and_a_reused_path_does_not(memory, tmp_path):
    one = make_repository(tmp_path / "one", "git@example.test:team/shop.git")
    two = make_repository(tmp_path / "two", "https://me:hunter2@example.test/Team/shop")
    assert worked_in(memory, one, "s1", "x", tmp_path) == worked_in(memory, two, "s2", "x", tmp_path) == "one"
    elsewhere = Codex(cwd="/gone/shop", git={"repository_url": "ssh://git@example.test:22/team/shop.git"}).user("x")
    assert memory.import_history([elsewhere.write(tmp_path / "c.jsonl")]).projects[0].project == "one"
    shutil.rmtree(one)
    assert worked_in(memory, make_repository(one, "git@example.test:other/thing"), "s3", "x", tmp_path) != "one"


@pytest.mark.parametrize("login", ["bob:Zq8xK2/mPv9Lw4Tn=", "bob:/mPv9", "bob:12/mPv9", "bob@a.test:Zq@8/x@K2/mPv9"])
def test_a_password_with_a_slash_is_no_part_of_a_remote(local_memory, tmp_path, login):
    plain = make_repository(tmp_path / "one", "git@example.test:team/@shop.git")
    clone = make_repository(tmp_path / "two", f"https://{login}@example.test/team/@shop.git")
    assert worked_in(local_memory, plain, "s1", "x", tmp_path) == worked_in(local_memory, clone, "s2", "x", tmp_path)
    assert b"mpv9" not in every_byte(local_memory).lower()


@pytest.mark.parametrize("login", ["bob.smith:12/x", "bob:12/x", "bob@a.test:12/x/y", "bob.smith:/x", "bob:12/x@y"])
def test_a_password_that_starts_like_a_port_is_no_part_of_a_remote(login):
    for place in ("forge/shop", "example.test:8443/team/@shop.git", "[::1]:8443/shop"):
        assert normal_remote(f"https://{login}@{place}") == normal_remote(f"https://{place}")


def test_a_domain_after_an_at_sign_shows_that_a_port_was_a_password():
    assert normal_remote("https://bob.smith:12/x/@example.test/shop") == "example.test/shop"
    assert normal_remote("https://bob.smith:12/x@example.test") == "example.test"


@pytest.mark.parametrize(
    ("remote", "key"),
    [
        ("https://forge:8443/group/shop.git", "forge/group/shop"),
        ("https://forge/a/shop@v2", "forge/a/shop@v2"),
        ("https://example.test:8443/a/shop@v2.1.git", "example.test/a/shop@v2.1"),
        ("https://example.test:8443/a/@team/shop", "example.test/a/@team/shop"),
        ("https://192.0.2.7:8443/bob@a.test/shop", "192.0.2.7/bob@a.test/shop"),
        ("ssh://git@forge:22/a/b", "forge/a/b"),
        ("ssh://git@example.test:22/bob@a.test/shop", "example.test/bob@a.test/shop"),
        ("https://example.test/bob@a.test/shop.git", "example.test/bob@a.test/shop"),
        ("https://bob:pass@example.test:8443/bob@a.test/shop", "example.test/bob@a.test/shop"),
        ("http://localhost:3000/bob@a.test/shop", "localhost/bob@a.test/shop"),
        ("http://forge:3000/@team/shop@2.git", "forge/@team/shop@2"),
        ("ssh://git@example.test:team/shop@2", "example.test/team/shop@2"),
        ("git@forge:team/bob@a.test/shop", "forge/team/bob@a.test/shop"),
        ("file://C:/bob@a.test/shop", "c//bob@a.test/shop"),
    ],
)
def test_an_at_sign_in_the_path_of_a_remote_stays(remote, key):
    assert normal_remote(remote) == key


def test_a_folder_named_personal_is_not_the_personal_project(local_memory, tmp_path):
    assert worked_in(local_memory, "/work/personal", "s1", "x", tmp_path) == "work/personal"


def test_a_renamed_project_keeps_its_folders_and_old_name(memory, tmp_path):
    worked_in(memory, "/work/shop", "s1", "otter", tmp_path)
    memory.add_messages([{"project": "taken", "session": "s", "text": "x"}])
    with pytest.raises(ReverieError, match="merge"):
        memory.rename_project("shop", "taken")
    memory.rename_project("shop", "store")
    assert worked_in(memory, "/work/shop", "s2", "x", tmp_path) == "store"
    assert memory.recall("otter", project="shop").hits[0].project == "store"


def test_a_merge_moves_everything_and_counts_repeats_once(memory, tmp_path):
    talk = Claude("s1", "/old/shop").user("otter").assistant("heron")
    memory.import_history([talk.write(tmp_path / "s1.jsonl")])
    memory.import_history([talk.user("walrus").write(tmp_path / "copy.jsonl")], project="new")
    worked_in(memory, "/old/shop", "s2", "pelican", tmp_path)
    memory.build_index()
    assert memory.merge_projects("shop", "new").sessions_moved == 2
    assert [(project.name, project.sessions) for project in memory.list_projects().projects] == [("new", 3)]
    for word in ("otter", "walrus", "pelican"):
        assert texts(memory, word, project="new", mode="fast") == [word]
    assert memory.usage().responses == 1
    assert memory.build_index().embedded == 1
    assert worked_in(memory, "/old/shop", "s3", "x", tmp_path) == "new"
