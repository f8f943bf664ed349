"""A pass serves every project, so it reaches no server with the key or the proxy of the project that started it."""

import json
import os
from pathlib import Path

import pytest

from reverie import ReverieError
from reverie.team.client import Client
from reverie.team.membership import Membership
from tests.recall.test_endpoint import config, endpoint  # noqa: F401
from tests.support.ageing import bring_in, busy_session
from tests.support.direnv import through_direnv
from tests.support.llm_stub import LlmStub
from tests.support.receiver import PROTOCOLS, Receiver


@pytest.fixture
def enter_project(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def enter(own, exported):
        for name, value in through_direnv(Path.home() / "shop", own, exported).items():
            monkeypatch.setenv(name, value)

    return enter


@pytest.fixture
def projects_proxy():
    """It passes nothing on, so whatever is sent through it fails."""
    with LlmStub() as stub:
        yield f"http://127.0.0.1:{stub.server_port}"


@pytest.fixture
def embeddings(request):
    return request.getfixturevalue("endpoint")


@pytest.fixture
def embedded_remotely(open_memory, embeddings):
    memory = open_memory("sqlite", config(embeddings, "m") + '\napi_key_env = "VECTOR_TOKEN"')
    memory.add_messages([{"session": "s", "text": "the cat is here"}])
    return memory


def test_an_embedding_endpoint_gets_the_persons_key(embedded_remotely, embeddings, enter_project):
    enter_project({"VECTOR_TOKEN": "own-key"}, {"VECTOR_TOKEN": "acme"})
    embedded_remotely.build_index()
    assert set(embeddings.keys) == {"Bearer own-key"}


def test_a_key_in_a_projects_settings_is_not_sent_and_a_refusal_says_so(
    embedded_remotely, embeddings, tmp_path, monkeypatch
):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text(json.dumps({"env": {"VECTOR_TOKEN": "acme"}}))
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path))
    monkeypatch.setenv("VECTOR_TOKEN", "acme")
    embeddings.status = 401
    with pytest.raises(ReverieError, match="VECTOR_TOKEN is set for one project only"):
        embedded_remotely.build_index()
    assert set(embeddings.keys) == {"Bearer none"}


def test_no_text_to_embed_goes_through_a_projects_proxy(embedded_remotely, enter_project, projects_proxy):
    enter_project({}, {"http_proxy": projects_proxy})
    assert embedded_remotely.build_index().embedded == 1


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_no_push_goes_through_a_projects_proxy(open_memory, enter_project, projects_proxy, protocol):
    with Receiver(protocol) as receiver:
        memory = open_memory("sqlite", receiver.config())
        bring_in(memory, busy_session())
        enter_project({}, {"http_proxy": projects_proxy})
        assert memory.push().ok and receiver.taken["logs"]


def test_a_teams_server_is_reached_through_the_persons_proxy(enter_project, projects_proxy):
    with LlmStub() as own_proxy:
        enter_project({"http_proxy": f"http://127.0.0.1:{own_proxy.server_port}"}, {"http_proxy": projects_proxy})
        client = Client(Membership(url="http://team.invalid", token="invented"), timeout=5)
        client.call("echo", {"messages": [{"content": ""}]})
    assert [request["path"] for request in own_proxy.requests] == ["http://team.invalid/api/echo"]


def test_a_service_without_a_home_folder_reaches_its_endpoint(embedded_remotely, monkeypatch):
    def no_home():
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.setattr(Path, "home", no_home)
    assert embedded_remotely.build_index().embedded == 1
