"""From code to conversation, on the whole transcripts and the code of three public repositories

REVERIE_TEST_REPOSITORIES names a folder with a clone of each, under its name, that has its checkpoints branch.
"""

import os
import random
from pathlib import Path

from bench.code_truth import Truth, git, transcripts_of
from bench.harness import milliseconds, report, spread
from reverie.interfaces.mcp.replies import reply
from reverie.interfaces.working_folder import caller_in

REPOSITORIES = {"chkit": "tuned on", "code-insights": "tuned on", "forge": "untuned"}
SAMPLE = 100


def run(bench):
    clones = os.environ.get("REVERIE_TEST_REPOSITORIES")
    if not clones:
        report("skipped", "set REVERIE_TEST_REPOSITORIES")
        return
    for name, use in REPOSITORIES.items():
        clone = Path(clones, name)
        if not clone.exists():
            report(name, "no clone")
            continue
        history = transcripts_of(clone, bench.cache / f"whole-{name}")
        checkout = bench.folder() / name
        git(clone, "clone", "--quiet", "--shared", ".", checkout)
        truth = Truth(clone, history)
        git(checkout, "checkout", "--quiet", truth.revision)
        for database in bench.databases:
            memory = bench.memory(database).acting_for(caller_in(str(checkout), is_person=False))
            memory.import_history([history], project=name)
            label = f"{name} ({use}), {database}"
            report(
                f"{label}, first lookup after the import", f"{milliseconds(_first_lookup(memory), [name])[0]:.0f} ms"
            )
            _lookups(memory, name, label, truth)
            _errors(memory, name, label, _sample(bench, truth.errors))
            _why(memory, name, label, checkout, _sample(bench, truth.written_lines(checkout)))
            _strangers(memory, name, label, checkout, _sample(bench, dict.fromkeys(truth.other_lines(checkout))))
            _answers(memory, name, label)


def _first_lookup(memory):
    return lambda project: memory.list_branches(project=project)


def _sample(bench, answers):
    chosen = random.Random(0).sample(sorted(answers), min(bench.scaled(SAMPLE), len(answers)))
    return {question: answers[question] for question in chosen}


def _share(count, total):
    return f"{count / max(total, 1):.1%} ({count} of {total})"


def _lookups(memory, project, label, truth):
    for argument, answers in (("file", truth.editors), ("commit", truth.committers)):
        right = given = 0
        for asked, wanted in answers.items():
            found = {it.id for it in memory.list_sessions(project=project, limit=1000, **{argument: asked}).sessions}
            right += len(found & wanted)
            given += len(found)
        report(f"{label}, sessions by {argument}: complete", _share(right, sum(map(len, answers.values()))))
        report(f"{label}, sessions by {argument}: right", _share(right, given))


def _errors(memory, project, label, errors):
    found = 0
    for line, sessions in errors.items():
        hits = memory.recall(line, project=project, limit=5, mode="fast").hits
        found += any(hit.session in sessions and line in " ".join(hit.text.split()) for hit in hits)
    report(f"{label}, error line in the first five hits", _share(found, len(errors)))


def _why(memory, project, label, checkout, lines):
    right = []

    def ask(place):
        sessions = memory.why(str(checkout / place[0]), line=place[1], project=project).sessions
        right.append(bool(sessions) and sessions[0].id in lines[place])

    times = milliseconds(ask, lines)
    report(f"{label}, why names the right session first", _share(sum(right), len(lines)))
    report(f"{label}, why takes", f"{spread(times)}, longest {max(times):.0f} ms")


def _strangers(memory, project, label, checkout, lines):
    named = sum(bool(memory.why(str(checkout / path), line=line, project=project).sessions) for path, line in lines)
    report(f"{label}, why names no session for a line that none wrote", _share(len(lines) - named, len(lines)))


def _answers(memory, project, label):
    """Content is what was said, with titles and summaries. Ids, dates, labels and the quoting tag are not."""
    listed = memory.list_sessions(project=project, limit=20).sessions
    calls = {
        "recall": [{"query": session.title, "mode": "fast"} for session in listed if session.title],
        "list_sessions": [{}],
        "show_session": [{"session": session.id} for session in listed],
    }
    for tool, argument_sets in calls.items():
        content = sent = 0
        for arguments in argument_sets:
            result = memory.call(tool, arguments | {"project": project})
            items = result.get("hits") or result.get("events") or result.get("sessions") or []
            text = reply(tool, result, arguments, "").content[0].text
            said = [
                item.get(key) or "" for item in items for key in (("text",) if "text" in item else ("title", "summary"))
            ]
            content += sum(len(line) for part in said for line in part.splitlines() if line in text)
            sent += len(text)
        report(f"{label}, MCP {tool}: content", f"{content / sent:.0%} of {sent // len(argument_sets):,} characters")
