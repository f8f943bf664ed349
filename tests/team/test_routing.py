"""Where a laptop's calls run. The first tests walk the registry, so they cover an operation once it is declared."""

import json

import pytest

from reverie import ReverieError
from reverie.interfaces.working_folder import caller_in
from reverie.operations.registry import OPERATIONS
from tests.support.inspection import every_byte
from tests.support.transcripts import Claude, make_repository
from tests.team.walking import furnish, remote_operations, variants

NO_MODEL = "[embedding]\nenabled = false"
KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
SERVERS_ALONE = {"kg_query_cypher", "kg_schema_info", "growth", "get_rem_pipeline_state", "list_rem_runs"}


def scoped(*scopes):
    return {name for name, operation in OPERATIONS.items() if operation.route.scope in scopes}


FIXED = scoped("server", "laptop", "upkeep")


@pytest.fixture
def laptop(open_memory):
    return open_memory("sqlite", NO_MODEL)


@pytest.fixture
def team(serve, open_memory, laptop):
    """The memory of a server with which the laptop shares `shop`."""
    server = serve(open_memory("sqlite", NO_MODEL))
    say(laptop, "shop", "Hello")
    laptop.join_team(server.url, token=server.token("admin"), projects=["shop"])
    return server.memory


def say(memory, project, text, session="s", **more):
    return memory.add_messages([{"project": project, "session": session, "text": text, **more}])


def answer(memory, name, arguments):
    try:
        return memory.call(name, arguments)
    except ReverieError as error:
        return error.as_json()


def test_every_route_names_real_arguments_and_every_read_of_everything_is_merged():
    for operation in remote_operations():
        route = operation.route
        named = {*route.projects, *route.ids, route.session, route.source_session} - {None}
        assert named - {"project"} <= {parameter.name for parameter in operation.parameters}
        required = {parameter.name for parameter in operation.parameters if parameter.default is parameter.empty}
        if operation.role == "reader" and route.scope in ("folder", "every_project") and not required & named:
            assert route.merge or operation.name in SERVERS_ALONE, operation.name


def test_nothing_done_in_a_private_folder_goes_out(team, laptop, wire, tmp_path):
    diary = laptop.acting_for(caller_in(str(make_repository(tmp_path / "diary")), is_person=True))
    diary.remember("A first note")
    aim = furnish(diary, "diary", "zanzibar")
    left_out = scoped("server", "every_project", "both")  # A text is erased everywhere.

    for operation in sorted(remote_operations(), key=lambda operation: operation.role != "reader"):
        for arguments in variants(operation, aim | {"name": "diary"}) if operation.name not in left_out else ():
            if "all_projects" not in arguments:
                wire.clear()
                answer(diary, operation.name, arguments)
                assert wire == [], (operation.name, arguments)


@pytest.mark.parametrize("project", ["shop", "diary"])
def test_a_read_finds_on_either_side_what_one_store_would(team, laptop, open_memory, project):
    alone = open_memory("sqlite", NO_MODEL)
    say(laptop, "diary", "Hello", session="d")
    aims = {memory: furnish(memory, project, "zanzibar") for memory in (alone, laptop)}

    for operation in remote_operations():
        if operation.role == "reader" and operation.name not in FIXED:
            for asked in zip(*(variants(operation, aim) for aim in aims.values()), strict=True):
                expected, found = (
                    json.dumps(answer(memory, operation.name, arguments))
                    for memory, arguments in zip(aims, asked, strict=True)
                )
                if operation.name not in SERVERS_ALONE or asked[0].keys() & {"project", "sessionId"}:
                    signs = ("zanzibar", '"code"', f'"{project}"')
                    assert [sign in found for sign in signs] == [sign in expected for sign in signs], (asked, found)


def test_lists_of_everything_page_through_both_sides(team, laptop, clock, tmp_path):
    notes = []
    for number in range(7):
        clock.advance(minutes=1)
        project = "shop" if number % 3 else "diary"
        notes.append(laptop.remember(f"Shelf {number} holds teapots", project=project).id)
        laptop.import_history(Claude(project).user("Hi").assistant("Hello").write(tmp_path / project), project=project)

    pages = [laptop.kg_browse_nodes(limit=2)]
    while pages[-1].next:
        pages.append(laptop.kg_browse_nodes(limit=2, cursor=pages[-1].next))

    assert [node.id for page in pages for node in page.nodes] == notes[::-1]
    assert [row.project for row in laptop.daily_usage().rows] == ["diary", "shop"]


def test_conflicts_of_both_sides_are_counted_and_settled(team, laptop, clock):
    for project in ("diary", "shop"):
        for rule in ("Always use tabs", "Never use tabs"):
            clock.advance(minutes=1)
            laptop.remember(rule, type="Preference", project=project)

    pages = [laptop.list_conflicts(limit=1, offset=offset) for offset in (0, 1)]

    assert [(page.total, page.conflicts[0].project) for page in pages] == [(2, "shop"), (2, "diary")]
    assert [laptop.settle_conflict(page.conflicts[0].id, "keep_new").project for page in pages] == ["shop", "diary"]


def test_values_with_no_project_are_read_where_they_were_put(team, laptop, wire):
    laptop.put_values("shelf", [{"key": "k", "value": '"kept"'}])

    assert [found.value for found in laptop.get_values("shelf").values] == ['"kept"']
    assert laptop.search_values().values and laptop.list_shelves().shelves == ["shelf"] and wire == []


def test_a_shared_value_is_masked_as_a_private_one_is(team, laptop, wire):
    value = json.dumps({"note": "<private>unshared", "more": f"line\n{KEY}", "count": 1})
    for project in ("diary", "shop"):
        laptop.put_values("shelf", [{"key": "k", "value": value}], project=project)
        with pytest.raises(ReverieError, match="may not hold a secret"):
            laptop.put_values("shelf", [{"key": KEY, "value": "1"}], project=project)

    assert len({laptop.get_values("shelf", project=project).values[0].value for project in ("diary", "shop")}) == 1
    assert KEY not in "".join(wire)


def test_a_note_goes_where_its_session_is(team, laptop):
    say(laptop, "diary", "Hello", session="d")

    stored = [laptop.remember(f"Noted in {session}", session=session) for session in ("s", "d", "still-going")]

    assert [note.project for note in stored] == ["shop", "diary", "default"]
    assert team.kg_get_node(stored[0].id).text == "Noted in s"


def test_a_personal_note_is_revised_from_a_shared_folder_without_the_server(local_server, laptop, wire, tmp_path):
    shop = laptop.acting_for(caller_in(str(make_repository(tmp_path / "shop")), is_person=True))
    shop.join_team(local_server.url, token=local_server.token("agent"), projects=["."])
    old = laptop.remember("I like tea", project="personal").id
    wire.clear()

    new = shop.remember("I like coffee", supersedes=old)
    shop.retract(new.id, reason="An unshared reason")

    assert (new.project, wire) == ("personal", [])


def test_a_renamed_project_stays_shared(team, laptop):
    laptop.rename_project("shop", "store")

    say(laptop, "store", "Said after it")
    note = laptop.remember("Stored after it", project="store")

    assert (team.show_session("s", project="store").messages, team.kg_get_node(note.id).project) == (2, "store")


@pytest.mark.parametrize("target", ["text", "import_id"])
def test_an_erasure_across_private_and_shared_projects_reaches_and_counts_both(team, laptop, target):
    said = [{"project": project, "session": project, "text": "the zanzibar plan"} for project in ("diary", "shop")]
    aim = {target: {"text": "zanzibar", "import_id": laptop.add_messages(said).import_id}[target]}

    results = [laptop.erase(**aim, dry_run=dry_run) for dry_run in (True, False)]

    assert [(result.messages, sorted(result.projects)) for result in results] == [(2, ["diary", "shop"])] * 2
    assert b"zanzibar" not in every_byte(laptop) + every_byte(team)


def test_erasing_a_shared_project_says_that_it_is_still_shared(team, laptop):
    assert "reverie leave" in laptop.erase(project="shop").notices[-1]
