import json
import subprocess

import httpx2

from tests.support.interfaces import REVERIE, environment_of
from tests.team.serving import bearer


def test_recall_processes_keep_a_tokens_limits_and_end_with_a_killed_server(memory):
    for project in ("shop", "blog"):
        memory.add_messages([{"project": project, "session": "s", "text": f"otters in the {project}"}])
    token = memory.create_token("reader", role="reader", projects=["shop"]).token
    command = [*REVERIE, "serve", "--port", "0"]
    with subprocess.Popen(command, env=environment_of(memory), stderr=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stderr.readline())["url"]
            with httpx2.Client(base_url=url, headers=bearer(token), timeout=60) as client:
                hits = client.post("/api/recall", json={"query": "otters"}).json()["hits"]
                assert [hit["text"] for hit in hits] == ["otters in the shop"]
                refused = client.post("/api/recall", json={"query": "otters", "limit": 0})
                assert (refused.status_code, refused.json()["code"]) == (400, "invalid_argument")
        finally:
            server.kill()
        # Its processes share its stderr, which therefore closes only when the last of them has gone.
        assert b"Traceback" not in server.communicate(timeout=60)[1]
