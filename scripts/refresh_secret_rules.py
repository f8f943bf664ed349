"""Take the providers' patterns from gitleaks: `python scripts/refresh_secret_rules.py CHECKOUT`.

Raise `MASKING_VERSION` afterwards, so that `maintain` applies them to stored history.
"""

import json
import shutil
import sys
import tomllib
from pathlib import Path

TARGET = Path(__file__).parents[1] / "src/reverie/privacy/gitleaks"
NAMED_START = r"[\w.-]{0,50}?"  # Such a rule knows a secret by the provider's name beside it.
ENDINGS = [
    r"""(?:[\x60'"\s;]|\\[nr]|$|\b)""",
    r"""(?:[\x60'"\s;]|\\[nr]|$)""",
    r"""(?:$|[\\'"\x60\s<),])""",
    r"(?:[^\w-]|\z)",
    r"(?:[^a-zA-Z0-9+/]|\z)",
]
BEGINNING = r"""(?:^|[\\'"\x60\s>=:(,)])"""
# Reverie reads these itself, with their surroundings.
READ_ELSEWHERE = {"curl-auth-header", "curl-auth-user", "private-key", "jwt", "jwt-base64", "sidekiq-sensitive-url"}
# These match what is public, only the fixed start of a key, or ordinary numbers.
NOT_SECRET = {
    "facebook-access-token",
    "flutterwave-public-key",
    "aws-amazon-bedrock-api-key-short-lived",
    "twilio-api-key",
}
# Without the file around them, these alternatives match commit hashes, member accesses and base64.
AMBIGUOUS = ["|[a-fA-F0-9]{40}", r"|s\.(?i:[a-z0-9]{24})", "EAAA|"]


def bare(pattern: str) -> str:
    """The token alone. Reverie checks what stands around it, since a transcript escapes and colours its text."""
    for part in (BEGINNING, *ENDINGS, *AMBIGUOUS, r"\b"):
        pattern = pattern.replace(part, "")
    return pattern


def main(checkout: Path) -> None:
    rules = tomllib.loads((checkout / "config/gitleaks.toml").read_text())["rules"]
    rules = [rule for rule in rules if "path" not in rule and rule["id"] not in READ_ELSEWHERE | NOT_SECRET]
    named = [rule for rule in rules if NAMED_START in rule["regex"][:40] or "(?:=|>|:{1,3}=" in rule["regex"]]
    tokens = [
        {"kind": rule["id"], "pattern": bare(rule["regex"]), "entropy": rule.get("entropy", 0)}
        for rule in rules
        if rule not in named
    ]
    providers = sorted({rule["id"].partition("-")[0] for rule in named} - {"generic", "new", "defined"})
    TARGET.mkdir(exist_ok=True)
    (TARGET / "rules.json").write_text(json.dumps({"providers": providers, "tokens": tokens}, indent=1) + "\n")
    shutil.copy(checkout / "LICENSE", TARGET / "LICENSE")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
