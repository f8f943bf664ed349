"""Verifying, exporting, restoring and reducing real transcripts, each in a process of its own"""

import sys
from datetime import timedelta

from sqlalchemy import false, text

from bench.datasets import real_transcripts
from bench.harness import folder_bytes, report, whole_process
from reverie import Memory
from reverie.config.storage import RetentionSettings
from reverie.lifecycle.retention import apply_retention
from tests.support.ageing import projects_of
from tests.support.interfaces import REVERIE, environment_of

_TABLE_BYTES = text("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables")


def run(bench):
    # Two sizes show whether memory is flat.
    folders = [real_transcripts(bench, count) for count in sorted({1, bench.scaled(4)})]
    for database in bench.databases:
        for folder in folders:
            size = folder_bytes(folder)
            memory = bench.memory(database)
            memory.import_history([folder])
            memory.close()
            label = f"{database}, {size / 1e6:.0f} MB"
            archive, target = bench.folder() / "store.reverie", " (at least 100 MB/s)"
            for step, command, store in [
                ("verify" + target, [*REVERIE, "verify"], memory),
                ("export" + target, [*REVERIE, "export", archive], memory),
                ("restore", [*REVERIE, "restore", archive], bench.memory(database)),
                ("reduce" + target, [sys.executable, "-m", __name__], memory),
            ]:
                done = whole_process(command, environment_of(store))
                speed = f"{size / 1e6 / done.seconds:.0f} MB/s with start-up, peak {done.peak_mb:.0f} MB"
                report(f"{label}, {step}", speed)
        report(f"{label}, archive over input", f"{archive.stat().st_size / size:.4f}")
        if database == "sqlite":
            report(f"{label}, reduced store over input (at most 0.03)", f"{folder_bytes(memory.home) / size:.4f}")
            continue
        with memory.context.store.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            report(f"{label}, reduced tables over input", f"{int(connection.scalar(_TABLE_BYTES)) / size:.4f}")
            connection.execute(text("VACUUM FULL"))
            report(f"{label}, after VACUUM FULL (at most 0.03)", f"{int(connection.scalar(_TABLE_BYTES)) / size:.4f}")


def _reduce():
    with Memory() as memory:
        ids, later = [project.id for project in projects_of(memory)], memory.context.now() + timedelta(days=31)
        result = apply_retention(memory.context.store, RetentionSettings("30d"), ids, later, held=false())
        assert result.reduced and not result.upcoming and not result.notices


if __name__ == "__main__":
    _reduce()
