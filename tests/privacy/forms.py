"""Invented secrets, in the forms that transcripts show them in.

In `secret_forms.txt`, « and » enclose a secret. A letter there stands for a made-up one: P a password, K a key, H hex,
B base64 and U a UUID, with its length if that matters.
"""

import base64
import random
import re
import string
import uuid
from pathlib import Path

_PASSWORDS = [
    "Gr4nite!Heron",
    "vK8#pLq2zR",
    "otter_Lake_2031",
    "Blue-Kettle-77",
    "mZ4q9TrW1x",
    "kestrel1987",
    "N0rth*Pier",
]


def _made_up(kind, length, chance):
    if kind == "P":
        return chance.choice(_PASSWORDS)
    if kind == "B":
        return base64.b64encode(chance.randbytes(32)).decode()
    if kind == "U":
        return str(uuid.UUID(bytes=chance.randbytes(16)))
    alphabet = "0123456789abcdef" if kind == "H" else string.ascii_letters + string.digits
    return "".join(chance.choices(alphabet, k=int(length or 32)))


def secret_forms(seed=0):
    """Each form's text, and the secrets in it."""
    chance, forms = random.Random(seed), []
    for line in Path(__file__).with_name("secret_forms.txt").read_text(encoding="utf-8").splitlines():
        line = line.replace("⏎", "\n").replace(":→", ":\t")
        line = re.sub(r"«([PKHBU])(\d*)»", lambda slot: f"«{_made_up(slot[1], slot[2], chance)}»", line)
        forms.append((re.sub("[«»]", "", line), re.findall("«(.*?)»", line)))
    return forms


def is_masked_whole(masked, secrets, text):
    """Whether no four characters of a secret are left, other than those that the text around it has too."""
    around = text
    for secret in secrets:
        around = around.replace(secret, "\0")
    pieces = {secret[start : start + 4] for secret in secrets for start in range(len(secret) - 3)}
    left = re.sub(r"\[masked [\w-]+\]", "\0", masked)
    return not any(piece in left and piece not in around for piece in pieces)
