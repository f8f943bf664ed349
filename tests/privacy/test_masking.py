import json
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reverie.ingest.prefilter import suspects_among
from reverie.ingest.second_process import SecondProcess
from reverie.privacy.secrets import mask_record, mask_text, mask_typed
from reverie.sources.escapes import storable
from reverie.text.terms import packed_text
from tests.support.inspection import every_byte, texts
from tests.support.transcripts import Claude

BODY = "Zq8Xk2Lm9Vb4Nc7Rt1Yp5Hs3Wd6Fg0Ja8Ue2Io4K"
SECRETS = [
    ("anthropic-key", "", f"sk-ant-api03-{BODY}", ""),
    ("openai-key", "", f"sk-proj-{BODY}", ""),
    ("github-token", "", f"ghp_{BODY[:36]}", ""),
    ("aws-key", "", f"AKIA{BODY[:16].upper()}", ""),
    ("aws-secret", "aws_secret_access_key = ", BODY, ""),
    ("google-key", "https://x.test/?key=", f"AIza{BODY[:35]}", "&q=1"),
    ("slack-token", "", f"xoxb-1234567890-{BODY}", ""),
    ("jwt", "", f"eyJ{BODY}.eyJ{BODY}.{BODY}", ""),
    ("private-key", "", f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----", ""),
    ("private-key", "", f"-----BEGIN PRIVATE KEY-----\n     2→{BODY}\n     3→{BODY}", ""),
    ("url-password", "postgres://shop:", BODY[:12], "@db.test/shop"),
    ("credential", "Authorization: Bearer ", BODY, ""),
    ("credential", "export STRIPE_API_KEY='", BODY, "'"),
    ("password", "DB_PASSWORD=", BODY[:12] + "!", ""),
    ("password", "DB_PASSWORD=", "correct-horse-battery", ""),
    ("password", "SMTP_PASS=", BODY[:12], ""),
    ("password", "psql --password ", BODY[:12], " shop"),
    ("password", "mysql -u root -p", BODY[:12], " shop"),
    ("password", "curl -u admin:", BODY[:12], " https://x.test"),
    ("password", "Server=db;Pwd=", BODY[:12], ";"),
    ("password", "<password>", BODY[:12], "</password>"),
    ("basic-credential", "Authorization: Basic ", "YW5hOm9wZW5zZXNhbWU=", ""),
    ("telegram-token", "https://api.telegram.org/", f"bot123456789:AA{BODY[:33]}", "/getMe"),
    ("age-key", "", f"AGE-SECRET-KEY-1{(BODY * 2)[:58].upper()}", ""),
]
HARMLESS = [
    "'password' => 'required|min:12|confirmed',",
    "cargo test -p shop2024 && cp -a backup2024 /var/webroot/site2024 && npm run build -w Shop2024",
    "cd /root/shop2024 && cp -r /home/admin/Shop2024x apps/web-admin/users2024; open https://x.test/admin/Users2024",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "task-management-dashboard-for-large-teams and risk-assessmentframeworkversion2",
    "api_key = os.environ['API_KEY']; password = hashed_password2; secret: process.env.S3_SECRET_V2",
    "API_KEY=your-api-key-here-12-34 postgres://user:password@localhost redis://:${PASSWORD}@cache",
    "Wrap it in `<private>` tags; Vec<private> is a type. Use the <private> tag.",
    "It starts with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----.",
    "password: get_password_v2(user) max_tokens: 4096",
    "Authorization: Basic authentication; docker run -u 1000:10001000 x; mysql -h db -p database; PWD=/srv/app2024",
    "Put it between `<private>` and `</private>`. The </private> tag ends it.",
]


@pytest.mark.parametrize(("kind", "before", "secret", "after"), SECRETS)
def test_a_secret_gives_way_to_its_kind_and_the_rest_is_exact(kind, before, secret, after):
    def record(middle):
        return (
            b'{"a" : 1.0, "text": %s, "b":"\\u00e9"}'
            % json.dumps(f"é\n{before}{middle}{after}", ensure_ascii=False).encode()
        )

    assert mask_record(record(secret)) == record(f"[masked {kind}]")
    nested = json.dumps({"arguments": json.dumps({"command": f"x\n{before}{secret}{after}"})}).encode()
    assert BODY[:12].lower() not in json.loads(mask_record(nested))["arguments"].lower()


@pytest.mark.parametrize("text", HARMLESS)
def test_what_is_not_a_secret_is_untouched(text):
    record = json.dumps({"text": text, "signature": f"Eq/AKIA{BODY[:16].upper()}/x", "id": BODY}).encode()
    assert mask_record(record) == record


def test_a_field_name_marks_its_value():
    masked = json.loads(mask_record(json.dumps({"password": BODY[:10], "apiKey": BODY, "name": BODY}).encode()))
    assert masked == {"password": "[masked password]", "apiKey": "[masked credential]", "name": BODY}


def test_private_spans():
    assert mask_text("a <private>b\nc</private> d <PRIVATE>e</PRIVATE>") == "a [private] d [private]"
    assert mask_text("a <private>never closed") == "a <private>never closed"
    assert mask_typed("a <private>never closed") == "a [private]"
    assert mask_record(rb'{"t":"a \u003cprivate\u003eb\u003c/private\u003e"}') == b'{"t":"a [private]"}'


@pytest.mark.parametrize(
    ("blocks", "kept"),
    [
        (["a <private>b <private>c</private> d</private> e"], ["a [private] e"]),
        (["a<private>b<private>c</private> d"], ["a<private>b[private] d"]),
        (["b</private> c <private>"], ["b</private> c <private>"]),
        (["Use the <private> tag: <private>b</private>."], ["Use the <private> tag: [private]."]),
        (["a", "b<private>c", "d", "e</private> f", "g"], ["a", "b[private]", "[private]", "[private] f", "g"]),
        (
            ["a <private><private>b", "c</private>", "d", "</private>e"],
            ["a [private]", *["[private]"] * 2, "[private]e"],
        ),
    ],
)
def test_private_spans_nest_and_run_over_blocks(blocks, kept):
    def record(texts):
        return {"content": [{"type": "text", "text": text} for text in texts], "parts": texts, "id": "m1"}

    assert json.loads(mask_record(json.dumps(record(blocks)).encode())) == record(kept)


@given(
    st.lists(
        st.sampled_from(
            ['"', "\\", "\n", "\ud83d", "é", " ", ":", "password=", "<private>", "</private>", f"ghp_{BODY}", BODY]
        )
    )
)
def test_masking_keeps_json_valid_and_is_stable(pieces):
    masked = mask_record(json.dumps({"text": "".join(pieces), "n": 1}).encode())
    assert json.loads(masked)["n"] == 1
    assert mask_record(masked) == masked


RISKY = ["", "\0", "\ud83d", "<private>", "x</private>", *("".join(parts) for _, *parts in SECRETS), *HARMLESS]


@given(st.lists(st.sampled_from(RISKY)), st.booleans())
def test_screening_many_records_misses_none_that_would_change(pieces, quoted):
    records = [json.dumps(piece).encode()[slice(None) if quoted else slice(1, -1)] for piece in pieces]
    changing = {place for place, record in enumerate(records) if storable(mask_record(record)) != record}
    for sieved in (False, True):
        assert (
            changing <= suspects_among(records, sieved=sieved) <= {place for place, piece in enumerate(pieces) if piece}
        )


@pytest.mark.parametrize("dies_at", [None, 0, 2, 4])
def test_a_large_import_stores_the_same_if_its_second_process_dies(open_memory, tmp_path, monkeypatch, dies_at):
    key, started, ask = f"sk-ant-api03-{BODY}", [], SecondProcess._ask
    for number in range(4):
        talk = Claude(f"s{number}").user("Hello.").user(f"Use {key}. <private>walrus</private>").assistant("\0 é")
        talk.write(tmp_path / f"in/{number}.jsonl")
    with (tmp_path / "in/1.jsonl").open("ab") as file:
        file.write(b'{"type": "progress", "note": "\xff"}\n')

    def ready_process():
        process = SecondProcess()
        process.started.result()
        return process

    def ask_or_die(process, *request):
        if len(started) == dies_at:
            process._process.kill()
        started.append(process._process)
        return ask(process, *request)

    def imported():
        memory = open_memory("sqlite")
        problems = memory.import_history([tmp_path / "in"]).problems
        assert key.encode() not in every_byte(memory) and b"walrus" not in every_byte(memory)
        assert len(memory.recall("hello", mode="fast").hits) >= 4 and memory.verify().ok
        return problems, [[event.text for event in memory.show_session(f"s{number}").events] for number in range(4)]

    in_one_process = imported()
    monkeypatch.setattr("reverie.ingest.importer._WORTH_A_PROCESS", 0)
    monkeypatch.setattr("reverie.ingest.importer.SecondProcess", ready_process)
    (tmp_path / "sitecustomize.py").write_text("print('Loaded site settings')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(SecondProcess, "_ask", ask_or_die)
    screened_here, analysed_here = Mock(wraps=suspects_among), Mock(wraps=packed_text)
    monkeypatch.setattr("reverie.ingest.second_process.packed_text", analysed_here)
    monkeypatch.setattr("reverie.ingest.scanner.suspects_among", screened_here)
    assert imported() == in_one_process and len(in_one_process[0]) == 1
    assert (screened_here.called, analysed_here.called) == (dies_at in (0, 2), dies_at is not None)
    assert len(started) == 5 and started[0].poll() is not None


def test_planted_secrets_reach_no_byte_of_the_store(memory, tmp_path):
    key = f"sk-ant-api03-{BODY}"
    talk = Claude(cwd=f"/work/{key}", gitBranch=key).user(f"Use {key} for herons. <private>walrus</private>")
    talk.tool("Bash", {"command": f"curl -H 'x-api-key: {key}'"}, f"KEY={key}\n", failed=True).line(
        "ai-title", aiTitle=key
    )
    imported = memory.import_history([talk.write(tmp_path / f"{key}.jsonl")])
    memory.add_messages([{"session": key, "text": key, "speaker": key, "metadata": {"k": key}}])
    memory.build_index()
    stored = every_byte(memory)
    assert b"for herons" in stored
    assert BODY.encode() not in stored and b"walrus" not in stored and BODY not in repr(imported)
    assert texts(memory, "herons")[0] == "Use [masked anthropic-key] for herons. [private]"


@pytest.mark.parametrize("parent", ["/root", "/home/admin"])
def test_a_folder_under_an_administrators_home_keeps_its_name(memory, tmp_path, parent):
    names = ["shop2023", "shop2024"]
    memory.import_history([Claude(name, cwd=f"{parent}/{name}").user("Hi.").write(tmp_path / name) for name in names])
    assert sorted(session.project for session in memory.list_sessions().sessions) == names
