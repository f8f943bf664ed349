import os
import re
import sys
from pathlib import Path

from tests.sources.formats import spoken, write_files
from tests.support.interfaces import cli_json

MANUAL = Path(__file__).parents[2] / "docs/guides/building.md"
FAULTY = """
from reverie.sources.source import Parser, Source

class FaultyParser(Parser):
    def parse(self, record):
        raise IndexError("oops")

class Faulty(Source):
    name, parser_type = "faulty", FaultyParser

    def recognises(self, file):
        return file.first_records[0]["faulty"]

    def parser(self, file):
        return {"a.json": FaultyParser()}[file.name]
"""


def test_the_manuals_source_works_beside_broken_ones(local_memory, tmp_path):
    points = "[reverie.sources]\ngone = gone:Gone\nfaulty = faulty:Faulty\ndiary = diary:Diary"
    site = {
        "diary.py": re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[-1],
        "faulty.py": FAULTY,
        "diary-1.dist-info/METADATA": "Name: diary\nVersion: 1",
        "diary-1.dist-info/entry_points.txt": points,
    }
    history = {
        "a.json": {"faulty": True},
        "a2.json": {"faulty": True},
        "b.json": {"day": "2026-03-01", "note": "Kelp."},
    }
    path = os.pathsep.join([str(write_files(tmp_path / "site", site)), *sys.path])
    imported = cli_json(local_memory, "import", write_files(tmp_path / "history", history), PYTHONPATH=path)
    gone, unparsed, unopened = (problem["reason"] for problem in imported["problems"])
    assert "`gone` cannot be loaded" in gone
    assert "`faulty` failed: IndexError" in unparsed and "`faulty` failed: KeyError" in unopened
    assert spoken(local_memory) == ["Kelp."]
