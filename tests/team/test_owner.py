"""The owner of a joined laptop controls their private projects, whatever the server's state."""

import pytest

from tests.support.inspection import texts
from tests.support.transcripts import Claude, make_repository
from tests.team.test_laptop import inside, say


@pytest.mark.parametrize(("trouble", "state"), [("down", "unreachable"), ("revoked", "refused"), ("no admin", "ok")])
def test_private_projects_need_no_server(local_server, laptop, tmp_path, trouble, state):
    say(laptop, "shop", "The cart is slow")
    laptop.join_team(local_server.url, token=local_server.token("agent"), projects=["shop"])
    if trouble == "down":
        local_server.close()
    elif trouble == "revoked":
        local_server.memory.revoke_token("ana")
        with pytest.raises(Exception, match="kept on this machine"):
            say(laptop, "shop", "This one waits")

    assert laptop.import_history([Claude("d", "/work/diary").user("otter").write(tmp_path / "d.jsonl")]).messages == 1
    identity = laptop.whoami()
    assert (identity.server.state, "memory.erase" in identity.flags) == (state, True)
    assert "memory.erase" not in identity.server.flags
    assert [(project.name, project.shared) for project in laptop.list_projects().projects] == [
        ("diary", False),
        ("shop", True),
    ]
    assert texts(laptop, "otter", mode="fast") == ["otter"]
    assert laptop.maintain(project="diary").ok
    assert laptop.erase(session="d").messages == 1
    assert "this machine's store" in laptop.status().notices[-1]


def test_a_new_folder_can_be_tied_to_a_shared_project(local_server, laptop, tmp_path):
    say(laptop, "shop", "The cart is slow")
    laptop.join_team(local_server.url, token=local_server.token("agent"), projects=["shop"])
    clone = inside(laptop, make_repository(tmp_path / "store"))
    clone.merge_projects(".", "shop")
    assert texts(clone, "cart", mode="fast") == ["The cart is slow"]
