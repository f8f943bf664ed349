"""Secrets of an unmistakable shape: providers' tokens and private keys.

The providers' patterns are those of gitleaks (https://github.com/gitleaks/gitleaks), under the MIT licence that lies
beside them. `scripts/refresh_secret_rules.py` takes them from a newer release.
"""

import json
import math
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from reverie.privacy.patterns import QUOTE, Found, compiled
from reverie.text.lazy_patterns import lazy_pattern


class Shape(NamedTuple):
    kind: str
    pattern: str  # If it has a group named `secret`, only that is masked.
    entropy: float = 0  # A token has at least this many bits to a character.


KEY_BEGINS = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
KEY_ENDS = r"-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_LINE = r"[A-Za-z0-9+/=]{16,}"
_KEY_GAP = r"(?:[^A-Za-z-]|\\[nr]|\n-){1,24}"  # A line break, perhaps with a viewer's line number or a diff's sign.
_KEY_BODY = r"(?:[^-]|-[^-])"

# gitleaks lacks these, or holds them to one length, and a transcript often shows a key cut short.
_OTHER_SHAPES = [
    Shape("private-key", rf"{KEY_BEGINS}{_KEY_BODY}*?{_KEY_LINE}{_KEY_BODY}*-?{KEY_ENDS}"),
    Shape("private-key", rf"{KEY_BEGINS}(?:{_KEY_GAP}{_KEY_LINE})+"),
    Shape("anthropic-key", r"sk-ant-[\w-]{20,}", 3),
    Shape("openai-key", r"sk-(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|sk-[A-Za-z0-9]{20,}", 3),
    Shape("github-token", r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}"),
    Shape("gitlab-token", r"glpat-[\w-]{20,}(?:\.[0-9a-z.]{9,12})?"),
    Shape("slack-token", r"xox[abeprs]-[0-9][A-Za-z0-9-]{10,}|xapp-[0-9]-[A-Za-z0-9-]{20,}"),
    Shape("aws-key", r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    Shape("google-key", r"AIza[\w-]{35,}|GOCSPX-[\w-]{24,}|ya29\.[\w-]{40,}"),
    Shape("stripe-key", r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}"),
    Shape("huggingface-token", r"hf_[A-Za-z0-9]{30,}"),
    Shape("npm-token", r"npm_[A-Za-z0-9]{36,}"),
    Shape("pypi-token", r"pypi-AgE[\w-]{40,}"),
    Shape("sendgrid-key", r"SG\.[\w-]{20,}\.[\w-]{30,}"),
    Shape("api-key", r"(?:gsk_|xai-|pplx-|lin_api_|ntn_|dop_v1_|shpat_|sbp_|r8_)[A-Za-z0-9]{32,}"),
    Shape("telegram-token", r"(?:bot)?[0-9]{8,10}:AA[\w-]{33}"),
    Shape("age-key", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    Shape("reverie-token", r"rvr_[\w-]{32,}"),
    Shape("jwt", r"eyJ[\w-]{10,}\.eyJ[\w-]{5,}\.[\w-]{16,}"),
    Shape("aws-secret", rf"(?i:secret_?access_?key){QUOTE}? ?(?::=|=>|[:=]) ?{QUOTE}?(?P<secret>[A-Za-z0-9+/]{{40}})"),
    Shape("discord-webhook", r"discord(?:app)?\.com\\?/api\\?/webhooks\\?/[0-9]+\\?/(?P<secret>[\w-]{60,})"),
    Shape("slack-webhook", r"hooks\.slack\.com\\?/services\\?/(?P<secret>T\w+\\?/B\w+\\?/\w{20,})"),
]
_BOUNDARY = r"(?:^|[^A-Za-z0-9]|\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|[\[;][0-9]*m)"  # The last ends a colour's code.
_AFTER_BOUNDARY = lazy_pattern(rf"{_BOUNDARY}\Z".encode())
_REST_OF_TOKEN = lazy_pattern(rb"[A-Za-z0-9]*")
_STAND_IN = lazy_pattern(rb"(?i:x{8}|example|your[_-]|placeholder)")
_CLASS = r"(?:\[(?:\[:\w+:\]|\\.|[^\]\\])+\]|\\[wd])"
_LEADING_RUN = lazy_pattern(rf"^((?:\(\?i\)|\(\?:bot\)\?|\()*){_CLASS}\{{[\d,]+\}}")
_COUNT = lazy_pattern(r"\{(\d+)(?:,\d*)?\}")
_MOST_COUNTED = 12


@cache
def _gitleaks() -> dict[str, Any]:
    rules: dict[str, Any] = json.loads((Path(__file__).parent / "gitleaks/rules.json").read_bytes())
    return rules


def provider_names() -> list[str]:
    """The providers whose keys have no shape, and are known by the name beside them."""
    return list(_gitleaks()["providers"])


@cache
def _shapes() -> list[Shape]:
    return [*_OTHER_SHAPES, *(Shape(**token) for token in _gitleaks()["tokens"])]


def suspect_tokens() -> str:
    """A pattern that matches wherever a token may lie, even inside JSON."""
    prefixed, others = _loosened_shapes()
    return "|".join([f"{_BOUNDARY}(?:{'|'.join(prefixed)})", *others])


def token_clues() -> list[str]:
    """The same as `suspect_tokens`, in short patterns."""
    prefixed, others = _loosened_shapes()
    return [*(_BOUNDARY + pattern for pattern in prefixed), *others]


def _loosened_shapes() -> tuple[list[str], list[str]]:
    """Those that begin with a provider's prefix, and the others."""
    prefixed: list[str] = []
    others = [KEY_BEGINS]
    for shape in _shapes():
        if shape.kind != "private-key":
            has_prefix = not (_LEADING_RUN.match(shape.pattern) or "<secret>" in shape.pattern)
            (prefixed if has_prefix else others).append(f"(?:{_loosened(shape.pattern)})")
    return prefixed, others


def _loosened(pattern: str) -> str:
    """Counting multiplies the automaton's states, above all in a run that every word could begin."""
    pattern = _LEADING_RUN.sub(r"\1", pattern).replace(r"\b", "")
    return _COUNT.sub(lambda count: f"{{{min(int(count[1]), _MOST_COUNTED)},}}", pattern)


@cache
def _any_token() -> Any:
    return compiled("|".join(f"(?:{shape.pattern})" for shape in _shapes()), captures=False)


@cache
def _pattern_of(shape: Shape) -> Any:
    return compiled(shape.pattern)


def find_tokens(text: bytes) -> Iterator[Found]:
    position = 0
    while match := _any_token().search(text, position):
        start, end = match.span()
        found = _token_at(text, start, end)
        if found:
            yield found
            position = found.end
        else:
            # What was rejected may hold the start of a real token, unless it is too long to look through again.
            position = start + 1 if end - start < 512 else end


def _token_at(text: bytes, start: int, end: int) -> Found | None:
    token = text[start:end]
    if token.startswith(b"-----"):
        return Found(start, end, "private-key")
    is_named = token[:6].lower() == b"secret"
    if not (is_named or _AFTER_BOUNDARY.search(text[max(start - 16, 0) : start])) or _STAND_IN.search(token):
        return None
    for shape in _shapes():
        if match := _pattern_of(shape).fullmatch(token):
            if _entropy(token) < shape.entropy:
                return None
            rest = _REST_OF_TOKEN.match(text, end)
            offset = match.start(1) if "<secret>" in shape.pattern else 0
            if rest and rest[0] and shape not in _OTHER_SHAPES:  # It is a piece of something longer, such as base64.
                return None
            return Found(start + offset, end, shape.kind)
    return None


def _entropy(token: bytes) -> float:
    return -sum(count / len(token) * math.log2(count / len(token)) for count in Counter(token).values())
