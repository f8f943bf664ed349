import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from reverie import ReverieError
from tests.support.inspection import texts

TOPICS = (("cat", "кошка"), ("rain", "дождь"), ("train", "поезд"))


class Embeddings(BaseHTTPRequestHandler):
    """A model of three topics, which it knows in two languages."""

    def do_POST(self):
        self.server.keys.append(self.headers["Authorization"])
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        topics = [[1 if set(topic) & set(text.split()) else -0.1 for topic in TOPICS] for text in asked]
        vectors = [row * self.server.repeats for row in topics]
        # Gemini leaves out an index of 0, and Text Embeddings Inference takes 32 inputs at most.
        rows = [{"embedding": row} | ({"index": index} if index else {}) for index, row in enumerate(vectors)]
        body = json.dumps({"data": rows[::-1]})
        self.send_response(self.server.status if len(asked) <= 32 else 413)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with HTTPServer(("127.0.0.1", 0), Embeddings) as server:
        server.keys, server.status, server.repeats = [], 200, 30
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def config(endpoint, model):
    return f'[embedding]\nmodel = "{model}"\nbase_url = "http://127.0.0.1:{endpoint.server_port}"'


def test_one_setting_selects_an_endpoint(open_memory, database, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-server")
    memory = open_memory(database, config(endpoint, "m"))
    memory.add_messages([{"session": word, "text": f"the {word} is here"} for word, _ in TOPICS])
    endpoint.status = 400
    with pytest.raises(ReverieError, match="endpoint"):
        memory.build_index()
    endpoint.status = 200
    assert memory.build_index().embedded == 3
    assert texts(memory, "дождь")[0] == "the rain is here"
    endpoint.status = 400
    answer = memory.recall("train")
    assert answer.hits[0].text == "the train is here" and "words alone" in answer.notices[0]
    assert set(endpoint.keys) == {"Bearer none"}


def test_a_process_that_started_before_a_change_of_model_does_not_undo_it(open_memory, database, endpoint):
    old = open_memory(database, config(endpoint, "old"))
    old.add_messages([{"session": "s", "text": "the cat is here"}])
    old.build_index()
    new = open_memory(old, config(endpoint, "new"))
    new.build_index()
    old.add_messages([{"session": "s", "text": "the rain is here"}])
    assert old.build_index().embedded == 1
    assert old.maintain().index.embedded == 0
    assert new.recall("cat").notices == []
    assert "restart" in old.recall("cat").notices[0]


def test_a_backlog_is_left_to_the_model_that_took_over_meanwhile(open_memory, database, endpoint):
    old = open_memory(database, config(endpoint, "old"))
    old.add_messages([{"session": "s", "text": f"cat {number}"} for number in range(600)])

    def interrupt(_done, _total):
        raise KeyboardInterrupt

    def change_model(_done, _total):
        new = open_memory(old, config(endpoint, "new"))
        with pytest.raises(KeyboardInterrupt):
            new.acting_for(new.context.caller, interrupt).build_index()
        assert not changed, "each process went on dropping the other's vectors"
        changed.append(new)

    changed = []
    old.acting_for(old.context.caller, change_model).build_index()
    assert 0 < changed[0].build_index().embedded < 600


def test_another_model_behind_the_same_name_is_refused(open_memory, database, endpoint):
    memory = open_memory(database, config(endpoint, "m"))
    memory.add_messages([{"session": "s", "text": "the cat is here"}], project="first")
    memory.remember("The cat is grey.", project="first")
    memory.build_index()
    endpoint.repeats = 60
    answer = memory.recall("cat")
    assert answer.hits and "180" in answer.notices[0]
    assert memory.call("kg_find_similar_decisions", {"topic": "cat", "project": "first"})
    memory.add_messages([{"session": "t", "text": "the rain is here"}], project="second")
    with pytest.raises(ReverieError, match="another name"):
        memory.build_index()
    assert memory.verify().ok
    assert open_memory(memory, config(endpoint, "m2")).build_index().embedded == 3
