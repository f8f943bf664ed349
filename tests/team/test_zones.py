from reverie.zones import in_zone
from tests.interfaces.test_local_days import EVENING, LOS_ANGELES, talk_at


def test_a_server_answers_in_the_laptops_zone(local_server, laptop, tmp_path):
    talk_at(laptop, tmp_path, EVENING)
    laptop.join_team(local_server.url, token=local_server.token("agent"), projects=["shop"])
    with in_zone(LOS_ANGELES):  # The server's threads stay in the machine's zone.
        assert [row.day for row in laptop.usage(project="shop", by="day").rows] == ["2026-03-04"]
        assert laptop.recall("kiln", project="shop", until="2026-03-04", mode="fast").hits
    with in_zone("Asia/Tokyo"):
        assert not laptop.recall("kiln", project="shop", until="2026-03-04", mode="fast").hits
