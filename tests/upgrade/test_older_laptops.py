"""A team upgrades its server first, and its laptops one by one."""

from tests.team.serving import Served


def test_a_laptop_of_the_first_release_still_speaks_for_its_person(in_first_release, local_memory, tmp_path):
    with Served(local_memory) as server:
        *_, stored = in_first_release(
            tmp_path / "laptop",
            ("add_messages", {"messages": [{"project": "shop", "session": "s", "text": "Hello."}]}),
            ("join_team", {"url": server.url, "token": server.token("agent"), "projects": ["shop"]}),
            ("remember", {"text": "Never deploy on Fridays.", "project": "shop"}),
        )

    assert local_memory.kg_get_node(stored["id"]).authority == "user"
    assert local_memory.show_session("s").events[0].text == "Hello."
