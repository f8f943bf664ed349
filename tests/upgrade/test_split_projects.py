"""Projects that the first release split are joined by `maintain`."""

from reverie import Memory
from tests.ingest.test_repositories import GONE, SHOP, push, session, sizes
from tests.support.repositories import git, repository


def test_the_clear_ones_are_joined_with_their_notes(in_first_release, tmp_path):
    home, shop = tmp_path / "home", repository(tmp_path / "code/shop", SHOP)

    def imports(*folders):
        talks = [session(folder, "feature") for folder in folders]
        paths = [talk.write(tmp_path / f"in/{talk.shared['sessionId']}.jsonl") for talk in talks]
        return "import_history", {"paths": paths}

    note = "remember", {"text": "Prices are cents.", "project": "shop"}
    in_first_release(home, imports(shop), imports(*(tmp_path / path for path in GONE), "/a/api", "/b/api"), note)
    git(shop, "remote", "set-url", "origin", "git@example.test:acme/store.git")
    assert len(in_first_release(home, imports(shop), ("list_projects", {}))[1]["projects"]) == 9

    with Memory(home) as memory:
        assert set(memory.maintain().joined.values()) == {"shop"}
        assert sizes(memory) == {"shop": 9, "api": 1, "b/api": 1}
        assert "Prices are cents." in memory.briefing(project="shop").text
        assert memory.import_history([tmp_path / "in"]).messages == 0
        assert memory.verify().ok


def test_a_repository_that_is_gone_gives_its_name_and_may_have_been_renamed(in_first_release, tmp_path):
    talks = [
        session("/work/depot"),
        session("/work/depot.worktrees/fix"),
        session("/home/ana/conductor/workspaces/shop/oslo", "one", push("git@example.test:team/store.git")),
        session("/home/ana/conductor/workspaces/shop/lima", "two", push(SHOP)),
    ]
    paths = [talk.write(tmp_path / f"in/{number}.jsonl") for number, talk in enumerate(talks)]
    assert len(in_first_release(tmp_path / "home", ("import_history", {"paths": paths}))[0]["projects"]) == 4
    with Memory(tmp_path / "home") as memory:
        assert memory.maintain().ok and sizes(memory) == {"depot": 2, "shop": 2}
