from sqlalchemy import insert, select

from reverie.store.schema.export import counted


def test_what_metrics_counted_in_either_project_stays_counted(memory):
    memory.add_messages([{"project": name, "session": name, "text": "Hello."} for name in ("shop", "site")])
    with memory.context.store.write() as connection:
        shop, site = (memory.context.existing(connection, name).id for name in ("shop", "site"))
        rows = [(shop, 1, 5), (shop, 2, 9), (shop, 3, 1), (site, 2, 4), (site, 3, 7), (site, 4, 0)]
        connection.execute(insert(counted).values(rows))
    memory.merge_projects("shop", "site")
    with memory.context.store.read() as connection:
        assert sorted(connection.execute(select(counted))) == [(site, 1, 5), (site, 2, 9), (site, 3, 7), (site, 4, 0)]
