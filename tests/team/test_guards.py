import json
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from starlette.routing import Route, compile_path

from reverie.interfaces.http.app import build_app
from tests.support.interfaces import cli_json, run_cli
from tests.team.serving import bearer, started

OPEN_PATHS = {"/healthz", "/openapi.json"}


def data_routes(memory):
    for route in build_app(memory).routes:
        if isinstance(route, Route) and route.path not in OPEN_PATHS and not route.name.startswith("page"):
            _, path, names = compile_path(route.path)
            yield max(route.methods or ["POST"]).replace("HEAD", "GET"), path.format_map(dict.fromkeys(names, "x"))


def test_every_data_route_refuses_no_token_a_foreign_origin_and_a_foreign_host(local_server):
    token = bearer(local_server.token("admin"))
    strangers = [
        ({}, "unauthenticated"),
        (token | {"Origin": "https://elsewhere.invalid"}, "foreign_origin"),
        (token | {"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        (token | {"Origin": "null"}, "foreign_origin"),
        (token | {"Host": "elsewhere.invalid"}, "foreign_host"),
        (token | {"Host": "127.0.0.1.elsewhere.invalid:80"}, "foreign_host"),
    ]
    routes = list(data_routes(local_server.memory))
    assert {("POST", "/api/recall"), ("POST", "/mcp"), ("GET", "/metrics")} < set(routes)
    for method, path in routes:
        for headers, code in strangers:
            response = local_server.http.request(method, path, headers=headers)
            assert (response.status_code, response.json()["code"]) == (403 if headers else 401, code), path
            assert "access-control-allow-origin" not in response.headers


def test_its_own_pages_and_configured_names_are_let_in(serve, open_memory):
    server = serve(open_memory("sqlite", '[server]\nallowed_hosts = ["Memory.example"]'))
    for more in (
        {"Origin": server.url},
        {"Host": "[::1]:80"},
        {"Host": "memory.example", "Origin": "https://memory.example"},
    ):
        assert server.http.post("/api/whoami", headers=bearer(server.owner_token) | more).status_code == 200


def test_no_route_reads_the_servers_disk(local_server, tmp_path):
    (tmp_path / "chat.jsonl").write_text('{"session": "s", "text": "on the disk"}\n')

    refused = local_server.post("import_history", local_server.owner_token, paths=[str(tmp_path)])

    assert refused.status_code == 404
    assert "/api/import_history" not in local_server.http.get("/openapi.json").json()["paths"]
    assert local_server.memory.list_sessions().sessions == []


@pytest.mark.parametrize("path", ["/api/recall", "/mcp"])
def test_a_body_past_the_limit_is_refused_with_or_without_a_length(serve, open_memory, path):
    server = serve(open_memory("sqlite", "[server]\nmax_body_megabytes = 1"))
    body = b" " * (1 << 20) + b"{}"
    for content in (body, iter([body])):
        response = server.http.post(path, content=content, headers=bearer(server.owner_token))
        assert (response.status_code, response.json()["code"]) == (413, "too_large")


@pytest.mark.parametrize(
    "body", [b"[]", b"{", b"\xff", b'{"query":' + b"[" * 100_000, b'{"query": "a", "limit": 1e999}'], ids=range(5)
)
def test_a_bad_body_gets_a_clear_error(local_server, body):
    response = local_server.http.post("/api/recall", content=body, headers=bearer(local_server.owner_token))
    assert (response.status_code, response.json()["code"]) == (400, "invalid_argument")


def test_one_tokens_rate_does_not_cost_another(serve, open_memory):
    server = serve(open_memory("sqlite", "[server]\nrequests_per_second = 0.001"))
    busy, calm = server.token("reader"), server.token("reader")

    answers = [server.post("whoami", token) for token in (busy, busy, calm)]

    assert [answer.status_code for answer in answers] == [200, 429, 200]
    assert "retry-after" in answers[1].headers


def test_metrics_count_requests_and_need_a_token_for_every_project(local_server):
    reader, limited = local_server.token("reader"), local_server.token("admin", projects=["shop"])
    local_server.call("recall", reader, query="anything")

    assert (
        'reverie_requests_total{route="recall",status="200"} 1.0'
        in local_server.http.get("/metrics", headers=bearer(reader)).text
    )
    assert local_server.http.get("/metrics", headers=bearer(limited)).status_code == 403


def test_serve_listens_on_loopback_logs_json_and_finishes_its_requests_when_stopped(local_memory, tmp_path):
    token = cli_json(local_memory, "token", "create", "ana", "--role", "agent", "--project", "shop")["token"]
    with started(local_memory, tmp_path / "log", "serve", "--port", 0) as process, ThreadPoolExecutor() as threads:
        url = process.first_line["url"]
        http = httpx2.Client(base_url=url, headers=bearer(token), trust_env=False, timeout=60)
        assert url.startswith("http://127.0.0.1:") and http.get("/healthz").json() == {"status": "ok"}
        assert http.get("/").headers["Content-Type"].startswith("text/html")
        assert (
            "port_unavailable" in run_cli(local_memory, "serve", "--port", url.rpartition(":")[2], check=False).stderr
        )

        def interrupted_body():
            yield b'{"text": "Prices are stored in cents",'
            threads.submit(httpx2.get, f"{url}/healthz", trust_env=False).result()  # The first part has been read.
            process.send_signal(signal.SIGTERM)
            yield b'"project": "shop"}'

        assert http.post("/api/remember", content=interrupted_body()).status_code == 200
        assert process.wait(60) == 0
    lines = [json.loads(line) for line in process.log.read_text().splitlines()]
    assert {"route": "remember", "status": 200, "caller": "ana"}.items() <= lines[-2].items()
    assert token not in process.log.read_text() and "cents" not in process.log.read_text()
