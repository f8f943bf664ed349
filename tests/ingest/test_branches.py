"""A session whose agent records no branch gets the one that was checked out when it began."""

from tests.sources.formats import gemini
from tests.support.repositories import git, repository
from tests.support.transcripts import write_lines


def test_the_branch_comes_from_the_log_of_head(local_memory, tmp_path, monkeypatch):
    def on(day):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2026-03-{day:02}T09:00:00Z")

    on(2)
    shop = repository(tmp_path / "shop")
    for day, arguments in [(3, ["-c", "feat/retries"]), (4, ["--detach"]), (5, ["-c", "fix"])]:
        on(day)
        git(shop, "switch", *arguments)
    (history := tmp_path / "history").mkdir()
    (history / ".project_root").write_text(str(shop))
    for day in range(1, 6):
        at = f"2026-03-{day:02}T10:00:00Z"
        header, *talk = gemini()
        lines = [header | {"sessionId": f"day{day}", "startTime": at}, *(line | {"timestamp": at} for line in talk)]
        write_lines(history / f"chats/session-{day}.jsonl", lines)

    local_memory.import_history([history / "chats"])

    branches = {session.id: session.branch for session in local_memory.list_sessions().sessions}
    assert branches == {"day1": None, "day2": "main", "day3": "feat/retries", "day4": None, "day5": "fix"}
