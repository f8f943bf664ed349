"""Changes of mind where they are harder to find: with no vectors, and amid a repository's real sessions."""

from datetime import timedelta

from bench.harness import report
from bench.knowledge import patterns, scores, sets
from tests.support.inspection import Clock

HISTORY_OF = {"minds-tuning": "chkit", "minds-held-out": "forge"}


def by_words_alone(bench, name):
    memory = bench.memory(bench.databases[0], patterns.NO_VECTORS, Clock(patterns.TODAY))
    sets.import_cases(bench, memory, name)
    sets.import_idle_talk(bench, memory, name)
    memory.maintain()
    scores.report_cases(f"patterns, {name}, no vectors", scores.score_cases(bench, memory, name)[0])


def amid_real_work(bench, name):
    """Every rule is older than the whole history, and its reversal is said in the middle of it."""
    memory, project = bench.memory(bench.databases[0], None, Clock(patterns.TODAY)), HISTORY_OF[name]
    sets.import_repository(bench, memory, project)
    begun = sorted(session.created_at for session in memory.list_sessions(project=project, limit=1000).sessions)
    reversal_of = {}
    for number, case in enumerate(sets.cases(bench, name).values()):
        if 0 not in case["holds"]:
            rule = memory.remember(case["said"][0], type="Constraint", project=project, at=begun[0] - timedelta(days=1))
            said = {"session": f"change-{number}", "text": case["said"][-1], "at": begun[len(begun) // 2].isoformat()}
            memory.add_messages([said], project=project)
            reversal_of[rule.id] = case["marks"][-1].lower()
    for label, step in (("vectors pending", memory.rem_run), ("with vectors", memory.build_index)):
        step()
        lines = [line for line in memory.briefing(project=project, max_tokens=20_000).lines if line.node in reversal_of]
        found = [[reversal_of[line.node] in word.text.lower() for word in line.later] for line in lines]
        alone, stray = sum(not any(words) for words in found), sum(words.count(False) for words in found)
        outcome = f"briefed alone {alone}/{len(reversal_of)}, with {stray} later words that are not the reversal"
        report(f"patterns, {name} amid {project}, {label}", outcome)
