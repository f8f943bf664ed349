import os
import shutil

import pytest

from reverie.briefing.files import briefed_folders, forget_briefings, keep_briefing, read_briefing, replacing_briefings
from reverie.interfaces.hooks.context import fresh_briefing
from reverie.interfaces.working_folder import caller_in
from tests.support.interfaces import mcp_client, run_cli
from tests.support.transcripts import make_repository


def test_a_briefing_composed_before_a_write_is_never_kept(tmp_path):
    def overtaken():
        forget_briefings(tmp_path)
        keep_briefing(tmp_path, "/work/other", [], lambda: "begun after the write")
        return "stale"

    assert keep_briefing(tmp_path, "/work/shop", [], overtaken) == "stale"
    assert read_briefing(tmp_path, "/work/shop") is None
    assert briefed_folders(tmp_path) == ["/work/other"]
    assert len(os.listdir(tmp_path / "briefings")) == 2


@pytest.mark.skipif(os.name == "nt", reason="modes")
def test_only_the_owner_can_read_it(tmp_path):
    keep_briefing(tmp_path / "home", "/work/shop", [], lambda: "text")
    assert [path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")] == [0, 0, 0, 0]


def change_remote(shop, _folder):
    (shop / ".git/config").write_text('[remote "origin"]\n\turl = git@example.com:acme/shoq.git\n')


def clone_another(shop, _folder):
    shutil.rmtree(shop / ".git")
    make_repository(shop, "git@example.com:acme/blog.git")


def add_worktree(shop, folder):
    other = make_repository(shop.parent / "blog", "git@example.com:acme/blog.git")
    (folder / ".git").write_text(f"gitdir: {other / '.git'}\n")


@pytest.mark.parametrize("change", [change_remote, clone_another, add_worktree])
def test_a_folder_that_joins_another_project_loses_its_briefing(local_memory, shop, change):
    (folder := shop / "api").mkdir()
    local_memory.acting_for(caller_in(str(shop), is_person=True)).remember("Invoices are kept for ten years.")
    assert "ten years" in fresh_briefing(local_memory, str(folder))
    (shop / ".git/index").touch()
    assert "ten years" in read_briefing(local_memory.home, str(folder))
    change(shop, folder)
    assert read_briefing(local_memory.home, str(folder)) is None
    assert "ten years" not in fresh_briefing(local_memory, str(folder))


def test_a_kept_briefing_gains_the_later_word_that_only_vectors_show(local_memory, shop):
    here = local_memory.acting_for(caller_in(str(shop), is_person=True))
    here.remember("Use Postgres as the database.", type="Constraint", at="2026-03-01")
    here.add_messages([{"session": "s1", "text": "we're on MySQL now", "at": "2026-04-01"}])
    assert "Later (" not in fresh_briefing(local_memory, str(shop))
    local_memory.build_index()
    assert read_briefing(local_memory.home, str(shop)) is None
    assert "Later (" in fresh_briefing(local_memory, str(shop))


def test_a_process_that_replaces_briefings_leaves_no_gap_and_nothing_stale(tmp_path):
    keep_briefing(tmp_path, "/work/shop", [], lambda: "old")
    with replacing_briefings(tmp_path):
        forget_briefings(tmp_path, set())
        assert read_briefing(tmp_path, "/work/shop") == "old"
        keep_briefing(tmp_path, "/work/shop", [], lambda: forget_briefings(tmp_path) or "overtaken")
        assert read_briefing(tmp_path, "/work/shop") is None


@pytest.mark.anyio
async def test_a_write_by_command_or_tool_leaves_the_next_briefing_ready(local_memory, shop):
    fresh_briefing(local_memory, str(shop))

    run_cli(local_memory, "remember", "Invoices are kept for ten years.", cwd=shop)
    assert "ten years" in read_briefing(local_memory.home, str(shop))
    async with mcp_client(local_memory, cwd=shop) as tools:
        await tools.call_tool("remember", {"text": "Refunds take five days."})
    assert "five days" in read_briefing(local_memory.home, str(shop))
    run_cli(local_memory, "erase", "--text", "ten years", "--yes", cwd=shop)
    assert "ten years" not in read_briefing(local_memory.home, str(shop))


def test_a_briefing_that_cannot_be_removed_is_emptied(tmp_path, monkeypatch):
    def as_on_windows_while_it_is_read(path):
        raise PermissionError(path)

    keep_briefing(tmp_path, "/work/shop", [], lambda: "stale")
    monkeypatch.setattr(os, "remove", as_on_windows_while_it_is_read)
    forget_briefings(tmp_path)
    assert read_briefing(tmp_path, "/work/shop") is None
