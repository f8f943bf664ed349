import pytest

from reverie.interfaces.doctor.servers import Started
from tests.hooks.homes import THEIRS
from tests.support.transcripts import make_repository


@pytest.fixture(autouse=True)
def patient_hooks(scratch_home, monkeypatch):
    """Tests of the deadline set their own. No other should fail because the machine is busy."""
    monkeypatch.setenv("REVERIE_HOOK_SECONDS", "120")


@pytest.fixture
def shop(tmp_path):
    return make_repository(tmp_path / "shop", "git@example.com:acme/shop.git")


@pytest.fixture
def home(scratch_home, tmp_path, monkeypatch):
    monkeypatch.setenv("REVERIE_HOME", str(tmp_path))
    (tmp_path / "reverie.toml").write_text("[embedding]\nenabled = false\n")
    monkeypatch.setattr("reverie.interfaces.doctor.agents.start", lambda _launch: Started([], 0))  # See test_doctor.
    monkeypatch.setattr("reverie.interfaces.doctor.agents.hooks_that_codex_skips", lambda _agent: [])  # See there too.
    for name, text in THEIRS.items():
        (scratch_home / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch_home / name).write_bytes(text.encode())
    return scratch_home
