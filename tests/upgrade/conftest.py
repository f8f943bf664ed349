import pytest

from tests.support.first_release import call_first_release, unpack_first_release


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    return unpack_first_release(tmp_path_factory.mktemp("first-release"))


@pytest.fixture
def in_first_release(first_release):
    """Makes calls, each an operation's name and its arguments, to the store in a home. Returns their results."""

    def call(home, *calls):
        home.mkdir(exist_ok=True)
        (home / "reverie.toml").write_text("[embedding]\nenabled = false")
        return call_first_release(first_release, home, calls)

    return call
