import pytest

from reverie import ReverieError
from reverie.operations import briefing, verifying


def broken(*_arguments):
    raise KeyError("a fault")


def test_only_a_small_store_is_verified_to_explain_an_unexpected_error(memory, monkeypatch):
    monkeypatch.setattr(briefing, "compose", broken)
    with pytest.raises(KeyError):  # The store is sound, so nothing hides the fault.
        memory.briefing()
    memory.add_messages([{"session": "s", "text": "Hello"}] * 5001)
    monkeypatch.setattr(verifying.VerifyOperations, "_checked_store", broken)

    with pytest.raises(ReverieError, match=r"KeyError.*reverie verify") as failed:
        memory.briefing()

    assert failed.value.code == "internal_error"
