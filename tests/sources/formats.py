"""One small invented conversation in every format."""

import json
import sqlite3
from contextlib import closing

from tests.support.transcripts import START, Claude, Codex

QUESTION, ANSWER = "Where is the café's kelp?", "Under the pier."
SECONDS = int(START.timestamp())
LIST, ERROR = {"command": "ls gondolas"}, "no otter here"
TIME = "2026-03-02T10:00:00Z"


def chatgpt(texts=(QUESTION, ANSWER), name="g1"):
    mapping = {"n0": {"id": "n0", "parent": None, "message": None}}
    for number, text in enumerate(texts, start=1):
        message = {
            "id": f"{name}-m{number}",
            "author": {"role": "user" if number % 2 else "assistant", "name": None, "metadata": {}},
            "create_time": SECONDS + number,
            "update_time": None,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "end_turn": not number % 2,
            "weight": 1.0,
            "metadata": {"model_slug": "gpt-5"},
            "recipient": "all",
        }
        mapping[f"n{number}"] = {"id": f"n{number}", "parent": f"n{number - 1}", "message": message}
    return {"id": name, "title": "Kelp", "create_time": SECONDS, "current_node": f"n{len(texts)}", "mapping": mapping}


def claude_ai():
    messages = [
        {"uuid": "m1", "sender": "human", "created_at": TIME, "text": QUESTION, "attachments": []},
        {"uuid": "m2", "sender": "assistant", "text": ANSWER, "content": [{"type": "text", "text": ANSWER}]},
    ]
    return {"uuid": "a1", "name": "Kelp", "created_at": TIME, "chat_messages": messages}


def gemini():
    tokens = {"input": 100, "cached": 40, "tool": 1, "output": 5, "thoughts": 2}
    return [
        {"sessionId": "j1", "projectHash": "ab" * 32, "startTime": TIME},
        {"id": "m1", "timestamp": TIME, "type": "user", "content": [{"text": QUESTION}]},
        {
            "id": "m2",
            "timestamp": TIME,
            "type": "gemini",
            "content": ANSWER,
            "model": "gemini-2.5-pro",
            "tokens": tokens,
        },
    ]


def cursor():
    return [
        {"role": role, "message": {"content": [{"type": "text", "text": text}]}}
        for role, text in (("user", f"<open>a.py</open><user_query>\n{QUESTION}\n</user_query>"), ("assistant", ANSWER))
    ]


def copilot(kind, number, **data):
    return {"type": kind, "id": f"e{number}", "timestamp": TIME, "data": data}


def copilot_cli():
    tokens = {"model": "gpt-5", "inputTokens": 100, "cacheReadTokens": 30, "cacheWriteTokens": 20, "outputTokens": 5}
    return [
        copilot("session.start", 0, sessionId="p1", context={"cwd": "/work/shop", "branch": "main"}),
        copilot("user.message", 1, content=QUESTION, transformedContent=f"<now>noon</now>{QUESTION}"),
        copilot("session.usage_record", 2, usage=tokens),
        copilot(
            "assistant.message",
            3,
            content=ANSWER,
            toolRequests=[{"toolCallId": "t", "name": "bash", "arguments": LIST}],
        ),
        copilot(
            "tool.execution_complete",
            4,
            toolCallId="t",
            success=True,
            result={"content": f"{ERROR}\n<done with exit code 2>"},
        ),
        copilot("session.shutdown", 5, modelMetrics={"gpt-5": {"usage": tokens}}),
    ]


def qwen_code():
    shared = {"sessionId": "q1", "timestamp": TIME, "cwd": "/work/shop"}
    counts = {"input_token_count": 80, "cached_content_token_count": 30, "output_token_count": 5}
    spent = {"uiEvent": {"event.name": "qwen-code.api_response", "model": "qwen3", **counts}}
    reply = [{"text": ANSWER}, {"functionCall": {"id": "t", "name": "run_shell_command", "args": LIST}}]
    result = [{"functionResponse": {"id": "t", "response": {"error": ERROR}}}]
    lines = [
        {"type": "user", "provenance": "real_user", "message": {"parts": [{"text": QUESTION}]}},
        {"type": "system", "subtype": "ui_telemetry", "systemPayload": spent},
        {"type": "assistant", "message": {"parts": reply}, "usageMetadata": {"promptTokenCount": 80}},
        {"type": "tool_result", "message": {"parts": result}},
        {"type": "user", "provenance": "system", "message": {"parts": [{"text": "A task has ended."}]}},
    ]
    return [{"uuid": f"q{number}", **shared, **line} for number, line in enumerate(lines)]


def pi(session="i1"):
    reply = [{"type": "text", "text": ANSWER}, {"type": "toolCall", "id": "t", "name": "bash", "arguments": LIST}]
    messages = [
        {"role": "user", "content": QUESTION},
        {"role": "assistant", "content": reply, "model": "m", "usage": {"input": 50, "output": 5, "cacheRead": 30}},
        {"role": "toolResult", "toolCallId": "t", "isError": True, "content": [{"type": "text", "text": ERROR}]},
        {"role": "custom", "content": "An extension says so."},
    ]
    lines = [{"type": "message", "id": f"i{n}", "timestamp": TIME, "message": one} for n, one in enumerate(messages)]
    return [{"type": "session", "id": session, "timestamp": TIME, "cwd": "/work/shop"}, *lines]


def cline():
    reply = [{"type": "text", "text": ANSWER}, {"type": "tool_use", "id": "t", "name": "run", "input": LIST}]
    result = {"type": "tool_result", "tool_use_id": "t", "content": [{"result": ERROR, "success": False}]}
    tokens = {"inputTokens": 80, "cacheReadTokens": 30, "outputTokens": 5}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": f'<user_input mode="act">{QUESTION}</user_input>'}]},
        {"role": "user", "content": "[SYSTEM] Call a tool now.", "metadata": {"span": 0}},
        {"role": "assistant", "content": reply, "modelInfo": {"id": "m"}, "metrics": tokens},
        {"role": "user", "content": [result]},
    ]
    dated = [{"id": f"l{number}", "ts": SECONDS * 1000, **one} for number, one in enumerate(messages)]
    return {"sessionId": "l1", "updated_at": TIME, "agent": "lead", "messages": dated}


def cline_extension():
    request = {
        "request": "# Current Working Directory (/work/shop) Files",
        "tokensIn": 50,
        "tokensOut": 5,
        "cacheReads": 30,
    }
    shown = [("task", QUESTION), ("api_req_started", json.dumps(request)), ("command", LIST["command"])]
    shown += [("diff_error", ERROR), ("completion_result", f"{ANSWER}HAS_CHANGES")]
    return [
        {"ts": SECONDS * 1000 + n, "type": "say", "say": kind, "text": text} for n, (kind, text) in enumerate(shown)
    ]


def vscode():
    request = {
        "requestId": "r1",
        "timestamp": SECONDS * 1000,
        "message": {"text": QUESTION},
        "response": [{"value": "Und"}],
    }
    terminal = {
        "commandLine": {"original": LIST["command"]},
        "terminalCommandOutput": {"text": ERROR},
        "terminalCommandState": {"exitCode": 2},
    }
    call = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolSpecificData": terminal}
    return [
        {"kind": 0, "v": {"sessionId": "v1", "creationDate": SECONDS * 1000, "requests": []}},
        {"kind": 2, "k": ["requests"], "v": [request]},
        {
            "kind": 2,
            "k": ["requests", 0, "response"],
            "i": 0,
            "v": [call, {"value": ANSWER[:6]}, {"value": ANSWER[6:]}],
        },
        {"kind": 1, "k": ["requests", 0, "modelState"], "v": {"value": 1}},
    ]


def cursor_editor():
    """The rows of `cursorDiskKV`."""
    call = {"name": "run", "toolCallId": "t", "rawArgs": json.dumps(LIST), "status": "error", "error": ERROR}
    bubbles = [{"type": 1, "text": QUESTION}, {"type": 2, "toolFormerData": call}, {"type": 2, "text": ANSWER}]
    headers = [{"bubbleId": f"b{number}", "type": bubble["type"]} for number, bubble in enumerate(bubbles)]
    return {
        "composerData:e1": {"name": "Kelp", "createdAt": SECONDS * 1000, "fullConversationHeadersOnly": headers},
        **{f"bubbleId:e1:b{number}": bubble for number, bubble in enumerate(bubbles)},
    }


def write_editor_database(path, rows, table="cursorDiskKV"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"create table if not exists {table} (key text unique on conflict replace, value blob)")
        database.executemany(f"insert into {table} values (?, ?)", [(key, json.dumps(rows[key])) for key in rows])
        database.commit()
    return path


RECORDS = {
    "messages": [
        {"session": "s", "at": TIME, "text": QUESTION},
        {"session": "s", "id": "2", "role": "assistant", "text": ANSWER},
    ],
    "claude-code": Claude().user(QUESTION).assistant(ANSWER).tool("Bash", {"command": "ls"}, "no", failed=True).lines,
    "codex": Codex().user(QUESTION).assistant(ANSWER).tokens(input_tokens=9).lines,
    "gemini-cli": gemini(),
    "cursor": cursor(),
    "chatgpt": [chatgpt()],
    "claude-ai": [claude_ai()],
    "copilot-cli": copilot_cli(),
    "qwen-code": qwen_code(),
    "pi": pi(),
    "cline": [cline()],
    "cline-extension": cline_extension(),
    "vscode-copilot": vscode(),
}

OPENCODE_TREE = {
    "session/p/ses1.json": {"id": "ses1", "directory": "/work/shop", "title": "Kelp", "time": {"created": SECONDS}},
    "message/ses1/msg1.json": {"id": "msg1", "role": "user", "time": {"created": SECONDS}},
    "message/ses1/msg2.json": {
        "id": "msg2",
        "role": "assistant",
        "time": {"created": SECONDS + 1, "completed": SECONDS + 2},
        "tokens": {"input": 10, "output": 4, "reasoning": 1, "cache": {"read": 7, "write": 3}},
    },
    "part/msg1/prt1.json": {"id": "prt1", "type": "text", "text": QUESTION},
    "part/msg2/prt2.json": {"id": "prt2", "type": "text", "text": ANSWER},
}


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=2), "utf-8")
    return folder


def write_opencode_database(path, tree=OPENCODE_TREE):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            """
            pragma journal_mode = wal;
            create table if not exists session (id text primary key, parent_id, directory, title, time_created);
            create table if not exists message (id text primary key, session_id, time_updated, data);
            create table if not exists part (id text primary key, message_id, time_updated, data);
            """
        )
        put_opencode_rows(database, tree)
    return path


def put_opencode_rows(database, tree):
    for name, fields in tree.items():
        table, owner, _ = name.split("/")
        row = [fields["id"], owner, 0, json.dumps(fields)]
        if table == "session":
            row = [*map(fields.get, ("id", "parentID", "directory", "title")), fields["time"]["created"]]
        database.execute(f"replace into {table} values ({', '.join('?' * len(row))})", row)
    database.commit()


def put_opencode_messages(path, sessions):
    """Version 2's tables. Each session is its columns and its messages."""
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            """
            create table if not exists session_v2 (id primary key, fork_session_id, directory, time_created);
            create table if not exists session_message (id primary key, session_id, type, seq, time_updated, data);
            """
        )
        for (name, forked_from), messages in sessions.items():
            database.execute("replace into session_v2 values (?, ?, '/work/shop', ?)", [name, forked_from, SECONDS])
            for place, (message, kind, fields) in enumerate(messages):
                row = [message, name, kind, place, len(str(fields)), json.dumps(fields)]
                database.execute("replace into session_message values (?, ?, ?, ?, ?, ?)", row)
        database.commit()
    return path


def spoken(memory):
    """The text of every message, session by session."""
    return [
        event.text
        for session in sorted(memory.list_sessions(limit=1000).sessions, key=lambda session: session.id)
        for event in memory.show_session(session.id, project=session.project).events
        if event.type == "message"
    ]
