import pytest

from reverie.board.items import open_items
from reverie.operations.caller import Caller
from reverie.projects.catalog import find_project
from tests.board.boards import Board, refusal
from tests.support.inspection import every_byte, row_counts
from tests.support.interfaces import cli_json, mcp_client, run_cli


@pytest.fixture
def board(memory):
    return Board(memory).add(spec="", sprint1="spec", sprint2="spec", card="sprint1 sprint2")


def outline(branches):
    return [(branch.title + "*" * branch.repeated, *outline(branch.children)) for branch in branches]


def test_edit_link_and_unlink(memory, board, clock):
    clock.advance(hours=1)
    memory.edit_item("shop", board["card"], description="In detail")
    edited = memory.edit_item("shop", board["card"], title="Send it")
    assert (edited.title, edited.description, edited.updated_at) == ("Send it", "In detail", clock.now)
    assert memory.edit_item("shop", board["card"], description="").description is None

    assert memory.unlink_item("shop", board["card"], board["sprint1"]).parents == [board["sprint2"]]
    for _ in range(2):
        assert memory.link_item("shop", board["card"], board["spec"]).parents == [board["spec"], board["sprint2"]]


def test_bad_input_is_refused_and_leaves_nothing(memory, board):
    elsewhere = Board(memory, "other").add(spec="")["spec"]
    board.archive("sprint2")
    before = row_counts(memory)
    for code, action, arguments, options in [
        ("invalid_argument", memory.create_item, ("new", "epic", "x"), {}),
        ("invalid_argument", memory.create_item, ("new", "card", " "), {}),
        ("invalid_argument", memory.create_item, ("shop", "card", "x" * 1001), {}),
        ("invalid_argument", memory.create_item, ("shop", "spec", "x"), {"parents": [board["card"]]}),
        ("not_found", memory.create_item, ("shop", "card", "x"), {"parents": [board["spec"], elsewhere]}),
        ("conflict", memory.create_item, ("shop", "card", "x"), {"parents": [board["sprint2"]]}),
        ("invalid_argument", memory.link_item, ("shop", board["card"], board["card"]), {}),
        ("not_found", memory.unlink_item, ("shop", board["card"], board["spec"]), {}),
        ("invalid_argument", memory.edit_item, ("shop", board["card"]), {}),
        ("conflict", memory.edit_item, ("shop", board["sprint2"]), {"title": "x"}),
        ("not_found", memory.archive_tree, ("shop", "spec", elsewhere), {}),
        ("not_found", memory.archive_tree, ("new", "spec", elsewhere), {}),
    ]:
        assert refusal(action, *arguments, **options).code == code, arguments
    assert row_counts(memory) == before


def test_listing_is_in_order_of_creation_and_in_pages(memory, board):
    first = memory.list_items("shop", limit=3)
    rest = memory.list_items("shop", limit=3, cursor=first.next)
    assert ([item.title for item in first.items + rest.items], rest.next) == (list(board), None)
    assert [item.title for item in memory.list_items("shop", entity_type="sprint").items] == ["sprint1", "sprint2"]


def test_the_tree_shows_an_item_under_each_parent(memory, board):
    assert outline(memory.show_tree("shop").roots) == [("spec", ("sprint1", ("card",)), ("sprint2", ("card*",)))]
    assert outline(memory.show_tree("shop", root=board["sprint2"]).roots) == [("sprint2", ("card",))]
    board.archive("spec")
    board.restore("card")
    assert outline(memory.show_tree("shop").roots) == [("card",)]


def test_secrets_are_masked(memory):
    hidden = "<private>swordfish</private>"
    card = memory.create_item("shop", "card", f"a {hidden}", description=hidden).id
    memory.edit_item("shop", card, title=f"b {hidden}")
    memory.archive_tree("shop", "card", card, reason=hidden)
    assert b"swordfish" not in every_byte(memory)


def test_a_board_out_of_reach_is_like_one_that_does_not_exist(memory, board):
    outsider = memory.acting_for(Caller(is_owner=True, project_ids=frozenset()))
    assert refusal(outsider.list_items, "shop").message == "There is no project 'shop'."
    assert refusal(outsider.archive_tree, "shop", "spec", board["spec"]).message == "There is no project 'shop'."
    assert refusal(outsider.create_item, "shop", "card", "x").code == "permission_denied"


def test_a_merged_board_keeps_its_links_and_its_archives(memory, board):
    Board(memory, "mall").add(ideation="")
    board.archive("sprint1")
    memory.remember("Sprints last a week", project="shop", item=board["card"])
    memory.merge_projects("shop", "mall")
    assert memory.archive_tree("mall", "card", board["card"], dry_run=True).kg_impact.nodes_kept == 1
    with memory.context.store.read() as connection:
        target = find_project(connection, "mall")
        assert [item.title for item in open_items(connection, target.id)] == ["ideation", "spec", "sprint2", "card"]
    board.board_id = "mall"
    assert board.restore("sprint1") == {"sprint1"}
    assert board.archive("spec") == set(board)


def test_the_command_line(local_memory):
    board = Board(local_memory).add(spec="")
    card = cli_json(local_memory, "board", "add", "shop", "card", "[red]\x1b[2J", "--parents", board["spec"])["id"]
    assert f"└─ {card}  [red]\ufffd[2J" in run_cli(local_memory, "board", "tree", "shop").stdout
    assert "Archived 1 spec, 1 card." in run_cli(local_memory, "board", "archive", "shop", "spec", board["spec"]).stdout


@pytest.mark.anyio
async def test_an_agent_works_a_board_over_mcp(local_memory):
    board = Board(local_memory).add(spec="", card="spec")
    async with mcp_client(local_memory, "--tools", "board") as client:
        assert {"show_tree", "restore_tree"} <= {tool.name for tool in (await client.list_tools()).tools}
        assert not (await client.call_tool("show_tree", {"board_id": "shop"})).is_error
        await client.call_tool("archive_tree", {"board_id": "shop", "entity_type": "card", "entity_id": board["card"]})
    assert board.live() == {"spec"}
