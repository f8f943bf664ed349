"""Whether the value beside a secret's name is a secret, or a path, a reference, a placeholder or code."""

import re

from reverie.text.lazy_patterns import lazy_pattern

_PIECE = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_REFERENCE = lazy_pattern(
    r"""\$[{(]|\{\{|\#\{|<%|%\(|^\$+(?:[A-Z_\d]+|[A-Za-z_][A-Za-z_.:>-]*\d?)(?![\w(!@#])|^%\w+%|^%[sdv]\b|^\{.*\}
    |^[<\[(=:|>&\\]|^[{*@!?]{1,2}[A-Za-z_.]*$|^-[-A-Za-z]*$|^[a-z][\w+-]*://|^(?:arn|pbkdf2|scrypt):|^\$(?:2[aby]|argon2\w*|\d)\$""",
    re.VERBOSE,
)
# Validation rules, as in `required|min:8|confirmed`.
_VALIDATORS = lazy_pattern(r"[a-z_]{3,}(?::[\w,.]+)?(?:\|[a-z_]{3,}(?::[\w,.]+)?)+")
_PLACEHOLDER = lazy_pattern(
    r"\.\.\.|…|•|\*\*\*|(?i:xxx|change_?-?(?:me|this)|example|placeholder|redacted|_abc123$|^[a-z]*password$)|\[masked|<\w+>"
)
_PATH = lazy_pattern(r"(?:~|\.{0,2}|[A-Z]:)[/\\][\w.@ /\\-]*|[\w.@/-]+\.(?:[a-z]{1,4}|p12|p8)(?::\d+)*")
_IDENTIFIER = lazy_pattern(r"[$@&*]?[A-Za-z_]\w*(?:(?:[?!]?\.|->|::)[A-Za-z_]\w*)*[!?]?")
_CALL = lazy_pattern(r"[$@&*]?[A-Za-z_][\w.:?!>-]*[(\[<]")
_ALGORITHM = lazy_pattern(
    r"(?i:(?:sha|md|aes|rsa|base|utf|latin|argon|pbkdf|ed|hs|rs|es|x|secp|oauth|u?int|bip)-?\d+(?![a-z]\d))"
)
_QUANTITY = lazy_pattern(r"[~<>*+]*\d+[\d.,+-]*-?[A-Za-z%]*(?:-[a-z]+)*\**|v\d[\d.]*|#[0-9a-fA-F]{3,8}")
_BASE64 = lazy_pattern(r"(?=.*[A-Z])(?=.*[a-z])(?=.*\d)[A-Za-z0-9+/]{24,}=*")
_HEX = lazy_pattern(r"(?=.*[a-fA-F])[0-9a-fA-F][0-9a-fA-F-]{23,}")
_PUBLIC_ID = lazy_pattern(
    r"(?:toolu|srvtoolu|msg|req|call|resp|pk|phc|price|prod|cus|sub|acct|user|org)_|sha\d+-|0x|AAAA|eyJ|-|[A-Z]+_kw"
)
_TECHNICAL = lazy_pattern(
    r"(?i:sha-?\d|base\d\d|utf-?\d|aes-?\d|argon2|pbkdf2|oauth|auth0|(?:int|float|win)\d|e2e|i18n|a11y|k8s|2fa|25519)"
    r"|@v?\d+$|%[0-9A-F]{2}|\d{4}-\d\d-\d\d|^[0-9a-f]+$|(?:User|Assistant|PR|[iI]ssue)-?#\d+$"
)
_STAND_IN_WORDS = frozenset("your test testing fake dummy mock sample todo replace here invalid wrong foo".split())
_NAMING_WORDS = frozenset("password passwd passphrase pass pwd pw secret token key credential credentials".split())
_CODE_WORDS = _NAMING_WORDS | set("hash hashed env config args input user value self this data form".split())
_DEFAULTS = frozenset(
    """admin root postgres mysql guest user username default none null nil undefined true false empty string text str
    number boolean required optional hidden unknown missing correct incorrect secure encrypted hashed disabled enabled
    prompt value bytes x-oauth-basic""".split()
)


def is_stand_in(value: str) -> bool:
    if _REFERENCE.search(value) or (_PLACEHOLDER.search(value) and not _has_long_random_run(value)):
        return True
    if (_PATH.fullmatch(value) or _VALIDATORS.fullmatch(value)) and not _has_long_random_run(value):
        return True
    return value.lower() in _DEFAULTS or len(set(value)) < 3 or bool(_words(value) & _STAND_IN_WORDS)


def is_random(value: str) -> bool:
    """Whether a program made it up. Its letters and digits then change often, where a name has words."""
    if len(value) < 12 or " " in value or re.search("abcdef|123456|(?i:abc123)", value):
        return False
    if _HEX.fullmatch(value) or _is_unspeakable(value):
        return True
    pieces = _PIECE.findall(value)
    longest_mean = 3.5 if _BASE64.fullmatch(value) else 2.6
    return _has_long_random_run(value) or (len(pieces) >= 6 and sum(map(len, pieces)) / len(pieces) <= longest_mean)


def is_literal_password(value: str) -> bool:
    """For a place where no variable's name could stand, such as between quotes."""
    if len(value) < 4 or is_stand_in(value):
        return False
    if " " in value:  # A label or a message is far more common than a phrase.
        return not (_words(value) & _NAMING_WORDS or value[0].isupper() or value != value.strip())
    is_name = re.fullmatch(r"[A-Za-z_.:-]+", value) and (_words(value) & _NAMING_WORDS or value.isupper())
    return not is_name


def is_bare_password(value: str) -> bool:
    """For a place where a program would name a variable, as in `password = x`."""
    if not is_literal_password(value) or len(value) < 6:
        return False
    if is_random(value) and not _words(value) & _CODE_WORDS:
        return True
    if _CALL.match(value) or _ALGORITHM.match(value):
        return False
    if _IDENTIFIER.fullmatch(value):
        is_compound = not re.fullmatch(r"[A-Za-z]+\d{2,}!?", value) and not value[0].isupper()
        is_code = (value.isupper() and "_" in value) or (is_compound and _words(value) & _CODE_WORDS)
        return any(map(str.isdigit, value)) and not is_code
    return bool(re.search(r"[\d!@#$%^&*+]", value)) or value.count("-") >= 2


def is_spoken_password(value: str) -> bool:
    """For a sentence, where most words after "the password is" describe it."""
    if _QUANTITY.fullmatch(value) and not (value.isdigit() or is_random(value)):
        return False
    if re.fullmatch(r"[A-Za-z/*_:-]+[!?]?", value):
        return value.count("-") >= 3 and is_literal_password(value)
    return is_bare_password(value)


def is_evident_key(value: str, *, is_adjacent: bool) -> bool:
    """For a place that is only near a secret's name. Hex and UUIDs are as often ids, so they must be beside it."""
    if len(value) < 16 or not re.fullmatch(r"[\w+/.~-]+=*", value) or _PUBLIC_ID.match(value) or is_stand_in(value):
        return False
    if _HEX.fullmatch(value):
        if re.search("0123456|112233", value):
            return False
        return is_adjacent or (len(value) in (32, 48, 64) and "-" not in value)
    if _BASE64.fullmatch(value) and (value.endswith("=") or "/" not in value):
        return is_random(value)
    is_mixed = value not in (value.lower(), value.upper())
    return "/" not in value and not _PATH.fullmatch(value) and (is_mixed or is_adjacent) and _has_long_random_run(value)


def is_evident_password(value: str) -> bool:
    """For a place that is only near a password's name, where the word could be anything."""
    if not re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z]{2})[A-Za-z0-9][\w!@#$%^&*+?~-]{7,39}", value):
        return False
    if _PUBLIC_ID.match(value) or _TECHNICAL.search(value) or not is_spoken_password(value):
        return False
    if value in (value.lower(), value.upper()):
        return bool(re.fullmatch(r"[a-z]{4,}\d{2,4}!?", value) or re.search(r"[a-z\d][!#$%^&*][a-z\d]", value))
    has_symbol = re.search(r"[!@#$%^&*]", value)
    return bool(has_symbol or re.search(r"[a-z][_-]?\d{2,4}$|[A-Za-z]\d+[a-z]|\d[A-Za-z]+\d", value))


def name_words(name: str) -> list[str]:
    return [piece.lower() for piece in _PIECE.findall(name)]


def _is_unspeakable(value: str) -> bool:
    """Whether it is many letters of both cases, with fewer vowels than a name has."""
    is_mixed = value.isalnum() and len(value) >= 24 and sum(map(str.isupper, value)) >= len(value) / 4
    return is_mixed and not value.isupper() and len(re.findall("(?i)[aeiou]", value)) < len(value) / 4


def _words(value: str) -> set[str]:
    """The words of a name. The pieces of a random run are no words, whatever they happen to spell."""
    return set() if _has_long_random_run(value) else set(name_words(value))


def _has_long_random_run(value: str) -> bool:
    for run in re.findall(r"[A-Za-z0-9]{16,}", value):
        pieces = _PIECE.findall(run)
        if len(run) / len(pieces) <= 2.7 or sum(piece.isdigit() for piece in pieces) >= 3:
            return True
    return False
