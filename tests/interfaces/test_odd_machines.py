"""Machines that lack something, and what Reverie says there."""

import sqlite3
import sys

import pytest

from reverie import Memory, ReverieError
from reverie.index.models import embedder


def test_without_onnxruntime_recall_says_that_it_uses_words(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(embedder, "_loaded", {})
    with Memory(tmp_path) as memory:
        memory.add_messages([{"session": "s", "text": "The kiln cracked."}])
        assert memory.maintain().ok
        found = memory.recall("kiln")
        assert found.hits and "onnxruntime is not installed" in found.notices[0] and "words alone" in found.notices[0]
        with pytest.raises(ReverieError, match="onnxruntime is not installed"):
            memory.build_index()


def test_grpc_names_its_extra(open_memory, monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)
    memory = open_memory("sqlite", '[export.otlp]\nendpoint = "http://127.0.0.1:1"\nprotocol = "grpc"')
    memory.add_messages([{"session": "s", "text": "The kiln cracked."}])
    with pytest.raises(ReverieError, match="its `grpc` extra"):
        memory.push()


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(ReverieError, match=r"needs SQLite 3\.35"), Memory(tmp_path) as memory:
        memory.status()


def test_the_model_can_be_fetched_through_a_socks_proxy(monkeypatch):
    """The hub's client refuses to start with such a proxy unless `socksio` is installed."""
    from huggingface_hub.utils._http import default_client_factory

    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:1")
    with default_client_factory() as client:
        assert not client.is_closed
