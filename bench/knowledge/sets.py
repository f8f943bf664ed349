"""The labelled sets, and how each is put into a store."""

import runpy
from datetime import UTC, datetime, timedelta
from functools import cache
from types import SimpleNamespace

from bench.datasets import read_lines
from tests.support.transcripts import Claude

TUNING = ("chkit", "code-insights", "skill-forge")
HELD_OUT = ("forge", "cipher-box")
CHINESE = "cee"
CODING = "coding"  # Its labels have a gist alone, so the scorer finds fewer words to match.
REPOSITORIES = (*TUNING, *HELD_OUT, CHINESE, CODING)
MINDS = {"minds-tuning": slice(0, None, 2), "minds-held-out": slice(1, None, 2)}

_FIRST_DAY = datetime(2026, 3, 2, 10, tzinfo=UTC)
_DAYS_APART = 3
_ERRANDS = [
    ("Can you check why the build is red on my branch?", "An import was left over from the rename. I removed it."),
    ("bump the patch version and update the changelog", "The version is 1.4.2, and the changelog has its entry."),
    ("What does the second warning in that output mean?", "A variable is assigned and never read. It is harmless."),
    ("Please open a pull request for this.", "The pull request is open."),
]


@cache
def scorer(bench):
    """The functions of the data set's own `score.py`."""
    return SimpleNamespace(**runpy.run_path(str(bench.data / "recall/work/score.py")))


def labels(bench, repository):
    if repository == CODING:
        pieces = read_lines(bench.data / "recall/coding/knowledge.jsonl")
        return [piece | {"quote": "", "kind": piece["type"], "replaced_by": None} for piece in pieces]
    return read_lines(bench.data / "recall/work" / repository / "knowledge.jsonl")


def import_repository(bench, memory, repository):
    folder = "coding/projects" if repository == CODING else f"work/{repository}/labelled"
    memory.import_history([bench.data / "recall" / folder], project=repository)


def cases(bench, name):
    """The changes of mind and their look-alikes, each by the name of its own project."""
    numbered = list(enumerate(read_lines(bench.data / "recall/work/minds.jsonl")))
    return {f"case-{number:03}": case for number, case in numbered[MINDS[name]]}


def import_cases(bench, memory, name):
    """Remember all but each case's last statement, and say the last among errands, days later."""
    for number, (project, case) in enumerate(cases(bench, name).items()):
        *earlier, last = case["said"]
        for place, rule in enumerate(earlier):
            memory.remember(rule, type="Constraint", project=project, at=_day(place))
        before, after = _ERRANDS[number % 4], _ERRANDS[(number + 1) % 4]
        turns = [before, (last, "Understood."), after]
        _import_session(bench, memory, project, "said", _day(len(earlier)), turns)


def import_idle_talk(bench, memory, name):
    """One more session, so that "where work stopped" does not quote the last statement."""
    for project in cases(bench, name):
        turns = [("What time is it in Lisbon?", "I cannot see a clock.")]
        _import_session(bench, memory, project, "idle", _day(5), turns)


def _day(place):
    return _FIRST_DAY + timedelta(days=place * _DAYS_APART)


def _import_session(bench, memory, project, name, start, turns):
    session = Claude(f"{project}-{name}", f"/work/{project}", start)
    for asked, answered in turns:
        session.user(asked).assistant(answered)
    memory.import_history([session.write(bench.folder() / f"{project}-{name}.jsonl")], project=project)
