"""How the first release masked a record. It must never change, since stores know their lines by what it gave."""

import base64
import json
import re
from typing import Any

from reverie.privacy.first_release.private_spans import (
    CLOSING,
    ENCODED_TAG,
    OPENING,
    has_paired_tags,
    left_open,
    without_private,
)
from reverie.privacy.patterns import compiled

_TOKENS = {
    "anthropic-key": r"sk-ant-[\w-]{20,}",
    "openai-key": r"sk-(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|sk-[A-Za-z0-9]{20,}",
    "github-token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}",
    "gitlab-token": r"glpat-[\w-]{20,}",
    "slack-token": r"xox[abeprs]-[0-9][A-Za-z0-9-]{10,}|xapp-[0-9]-[A-Za-z0-9-]{20,}",
    "aws-key": r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "google-key": r"AIza[\w-]{35,}|GOCSPX-[\w-]{24,}|ya29\.[\w-]{40,}",
    "stripe-key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}",
    "huggingface-token": r"hf_[A-Za-z0-9]{30,}",
    "npm-token": r"npm_[A-Za-z0-9]{36,}",
    "pypi-token": r"pypi-AgE[\w-]{40,}",
    "sendgrid-key": r"SG\.[\w-]{20,}\.[\w-]{30,}",
    "api-key": r"(?:gsk_|xai-|pplx-|lin_api_|ntn_|dop_v1_|shpat_|sbp_|r8_)[A-Za-z0-9]{32,}",
    "telegram-token": r"(?:bot)?[0-9]{8,10}:AA[\w-]{33}",
    "age-key": r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    "reverie-token": r"rvr_[\w-]{32,}",
    "jwt": r"eyJ[\w-]{10,}\.eyJ[\w-]{5,}\.[\w-]{16,}",
}
# Text inside a JSON string may itself be JSON, so quotes can be escaped, and `\n` can precede a token.
_BOUNDARY = r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2}|\x1b\[[0-9;]*m)"
_QUOTE = r"""\\*["']"""
_ASSIGNED = rf"(?:{_QUOTE})? ?(?::=|=>|[:=]) ?"
_KEY_NAME = (
    r"(?i:secret|(?:api|access|secret|private|account)[_-]?key"
    r"|(?:auth|access|refresh|api|bot|session)[_-]?token)|_TOKEN"
)
_PASSWORD_NAME = r"(?:(?i:password|passwd|passphrase)|_PASS|_PWD)"
_PASSWORD = r"""[^\s"'\\`<>{}\[\]();,]{8,}"""
_BEFORE_PASSWORD = (
    r"(?:--password |(?i:<password>|; ?pwd=)|mysql\w* (?:[\w.=-]+ ){0,8}-p| (?:-u|--user) (?:\\*[\"'])?[\w.@-]+:)"
)
_BASIC = rf"(?i:authorization{_ASSIGNED}(?:{_QUOTE})?basic) "
_KEY_BEGINS = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_ENDS = r"-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_LINE = r"[A-Za-z0-9+/=]{16,}"
_KEY_GAP = r"(?:[^A-Za-z-]|\\[nr]){1,24}"  # A line break, perhaps with the line number that a file viewer adds.

# (kind, pattern whose one group is the secret). A secret known only by its setting must also look real.
_CERTAIN = [
    ("private-key", rf"({_KEY_BEGINS}(?:[^-]|-[^-])*?{_KEY_LINE}(?:[^-]|-[^-])*{_KEY_ENDS})"),
    ("private-key", rf"({_KEY_BEGINS}(?:{_KEY_GAP}{_KEY_LINE})+)"),
    *((kind, f"{_BOUNDARY}({pattern})") for kind, pattern in _TOKENS.items()),
    ("aws-secret", rf"(?i:secret_?access_?key){_ASSIGNED}(?:{_QUOTE})?([A-Za-z0-9+/]{{40}})"),
    ("slack-webhook", r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})"),
]
_BY_SETTING = [
    ("url-password", r"""://[^\s/:@"'\\]{0,64}:([^\s/@"'\\]{3,128})@[\w\[]"""),
    ("basic-credential", rf"{_BASIC}([A-Za-z0-9+/]{{8,}}=*)"),
    ("credential", r"(?i:bearer|authorization: token) ([\w.~+/-]{20,}=*)"),
    ("credential", rf"(?:{_KEY_NAME}){_ASSIGNED}(?:{_QUOTE})?([\w+/.~-]{{16,}}=*\(?)"),
    ("password", rf"{_PASSWORD_NAME}(?:{_ASSIGNED}{_QUOTE}|=|: )({_PASSWORD}\(?)"),
    ("password", rf"{_BEFORE_PASSWORD}(?:{_QUOTE})?({_PASSWORD})"),
]
_RULES = [*_CERTAIN, *_BY_SETTING]

_STAND_IN = re.compile(
    r"^[$%{<*\[/~]|\($|(?i:example|placeholder|your[_-]|changeme|xxxx|redacted)|^[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+$"
)
_URL_STAND_INS = frozenset({"password", "pass", "passwd", "pwd", "secret", "token", "postgres", "x-oauth-basic"})
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?(\s*:)?')
_OPAQUE_FIELDS = frozenset({b"signature", b"encrypted_content", b"thoughtSignature"})
_BASE64 = re.compile(rb'"[A-Za-z0-9+/=]{256,}"')


_SECRET = compiled("|".join(f"(?:{pattern})" for _, pattern in _RULES))
# One pass over the encoded record, in which escapes hide boundaries. Nearly every record ends here.
_CLUES = "|".join(
    [
        ENCODED_TAG,
        _BASIC,
        rf"""{_BEFORE_PASSWORD}[^\s]{{8}}""",
        _KEY_BEGINS,
        *_TOKENS.values(),
        r"hooks\.slack\.com",
        r""":\\?/\\?/[^\s/:@"'\\]{0,64}:[^\s/@"']{3,}@""",
        r"(?i:bearer|authorization: token) [\w.~+/\\-]{20}",
        rf"(?:{_KEY_NAME}){_ASSIGNED}(?:{_QUOTE})?[\w+/.~\\-]{{16}}",
        rf"""{_PASSWORD_NAME}{_ASSIGNED}(?:{_QUOTE})?[^\s"']{{8}}""",
    ]
)
_SUSPECT = compiled(_CLUES)


def mask_record(record: bytes) -> bytes:
    """Mask a JSON record. Only strings that hold a secret change, so valid JSON stays valid."""
    if not _SUSPECT.search(record):
        return record
    field = b""
    pairs_up = has_paired_tags(record)
    open_spans, open_field = 0, b""

    def with_whole_spans(owner: bytes, literal: bytes) -> bytes:
        """A span may run over several blocks of one message. Each of them gets both tags."""
        nonlocal open_spans, open_field
        if open_spans and owner != open_field and not left_open(literal):
            return literal
        opening = OPENING * bool(open_spans)
        open_spans, open_field = max(open_spans + left_open(literal), 0), owner
        return b'"' + opening + literal[1:-1] + CLOSING * bool(open_spans) + b'"' if opening or open_spans else literal

    def masked_string(match: re.Match[bytes]) -> bytes:
        nonlocal field
        end = match.start(1) if match[1] else match.end()
        literal, colon = record[match.start() : end], match[1] or b""
        owner, field = (b"", literal[1:-1][-64:]) if colon else (field, b"")
        if pairs_up and not colon:
            literal = with_whole_spans(owner, literal)
        if len(literal) < 10 or owner in _OPAQUE_FIELDS or _BASE64.fullmatch(literal):
            return match[0]
        return _masked_literal(owner, literal) + colon

    return _JSON_STRING.sub(masked_string, record)


def _masked_literal(field: bytes, literal: bytes) -> bytes:
    if not _SUSPECT.search(field + b":" + literal):
        return literal
    try:
        value = json.loads(literal).encode(errors="surrogatepass")
    except ValueError:
        return _masked(literal)
    masked = _masked(value)
    # A field's name is a setting too: {"password": "..."}.
    named = _SECRET.search(field + b':"' + masked)
    if named and named.start() < len(field) and (placeholder := _placeholder(named)):
        masked = placeholder + masked[named.end(named.lastindex) - len(field) - 2 :]
    if masked == value:
        return literal
    return json.dumps(masked.decode(errors="surrogatepass"), ensure_ascii=False).encode(errors="backslashreplace")


def _masked(text: bytes) -> bytes:
    text = without_private(text)
    pieces, copied, position = [], 0, 0
    while match := _SECRET.search(text, position):
        start, end = match.span(match.lastindex)
        if placeholder := _placeholder(match):
            pieces += [text[copied:start], placeholder]
            copied = position = end
        else:
            position = _past_stand_in(text, start, end)
    return b"".join([*pieces, text[copied:]])


def _past_stand_in(text: bytes, start: int, end: int) -> int:
    """A rejected value may still hold a token of a certain kind, unless it is too long to look through again."""
    return start - 1 if end - start < 512 else end


def _placeholder(match: Any) -> bytes | None:
    kind = _RULES[match.lastindex - 1][0]
    if match.lastindex > len(_CERTAIN) and not _looks_real(kind, match[match.lastindex].decode("latin-1"), match[0]):
        return None
    return f"[masked {kind}]".encode()


def _looks_real(kind: str, value: str, setting: bytes) -> bool:
    if kind == "basic-credential":
        return bool(re.fullmatch(rb"[ -~]*:[ -~]*", base64.b64decode(value[: len(value.rstrip("=")) // 4 * 4])))
    if _STAND_IN.search(value):
        return False
    if kind == "url-password":
        return value.lower() not in _URL_STAND_INS
    if setting.startswith(b"PASSWORD=") and "_" not in value and not re.search("(?i)password|postgres", value):
        return True  # An environment variable's value is no name in a program, so it needs no digit.
    digit_runs = len(re.findall(r"\d+", value))
    return bool(re.search("[A-Za-z]", value)) and digit_runs >= (1 if kind == "password" else 2)
