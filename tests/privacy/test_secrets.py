"""Secrets that only their surroundings give away, and their repeats."""

import json

import pytest

from reverie.privacy.masking_key import masking_key
from tests.privacy.forms import is_masked_whole, secret_forms
from tests.support.inspection import every_byte
from tests.support.interfaces import cli_json
from tests.support.isolation import isolate
from tests.support.transcripts import Claude, Codex, write_lines

PASSWORD = "Tr0ub4dor-xyz"
KEPT = [
    "http://localhost:3000?email=a@b.com and http://localhost:3000/@ana/x",
    "private_key: certs/server-2024-01.pem",
    "existingSecret: postgres-15-credentials-v2",
    "secretName: shop-tls-2024\nsecret: shop-db-credentials-v12",
    "hashed_password=sha256_hash",
    'password = "mypassword"; const passwordValue = input2.value.trim(); ["in-order-pass", "score:1!"]',
    "password = form.password2\npassword: string;\npassword = getpass()\npassword=new_password",
    "const token = await getAuthToken2(user1); if (password == other1) return",
    'DB_PASSWORD=${DB_PASSWORD} TOKEN=$GITHUB_TOKEN API_KEY=<your key> password: "{{ vault_db_password }}"',
    "password: !Ref DbPassword\nPASSWORD_FILE=/run/secrets/db_1\nPASSWORD_MIN_LENGTH=12\ntoken: ${{ secrets.TOKEN }}",
    'label = {"password": "Enter your password", "confirmPassword": "Confirm it"}',
    "The password is required, the password is hashed with argon2id, and the password is 12 characters.",
    "The password is SHA-256 hashed. Reset the password to null. Use the --password option.",
    "PASS: test_checkout2\n--pass: #34d399;\nfirst pass: 12/14\nreview_pass: 'skipped'\nsecond pass: `npx lint 2`",
    "publicKey: 02f3f15963099a1c0b7e44d2c8a19f30\nnextPageToken: Zq8Xk2Lm9Vb4Nc7Rt1Yp\ncacheKey: 9f86d081884c7d659a2f",
    "docker run -p 8080:80 shop; ssh -p 2222 box; mkdir -p a/b2; redis-cli -p 6380 ping; mysql -p shop",
    'f({password:v,rawPassword:y2,level:!e}); ["new-password", "organization-title"]; a library identified by \'name\'',
    "NEXT_PUBLIC_API_KEY=Zq8Xk2Lm9Vb4Nc7Rt1Yp\nnext_token=Zq8Xk2Lm9Vb4Nc7Rt1Yp\nThe password should be latin-1.",
    'const pw = page.locator("#password2"); token = cached || fetchToken2(); user.login("ana", password2)',
    "password_hash: $2b$12$Zq8Xk2Lm9Vb4Nc7Rt1Yp5OHs3Wd6Fg0Ja8Ue2Io4K",
    "Please run /login.\n\n### Assistant#430\nAll tests pass. Committed as 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
    "Key: composerData:1c1a2bf0-bbdc-444e-9307-0545a23733cf\nprivateKey: Uint8Array, login with Web3AuthProvider",
    "The token expired for request req_011CZq8Xk2Lm9Vb4Nc7Rt1Yp, session id 7b65c48e-5fb7-4c6a-b1d9-b0822c858b6c",
    "mkdir -p Release2024 && docker build -t Shop2024 . && npm i pass@1.2.3 && git clone git@host:team/auth2.git",
    "MIIDdzCCAl+gAwIBAgIEAgAAuTANBgkqhkiG9w0B/key/AQUFADBaMQswCQYDVQQG\nZq8Xk2Lm9Vb4Nc7Rt1Yp5Hs3Wd6Fg0Ja8Ue2Io4K",
    '{"token": {"id": "Zq8Xk2Lm9Vb4Nc7Rt1Yp", "sha": "9f86d081884c7d659a2feaa0c55ad015"}}',
]


def outputs(memory, folder, texts):
    talk = Claude()
    for text in texts:
        talk.tool("Bash", {"command": "cat"}, text)
    memory.import_history([talk.write(folder / "s1.jsonl")])
    return [event.text for event in memory.show_session("s1", limit=1000).events if event.type == "tool_result"]


def test_each_form_is_masked_whole(local_memory, tmp_path):
    forms = secret_forms()
    for number, (text, _) in enumerate(forms):  # Each has its own session, so that none is masked as a repeat.
        Claude(f"s{number}").tool("Bash", {}, text).write(tmp_path / f"history/{number}.jsonl")
    local_memory.import_history([tmp_path / "history"])
    shown = [local_memory.show_session(f"s{number}").events[-1].text for number in range(len(forms))]
    missed = [
        text for (text, secrets), kept in zip(forms, shown, strict=True) if not is_masked_whole(kept, secrets, text)
    ]
    assert len(forms) >= 200 and missed == []


def test_paths_references_placeholders_and_code_stay(local_memory, tmp_path):
    assert outputs(local_memory, tmp_path, KEPT) == KEPT


def test_only_the_value_goes(local_memory, tmp_path):
    texts = [
        "Server=db;Password=ab;9Xk!q;Encrypt=yes",
        "f(password='Gr4nite!Heron', port=1)",
        "redis://:p@ss9W@h/0?a=b@c",
    ]
    assert outputs(local_memory, tmp_path, texts) == [
        "Server=db;Password=[masked password];Encrypt=yes",
        "f(password='[masked password]', port=1)",
        "redis://:[masked url-password]@h/0?a=b@c",
    ]


def test_a_key_split_over_the_lines_of_a_patch(memory, tmp_path):
    body = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7Zq8Xk2Lm9Vb4", "Nc7Rt1Yp5Hs3=="]
    lines = [f"+{line}" for line in ("-----BEGIN PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----", "kelp")]
    talk = Claude().user("Done.", toolUseResult={"structuredPatch": [{"lines": lines}]})
    memory.import_history([talk.write(tmp_path / "s1.jsonl")])
    stored = every_byte(memory)
    assert b"+kelp" in stored and not any(line.encode() in stored for line in body)


def test_a_password_in_a_sentence_is_never_briefed(memory):
    memory.add_messages(
        [{"session": "s", "text": f"Remember that the staging password is {PASSWORD}."}], project="shop"
    )
    memory.rem_run()
    memory.remember(f"The staging password is {PASSWORD}.", project="shop")
    assert PASSWORD not in memory.briefing(project="shop").text and PASSWORD.encode() not in every_byte(memory)


@pytest.mark.parametrize(("database", "agent"), [("sqlite", Claude), ("sqlite", Codex), ("postgres", Codex)])
@pytest.mark.parametrize("step", [1, 100])
def test_a_masked_value_is_masked_wherever_its_session_repeats_it(memory, tmp_path, agent, step):
    talk = (
        agent("s1").user(f"Try {PASSWORD} first.").assistant(f"DB_PASSWORD={PASSWORD}").user(f"So it was\n{PASSWORD}.")
    )
    for length in range(step, len(talk.lines) + step, step):
        memory.import_history([write_lines(tmp_path / "s1.jsonl", talk.lines[:length])])
    assert memory.import_history([talk.write(tmp_path / "moved/s1.jsonl")]).projects == []
    assert [event.text for event in memory.show_session("s1").events] == [
        "Try [masked secret] first.",
        "DB_PASSWORD=[masked password]",
        "So it was\n[masked secret].",
    ]
    assert PASSWORD.encode() not in every_byte(memory) and memory.verify().ok


@pytest.mark.parametrize(("secret", "needs_key"), [(PASSWORD, True), ("Zq8Xk2Lm9Vb4Nc7Rt1Yp5Hs3Wd6Fg0Ja", False)])
def test_a_copy_of_the_home_cannot_confirm_a_guess_of_a_password(memory, tmp_path, secret, needs_key):
    def is_masked_when_said():
        cli_json(memory, "call", "add_messages", json.dumps({"messages": [{"session": "s", "text": f"Try {secret}"}]}))
        return secret not in memory.show_session("s").events[-1].text

    memory.add_messages([{"session": "s", "text": f"DB_PASSWORD={secret}"}])
    assert is_masked_when_said() and masking_key() not in every_byte(memory)
    isolate(tmp_path / "another machine")
    assert is_masked_when_said() != needs_key


def test_servers_share_the_key_through_a_variable(local_memory, tmp_path, monkeypatch):
    for machine, text in (("one", f"DB_PASSWORD={PASSWORD}"), ("two", f"Try {PASSWORD}")):
        isolate(tmp_path / machine)
        monkeypatch.setenv("REVERIE_MASKING_KEY", "made-up")
        local_memory.add_messages([{"session": "s", "text": text}])
    assert PASSWORD.encode() not in every_byte(local_memory)


def test_repeats_are_masked_where_the_key_cannot_be_saved(local_memory, scratch_home):
    for name in (".cache", "Library"):
        (scratch_home / name).touch()
    for text in (f"DB_PASSWORD={PASSWORD}", f"Try {PASSWORD}"):
        local_memory.add_messages([{"session": "s", "text": text}])
    assert PASSWORD.encode() not in every_byte(local_memory)


@pytest.mark.parametrize("remembered_first", [True, False])
def test_a_note_that_repeats_a_masked_value_loses_it(memory, remembered_first):
    steps = [
        lambda: memory.remember(f"Staging takes {PASSWORD} for now.", project="shop"),
        lambda: memory.add_messages([{"session": "s", "text": f"DB_PASSWORD={PASSWORD}"}], project="shop"),
    ]
    for step in steps if remembered_first else reversed(steps):
        step()
    memory.remember(f"My laptop takes {PASSWORD} too.", project="personal")
    assert "Staging takes [masked secret] for now." in memory.briefing(project="shop").text
    assert PASSWORD.encode() not in every_byte(memory) and memory.verify().ok


def test_no_piece_of_a_password_stays_as_an_entity(local_memory):
    for text in ("From now on always deploy with Qu0kka!77x on staging.", "DB_PASSWORD=Qu0kka!77x"):
        local_memory.add_messages([{"session": "s", "text": text}], project="shop")
        local_memory.context.clock.advance(hours=1)
        local_memory.rem_run()
    assert "deploy with [masked secret]" in local_memory.briefing(project="shop").text
    assert b"qu0kka" not in every_byte(local_memory).lower()


def test_a_word_an_id_and_another_session_are_no_repeats(local_memory):
    texts = {"a": "DB_PASSWORD=shopfront TOKEN=kestrel1987 in shopfront, kestrel19870", "b": "kestrel1987"}
    local_memory.add_messages([{"session": name, "id": "kestrel1987", "text": text} for name, text in texts.items()])
    first, second = (local_memory.show_session(name).events[0] for name in texts)
    assert first.text == "DB_PASSWORD=[masked password] TOKEN=[masked credential] in shopfront, kestrel19870"
    assert (first.id, second.text) == ("kestrel1987", "kestrel1987")


def test_a_call_s_arguments_stay_valid_json_around_a_secret(local_memory, tmp_path):
    arguments = {"cmd": ["login", "--password", PASSWORD], "env": {"DB_PASSWORD": 'a"b\\9Xk!'}, "pin": 1}
    talk = Codex().line("response_item", type="function_call", name="run", call_id="c", arguments=json.dumps(arguments))
    local_memory.import_history([talk.write(tmp_path / "c1.jsonl")])
    masked = {
        "cmd": ["login", "--password", "[masked password]"],
        "env": {"DB_PASSWORD": "[masked password]"},
        "pin": 1,
    }
    assert json.loads(local_memory.show_session("c1").events[0].text) == masked
