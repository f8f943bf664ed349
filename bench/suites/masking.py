"""Masking: the invented forms that it finds, and every mask that it makes in real transcripts"""

import json
import re
import time
from collections import Counter

from bench.datasets import real_transcripts
from bench.harness import report
from reverie.ingest.prefilter import suspects_among
from reverie.privacy.secrets import mask_record
from tests.privacy.forms import is_masked_whole, secret_forms

STARTS_UNTIMED = True
_SEEDS = 30
_MASK = re.compile(rb".{0,40}\[masked [\w-]+\]")


def run(bench):
    forms = [form for seed in range(_SEEDS) for form in secret_forms(seed)]
    masked = (json.loads(mask_record(json.dumps({"content": text}).encode()))["content"] for text, _ in forms)
    found = sum(is_masked_whole(kept, secrets, text) for kept, (text, secrets) in zip(masked, forms, strict=True))
    report(f"{len(forms) // _SEEDS} forms, with {_SEEDS} draws of their values", f"{found / len(forms):.2%} masked")

    masks, size, start = Counter(), 0, time.process_time()
    for path in real_transcripts(bench).rglob("*.jsonl"):
        lines = path.read_bytes().split(b"\n")
        size += sum(map(len, lines))
        for place in suspects_among(lines):
            if (kept := mask_record(lines[place])) != lines[place]:
                masks.update(_MASK.findall(kept))
    report(f"{size / 1e6:.0f} MB", f"{masks.total()} masks, {time.process_time() - start:.1f} s of CPU")
    for context, count in masks.most_common():
        report(context.decode(errors="replace"), str(count))
