"""Import of real transcripts, and a recall by words from them, each as a whole process"""

from bench.datasets import questions, real_transcripts
from bench.harness import folder_bytes, report, spread, whole_process
from tests.support.interfaces import REVERIE, environment_of


def run(bench):
    folder = real_transcripts(bench)
    size = folder_bytes(folder)
    asked = [question.text for question in questions(bench) if question.set == "work"][::10]
    for database in bench.databases:
        memory = bench.memory(database)
        first, again = (whole_process([*REVERIE, "import", folder], environment_of(memory)) for _ in range(2))
        report(
            f"{database}, {size / 1e6:.0f} MB", f"{size / 1e6 / first.seconds:.0f} MB/s, peak {first.peak_mb:.0f} MB"
        )
        report(f"{database}, again with nothing new", f"{again.seconds:.2f} s")
        if database == "sqlite":
            report("sqlite, store size over input size", f"{folder_bytes(memory.home) / size:.3f}")
        command = [*REVERIE, "recall", "--all", "--mode", "fast"]
        times = [whole_process([*command, question], environment_of(memory)).seconds * 1000 for question in asked]
        report(f"{database}, `recall --all --mode fast`", spread(times))
