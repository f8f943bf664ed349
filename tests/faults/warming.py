"""Importing this digests a throwaway store, in the process from which victims are forked.

Each victim would otherwise compile the same regular expressions, and fill in the same lazy parts of the schema.
"""

import gc
import tempfile
from pathlib import Path

from reverie import Memory
from tests.faults.workloads import NO_MODEL, digested
from tests.support.inspection import Clock

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "reverie.toml").write_text(NO_MODEL, encoding="utf-8")
    with Memory(folder, "", Clock()) as memory:
        digested(memory, Path(folder))
gc.collect()
gc.freeze()  # A collection in a victim would copy every page that it shares with this process.
