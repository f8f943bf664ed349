import pytest

from reverie import ReverieError
from reverie.operations.memory import briefings


def test_an_unexpected_error_is_named_and_not_blamed_on_the_store(memory, monkeypatch):
    def broken(*_arguments, **_named):
        raise KeyError("a fault")

    monkeypatch.setattr(briefings, "compose", broken)
    with pytest.raises(ReverieError, match=r"KeyError.*reverie verify") as failed:
        memory.briefing()
    assert failed.value.code == "internal_error" and isinstance(failed.value.__cause__, KeyError)


def test_a_missing_column_is_not_called_damage(memory):
    with memory.context.store.write() as connection:
        connection.exec_driver_sql("ALTER TABLE projects RENAME COLUMN name TO title")
    with pytest.raises(ReverieError) as failed:
        memory.list_projects()
    assert failed.value.code == "internal_error"
