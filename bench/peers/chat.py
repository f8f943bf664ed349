"""Store one chat in a tool and ask it questions. It runs in that tool's own environment.

`chat.py measure TOOL JOB FOLDER` stores and asks. `chat.py search TOOL FOLDER QUERY` is for a tool with no command.
"""

import json
import sys
import time
from pathlib import Path

LIMIT = 10


def reverie(folder):
    from reverie import Memory

    memory = Memory(folder)

    def store(messages):
        memory.add_messages(messages)
        memory.build_index()

    def searcher(mode):
        return lambda query: [hit.id for hit in memory.recall(query, limit=LIMIT, mode=mode).hits]

    return store, {"fast": searcher("fast"), "default": searcher("default")}


def mempalace(folder):
    from mempalace import palace, searcher

    collection, ids = palace.get_collection(folder, create=True), {}

    def store(messages):
        texts = [f"{message['speaker']}: {message['text']}" for message in messages]
        ids.update(zip(texts, (message["id"] for message in messages), strict=True))
        places = [{"wing": "chat", "room": "general", "source_file": message["session"]} for message in messages]
        collection.upsert(ids=[message["id"] for message in messages], documents=texts, metadatas=places)

    def search(query):
        return [ids.get(hit["text"]) for hit in searcher.search_memories(query, folder, n_results=LIMIT)["results"]]

    return store, {"default": search}


def mem0(folder):
    from fastembed.common.model_management import ModelManagement
    from mem0 import Memory

    ModelManagement.download_model = staticmethod(lambda *_, **__: Path.home() / "fastembed")
    vectors = {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": 384}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "fastembed", "config": {"model": "sentence-transformers/all-MiniLM-L6-v2"}},
            "vector_store": {"provider": "qdrant", "config": vectors},
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},  # Never called, with `infer=False`.
            "history_db_path": f"{folder}/history.db",
        }
    )

    def store(messages):
        for message in messages:
            text = f"{message['speaker']}: {message['text']}"
            memory.add(text, user_id="chat", metadata={"message": message["id"]}, infer=False)
        # mem0 only logs it when it falls back to vectors alone.
        assert memory.vector_store._bm25_encoder and sys.modules["mem0.utils.spacy_models"].get_nlp_lemma()

    def search(query):
        found = memory.search(query, top_k=LIMIT, filters={"user_id": "chat"})
        return [hit["metadata"]["message"] for hit in found["results"]]

    return store, {"default": search}


TOOLS = {"reverie": reverie, "mempalace": mempalace, "mem0": mem0}


def search(tool, folder, query):
    _, searchers = TOOLS[tool](folder)
    assert searchers["default"](query)


def measure(tool, job_file, folder):
    job = json.loads(Path(job_file).read_text())
    store, searchers = TOOLS[tool](folder)
    store(job["messages"][:1])  # Loads the model.
    start = time.perf_counter()
    store(job["messages"][1:])
    measured = {"stored_per_second": (len(job["messages"]) - 1) / (time.perf_counter() - start), "modes": {}}
    for mode, search in searchers.items():
        answers = measured["modes"][mode] = {"milliseconds": [], "hits": []}
        for query in job["questions"]:
            start = time.perf_counter()
            answers["hits"].append(search(query))
            answers["milliseconds"].append((time.perf_counter() - start) * 1000)
    Path(job_file).with_name(f"{tool}.json").write_text(json.dumps(measured))


if __name__ == "__main__":
    {"measure": measure, "search": search}[sys.argv[1]](*sys.argv[2:])
