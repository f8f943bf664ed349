"""Import of many files with nothing new, beside listing sessions"""

from statistics import median

from bench.harness import report, whole_process
from tests.support.interfaces import REVERIE, environment_of
from tests.support.transcripts import Claude


def run(bench):
    folder, files = bench.folder(), bench.scaled(10_000)
    for number in range(files):
        talk = Claude(f"session-{number}", f"/work/repo{number % 20}").user(f"Step {number}.").assistant("Done.")
        talk.write(folder / f"repo{number % 20}/{number}.jsonl")
    for database in bench.databases:
        environment = environment_of(bench.memory(database))
        first = whole_process([*REVERIE, "import", folder], environment).seconds
        again, listing = (
            median(whole_process([*REVERIE, *command], environment).seconds for _ in range(5))
            for command in (["import", folder], ["sessions", "--all"])
        )
        report(
            f"{database}, {files:,} files",
            f"first {first:.1f} s, again {again:.2f} s, sessions {listing:.2f} s: {again / listing:.2f}x",
        )
