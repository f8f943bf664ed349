"""Whether the value that a rule of `named_secrets` has found is a secret. Each kind of place has its own test."""

import base64
import re

from reverie.privacy.likelihood import is_bare_password, is_literal_password, is_random, is_spoken_password, is_stand_in
from reverie.privacy.setting_values import Value
from reverie.text.lazy_patterns import lazy_pattern

# Whole words only, since `NEXTAUTH_SECRET`, `RSYNC_PASSWORD` and `PAGERDUTY_TOKEN` are secrets.
_NAMES_NO_SECRET = lazy_pattern(
    r"\b(?:hash(?:ed)?|existing|publishable|idempotency|(?:site|pub|public) ?key|(?:next|vite|expo|nuxt) public"
    r"|(?:page|next|continuation|sync|cursor|cancel(?:lation)?) ?token)\b"
)
_NAME_WORD = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def _names_no_secret(value: Value) -> bool:
    return _NAMES_NO_SECRET.search(" ".join(_NAME_WORD.findall(value.name)).lower()) is not None


def is_literal(value: Value) -> bool:
    return is_literal_password(value.text)


def is_password(value: Value) -> bool:
    if _names_no_secret(value) or value.name in ("PWD", "OLDPWD"):
        return False
    if re.search("(?i:mnemonic|seed_?phrase)", value.name):  # A wallet's phrase has twelve words or more.
        return len(value.text.split()) >= 12 and is_literal_password(value.text)
    if value.name.lower() == "pw":  # Playwright's scripts use the name too.
        return " " not in value.text and is_spoken_password(value.text)
    if value.name.lower().endswith("pass") and not value.is_variable:  # It is as often a verdict or a round of work.
        is_verdict = value.name == "PASS" and not value.is_quoted
        return " " not in value.text and not is_verdict and is_spoken_password(value.text)
    if value.is_quoted or value.is_variable:
        return is_literal_password(value.text)
    is_lone_word = value.fills_line and value.text.isalpha() and value.text.islower() and len(value.text) >= 8
    return is_bare_password(value.text) or (is_lone_word and is_literal_password(value.text))


def is_key(value: Value) -> bool:
    text = value.text.removeprefix("base64:")
    if _names_no_secret(value) or is_stand_in(text) or re.match(r"pk_|phc_|0x[0-9a-fA-F]{40}$", text):
        return False
    if is_random(text):
        return value.is_quoted or value.is_variable or is_bare_password(text)
    # People choose the values of these settings themselves, so a real one need not look random.
    is_chosen = re.search(r"(?i:(?<!_name)secret(?:_?key)?|api_?key|auth_?token|^token)$", value.name)
    return bool(is_chosen and (value.is_quoted or value.is_variable) and len(text) >= 8 and _is_made_up(value))


def _is_made_up(value: Value) -> bool:
    """Whether it is no resource's name, such as `postgres-15-credentials`."""
    if value.is_variable:
        return is_literal_password(value.text) if "SECRET" in value.name else is_bare_password(value.text)
    return not re.fullmatch(r"[a-z\d_.:/-]+|[A-Z\d_]+", value.text) and " " not in value.text and is_spoken(value)


def is_generated(value: Value) -> bool:
    return is_random(value.text) and not is_stand_in(value.text)


def is_said_key(value: Value) -> bool:
    return is_generated(value) and not _names_no_secret(value)


def is_argument(value: Value) -> bool:
    """Prose names flags too, as in "the --password option"."""
    return is_literal_password(value.text) if value.is_quoted else is_spoken_password(value.text)


def is_flag_argument(value: Value) -> bool:
    """A list of names has words such as "current-password" too."""
    return value.name.startswith("-") and is_argument(value)


def is_in_sql(value: Value) -> bool:
    is_prose = value.lead.startswith("identified") and value.text.isalpha()
    return value.quote == "'" and not is_prose and is_literal(value)


def is_spoken(value: Value) -> bool:
    return is_spoken_password(value.text)


def is_quoted_password(value: Value) -> bool:
    return value.is_quoted and is_spoken(value)


def is_said(value: Value) -> bool:
    return is_spoken(value) or (value.quote in ('"', "'") and len(value.text) >= 6 and is_literal(value))


def is_basic(value: Value) -> bool:
    whole = value.text[: len(value.text.rstrip("=")) // 4 * 4]
    return bool(re.fullmatch(rb"[ -~]*:[ -~]*", base64.b64decode(whole)))


def is_cookie(value: Value) -> bool:
    parts = [pair.partition("=")[2] for pair in value.text.split(";")]
    return any(len(part) >= 8 and (is_random(part) or is_bare_password(part)) for part in parts)


def is_in_url(value: Value) -> bool:
    return not re.match(r"\d+(?:[/?#]|$)", value.text) and is_literal_password(value.text)
