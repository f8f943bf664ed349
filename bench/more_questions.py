"""Write the sessions of `work` out for a model to ask about: `python -m bench.more_questions FOLDER`.

The labelled questions are too few to fit to. `python -m bench.fit --questions FOLDER` also fits to the model's.
"""

import argparse
from pathlib import Path

from bench.datasets import REPOSITORIES, Question, read_lines, reused_vectors
from bench.harness import Bench

_SHOWN_CHARACTERS = 1500
_CHARACTERS_PER_QUESTION = 3000
_ID_LENGTH = 8

_INSTRUCTIONS = """\
Below is everything that a developer and their coding agent said on one repository. Read all of it. Then write about
{count} questions that the developer, or an agent in a later session, might ask of a memory of these sessions.

Spread them over all the sessions, and about evenly over these kinds:
- why something was done, chosen or rejected
- how a fault was fixed
- what the developer said, asked for or prefers
- how something stands now, where that changed
- a detail, such as a name, number, path or setting
- a terse search of two to five words

Ask as someone would weeks later, from memory, in their own words: do not copy the answer's wording. Each question must
be about one particular matter. Write in the developer's language, and a third in English if that is another.
Its evidence is every message that answers it by itself, anywhere below, and none that only touches on the subject.

Write one line for each into {answer}, like this:
{{"question": "Why did we stop caching the search results?", "evidence": ["1f0c22ab", "93d7e410"]}}
"""


def unlabelled_folders(bench):
    """The sessions that the labelled questions leave out. They make a project of their own for each repository."""
    return {f"{name}-more": bench.data / "recall/work" / name / "more" for name in REPOSITORIES}


def add_unlabelled(bench, memory):
    for project, transcripts in unlabelled_folders(bench).items():
        memory.import_history([transcripts], project=project)
    memory.rem_run()
    with reused_vectors(bench):
        memory.build_index()


def written_questions(folder, message_ids):
    whole = {message[:_ID_LENGTH]: message for message in message_ids if message}
    return [
        Question("written", path.stem, row["question"], frozenset(whole[short] for short in row["evidence"]))
        for path in sorted(folder.glob("*.jsonl"))
        for row in read_lines(path)
    ]


def conversation(memory, project):
    lines = []
    for session in reversed(memory.list_sessions(project=project, limit=200).sessions):
        lines.append(f"\n# Session of {session.created_at:%Y-%m-%d}")
        for event in memory.show_session(session.id, project=project, limit=5000).events:
            if event.type == "message" and event.text:
                lines.append(f"[{event.id[:_ID_LENGTH]} {event.actor}] {event.text[:_SHOWN_CHARACTERS]}")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.more_questions")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    with Bench() as bench:
        memory = bench.memory("sqlite")
        labelled = {name: bench.data / "recall/work" / name / "labelled" for name in REPOSITORIES}
        for project, transcripts in (labelled | unlabelled_folders(bench)).items():
            memory.import_history([transcripts], project=project)
            said = conversation(memory, project)
            task = _INSTRUCTIONS.format(count=len(said) // _CHARACTERS_PER_QUESTION, answer=f"{project}.jsonl")
            (folder / f"{project}.txt").write_text(task + said, encoding="utf-8")


if __name__ == "__main__":
    main()
