"""Import of an invented 1 GB ChatGPT export, as a whole process"""

import json
import random
from itertools import accumulate, count

from bench.harness import report, whole_process
from tests.sources.formats import chatgpt
from tests.support.interfaces import REVERIE, environment_of

_VOCABULARY = 50_000
_LONGEST_CONVERSATION = 3000


def write_export(path, size):
    """Short questions and long answers in words of Zipf's frequencies, with one very long conversation."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 10))) for _ in range(_VOCABULARY)]
    weights = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))
    sentences = [" ".join(chance.choices(words, cum_weights=weights, k=14)) + "." for _ in range(50_000)]
    with path.open("wb") as file:
        for number in count():
            length = _LONGEST_CONVERSATION if number == 1 else chance.randint(2, 40)
            texts = [" ".join(chance.choices(sentences, k=25 if turn % 2 else 3)) for turn in range(length)]
            file.write((b"," if number else b"[") + json.dumps(chatgpt(texts, f"c{number}")).encode())
            if file.tell() >= size:
                file.write(b"]")
                return


def run(bench):
    path = bench.folder() / "conversations.json"
    write_export(path, bench.scaled(10**9))
    megabytes = path.stat().st_size / 1e6
    for database in bench.databases:
        done = whole_process([*REVERIE, "import", path], environment_of(bench.memory(database)))
        report(f"{database}, {megabytes:.0f} MB", f"{megabytes / done.seconds:.0f} MB/s, peak {done.peak_mb:.0f} MB")
