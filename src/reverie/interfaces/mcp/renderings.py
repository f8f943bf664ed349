"""The everyday reads as plain text. An agent pays for each character, so little but content is sent.

Each record starts a line with its label in brackets, and the further lines of its text are indented, so that
remembered text cannot pass for another record.
"""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from reverie.briefing.handoffs import listed
from reverie.briefing.quotations import quoted
from reverie.text.gists import clipped
from reverie.zones import local_day

Result = dict[str, Any]

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SHORT_UUID = 13  # Ids that start with their time share their first eight characters for a minute.


def _hits(result: Result, names_projects: bool) -> str:
    names_projects |= len({hit["project"] for hit in result["hits"]}) > 1
    return _quoted(_hit(hit, names_projects) for hit in result["hits"])


def _hit(hit: Result, names_projects: bool) -> str:
    is_node = hit["kind"] == "node"
    labels = [
        hit["id"] if is_node else _session_name(hit["session"]),
        None if is_node else f"#{hit.get('sequence')}",
        hit["project"] if names_projects else None,
        _day(hit["at"]),
        hit.get("speaker") or hit["actor"],
        hit["type"] if is_node else None,
        hit.get("status") or (hit.get("superseded_at") and "superseded"),
        hit.get("removed_by") and f"no longer in the code since {hit['removed_by'][:7]}",
        hit.get("provisional") and "a guess",
        hit.get("weak") and "weak",
        *(f"{phrase}={day}" for phrase, day in hit.get("dates", {}).items()),
        *(f"{signal}{share:+}" for signal, share in hit.get("why", {}).items()),
    ]
    return _record(labels, hit["text"])


def _sessions(result: Result, names_projects: bool) -> str:
    return _quoted(_session(session, names_projects) for session in result["sessions"])


def _session(session: Result, names_projects: bool) -> str:
    labels = [_session_name(session["id"]), names_projects and session["project"], _day(session["updated_at"])]
    if session["content"] != "full":
        labels.append("content removed")
    told = [session["title"], session.get("summary")]
    if files := session.get("files"):
        told.append(f"Edited {', '.join(files[:3])}")
    if commits := session.get("commits"):
        told.append(f"Committed {listed(commits[::-1], 3, '; ')}")
    return _record(labels, "\n".join(filter(None, told)))


def _transcript(result: Result, _names_projects: bool) -> str:
    if result.get("handoff"):
        return str(result["handoff"])
    heading = _record(
        [result["project"], result["source"], result["branch"], _day(result["created_at"])], result["title"]
    )
    events = (
        _record(
            [
                f"#{event['sequence']}",
                _who(event),
                event.get("failed") and "failed",
                event.get("stream") and "subagent",
            ],
            "(removed)" if event["text"] is None else event["text"] + ("…" if event.get("truncated") else ""),
        )
        for event in result["events"]
    )
    return _quoted([heading, *events])


def _timeline(result: Result, names_projects: bool) -> str:
    return _quoted(
        _session(session | {"updated_at": day["day"]}, names_projects)
        for day in result["days"]
        for session in day["sessions"]
    )


def _why(result: Result, names_projects: bool) -> str:
    commits = [_record([it["hash"][:9], _day(it["authored_at"])], it["subject"]) for it in result["commits"]]
    records = []
    for session in result["sessions"]:
        hits = [_hit(hit, names_projects) for hit in result["hits"] if hit["session"] == session["id"]]
        title_is_quoted = any((session["title"] or "") in hit for hit in hits)
        if not title_is_quoted:
            shown = session | {"summary": None} if hits else session
            records.append(_session(shown, names_projects))
        records += hits
    return _quoted([*commits, *records])


def _own_text(result: Result, _names_projects: bool) -> str:
    return str(result["text"])


def _who(event: Result) -> str:
    return str(event.get("speaker") or event.get("tool") or event["actor" if event["type"] == "message" else "type"])


def _session_name(name: str) -> str:
    return name[:_SHORT_UUID] if _UUID.fullmatch(name) else name


def _day(written: str) -> str:
    return str(local_day(datetime.fromisoformat(written))) if "T" in written else written


def _record(labels: Iterable[object], text: str | None) -> str:
    label = " ".join(clipped(str(label), 500).replace("]", ")") for label in labels if label)
    return f"[{label}] " + "\n ".join(filter(str.strip, (text or "").splitlines()))


def _quoted(records: Iterable[str]) -> str:
    text = "\n".join(records)
    return text and quoted(text)


RENDERINGS: dict[str, Callable[[Result, bool], str]] = {
    "recall": _hits,
    "list_sessions": _sessions,
    "show_session": _transcript,
    "timeline": _timeline,
    "why": _why,
    "briefing": _own_text,
    "handoff": _own_text,
}
