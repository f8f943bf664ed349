"""A literal that looks like a secret and stands close to a secret's name, whatever the syntax between them.

`named_secrets` knows its syntaxes, and so can take a weak value. Here the value itself has to be the evidence.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any

from reverie.privacy.likelihood import is_evident_key, is_evident_password, name_words
from reverie.privacy.patterns import QUOTE, Found, compiled
from reverie.text.lazy_patterns import lazy_pattern

_PASSWORD_NAMES = (
    r"(?i:pass(?:w(?:or)?d|wort|phrase|code)s?|kennwort|wachtwoord|contraseña|mot de passe|senha|hasło|lösenord)"
    r"|(?:п|П)ароль|密码|密碼|パスワード|비밀번호"
)
# These have other meanings too, so their value must be on their line.
_LOGIN_NAMES = (
    r"(?i:secrets?|cred(?:ential)?s?|log(?:ged)? ?[io]n|sign ?(?:in|up)|auth(?:enticate)?|pwd|psk|bcrypt"
    r"|[ (_]p(?:w|ass)|(?:create|add)[_ -]?(?:super)?user)|PASS|Pass|PW|Pw"
)
_KEY_NAMES = r"(?i:token|keys?|bearer|authorization|cookies?|[ _]pat|salt|hmac|jwt|licen[cs]e)|密钥|令牌|トークン|токен"
_FLAG = r""" -[pPwakt] |(?:admin|root)(?: / |[:/ ]|\\*["'], ?)"""  # Only the next word can be its value.
_REACH = 160  # The most bytes between a name and its value.
_MOST_BREAKS = 3
_LONGEST = 4096

# A sign is a piece that nearly every such value has, and few words do.
_KEY_SIGN = (
    r"(?:[0-9][A-Za-z]+[0-9]+[A-Za-z]|[A-Z]{2}[a-z]{1,2}[A-Z][a-z]{0,2}[A-Z]|[0-9](?:[A-Z]{2}|[a-z]{1,2}[A-Z]))"
    r"[A-Za-z0-9]{5}"
)
_SIGN = (
    rf"{_KEY_SIGN}|[A-Za-z]{{2}}[0-9]+[a-z!@#$%^&*]|[A-Z][0-9][a-z]{{2}}|[A-Za-z](?:[a-z]{{2}}[_-]|[a-z]{{4}}|[a-z]{{2}}[0-9])[0-9]{{2}}"
    r"|[A-Za-z][!@#$%^&*][0-9]|[0-9][A-Z][a-z][0-9]|[a-z][0-9][A-Z][0-9]"
)
_NAMED_AFTERWARDS = r" (?:as|is|was|for) (?:the|my|your|our|its) "
_IN_TEXT = r"[^\n]"
_IN_JSON = r"""(?:[^"\\]|\\["tru]|\\\\+[^"\\n]|\\\\\\")"""  # It ends with its string, or a record's ids would be near.

_NAME = lazy_pattern(
    f"(?:(?P<password>{_PASSWORD_NAMES})|(?P<login>{_LOGIN_NAMES})|{_KEY_NAMES})(?![a-z])|(?P<flag>{_FLAG})".encode()
)
# These need no name: a token with its provider's prefix, and `user:password@host`.
_UNNAMED = lazy_pattern(
    rb"(?<![\w/+.\\-])(?P<token>[a-z]{2,8}_(?=[a-z\d]*[A-Z])[A-Za-z\d]{32,})(?![\w/+-])"
    rb"|(?<=\w):(?P<password>[\w!#$%^&*+?~-]{8,40})@[a-z\d]"
)
_ENCODED_DATA = lazy_pattern(rb"[A-Za-z0-9+/]{48,}")  # Base64 can spell a short name by chance.
_HEADING = lazy_pattern(rb"[^\n]*:\s*\n|(?:[^\w\n]*+\w++){0,4}[^\w.\n]*\n")  # A heading's value may lie below.
_NUMBERED_NAME = lazy_pattern(rb"[A-Za-z][A-Za-z_-]*\d+\.?")
_SIGNS_IN = lazy_pattern(rb" -[uUDhH] |(?i:user|log ?in|pass|admin|connect|sql|auth)")
_ANY_SIGN = lazy_pattern(_SIGN.encode())
_WORD = lazy_pattern(rb"""[^\s"'`\\,;:=|<>()\[\]{}\x1b\x80-\xff]+(?:==?(?![\w"'$])|==?(?=["'](?![\w$])))?""")
_NAMES_LAST_WORD = lazy_pattern(_NAMED_AFTERWARDS.encode())
_VALUE_BEFORE = lazy_pattern(
    rf"""(?:^|[\s"'`])([!#-&(-\[^_a-~]+){QUOTE}?{_NAMED_AFTERWARDS}(?:[\w-]+ ){{0,2}}$""".encode()
)
_ESCAPE = lazy_pattern(rb"\\+(?:[nrt]|u[0-9a-fA-F]{4})")
# What follows one of these words is no secret, or belongs to another subject.
_OTHER_SUBJECTS = frozenset(
    """ids uuid guid sha hash hashed digest checksum fingerprint commit integrity etag tag nonce public pub publishable
    masked branch revision trace cache idempotency primary foreign partition sort page next cursor example
    mkdir""".split()
)
_OTHER_LABEL = lazy_pattern(
    rb"""(?:(?<![a-z])(?i:id|sub|ref|name|user(?:name)?|host|file|path|model|request|job|run|task|project|boundary)|Id)
    [\s"'`\\:=*]+$""",
    re.VERBOSE,
)


# It matches wherever such a secret may lie with no name before it.
SUSPECT_UNNAMED = (
    r"[a-z]_[a-z0-9]*[A-Z][A-Za-z0-9]{26}|[a-z0-9]:[\w!#$%^&*+?~-]*[0-9][\w!#$%^&*+?~-]*@[a-z0-9]"
    rf"|{_NAMED_AFTERWARDS}(?:[\w-]+ ){{0,2}}(?i:password|passphrase|secret|token|api key)"
)


def _suspect_neighbours(character: str) -> str:
    """A pattern that matches wherever such a secret may follow its name."""
    line_break = r"(?:\n|\\+n)" if character == _IN_TEXT else r"\\+n"
    gap = rf"""(?:[^A-Za-z0-9"\\]|\\+[nrt"]{'|"' if character == _IN_TEXT else ""})"""
    between = rf"{gap}(?:{character}*?{line_break}){{0,{_MOST_BREAKS}}}?{character}*?"
    return (
        rf"(?:(?:{_PASSWORD_NAMES}){between}|(?:{_LOGIN_NAMES}){gap}{character}*?|(?:{_FLAG}){QUOTE}?[^ \\]*?)"
        rf"(?:{_SIGN})"
        rf"|(?:{_KEY_NAMES}|(?i:secrets?|credentials?)){between}(?:{_KEY_SIGN})"
    )


@cache
def neighbours_in_json() -> Any:
    return compiled(_suspect_neighbours(_IN_JSON), captures=False)


@cache
def neighbours_in_text() -> Any:
    return compiled(f"{_suspect_neighbours(_IN_TEXT)}|{SUSPECT_UNNAMED}", captures=False)


def find_nearby(text: bytes, known: Sequence[Found] = (), position: int = 0) -> Iterator[Found]:
    """A name that leads up to one of the `known` secrets has its value already."""
    is_known = bytearray(len(text))
    for start, end, _kind in known:
        is_known[start:end] = b"\1" * (end - start)
    for clue in neighbours_in_text().finditer(text, position):
        first, last = max(clue.start() - 64, position), clue.end()
        position = last
        for lead, found in chain(_unnamed(text, first, last), _named(text, first, last)):
            if not any(is_known[lead : found.end]):
                yield found


def _unnamed(text: bytes, first: int, last: int) -> Iterator[tuple[int, Found]]:
    for match in _UNNAMED.finditer(text, first, last + _REACH * 4):
        if match.start() >= last:
            break
        part = "token" if match["token"] else "password"
        value = match[part].decode()
        if is_evident_key(value, is_adjacent=False) if match["token"] else is_evident_password(value):
            yield match.start(part), Found(*match.span(part), "credential")


def _named(text: bytes, first: int, last: int) -> Iterator[tuple[int, Found]]:
    """Pairs of the place where a secret or its name begins, and that secret."""
    for name in _NAME.finditer(text, first, last + 32):
        if name.start() >= last:
            break
        found = _secret_before(text, name) or _secret_after(text, name)
        if found and _is_secret_name(text, name):
            yield min(name.start(), found.start), found


def _is_secret_name(text: bytes, name: re.Match[bytes]) -> bool:
    before = _ESCAPE.sub(b" ", text[max(name.start() - 48, 0) : name.start()]).decode(errors="replace")
    nearby_data = _ENCODED_DATA.finditer(text, max(name.start() - 48, 0), name.end() + 48)
    if any(data.start() <= name.start() and name.end() <= data.end() for data in nearby_data):
        return False
    ends_a_word = len(name[0]) < 5 and name[0][:1].islower() and re.search(r"[a-z](?<!api)$", before)  # As in "bypass".
    is_step_of_path = name[0].endswith(b"/") and re.search(r"[\w/-]$", before)  # As in "/root/shop2024".
    return not (
        ends_a_word
        or is_step_of_path
        or re.search(r"(?:TEST|PUBLIC)_\w*$|\[masked [\w-]*$", before)
        or _OTHER_SUBJECTS.intersection(name_words(before)[-1:])
    )


def _secret_before(text: bytes, name: re.Match[bytes]) -> Found | None:
    if not _NAMES_LAST_WORD.search(text, max(name.start() - 64, 0), name.start()):
        return None
    start = max(name.start() - _REACH, 0)
    before = _ESCAPE.sub(_blanks, text[start : name.start()])
    match = _VALUE_BEFORE.search(before)
    kind = match and _kind_of(match[1].decode(), name, is_adjacent=True)
    return Found(start + match.start(1), start + match.end(1), kind) if match and kind else None


def _secret_after(text: bytes, name: re.Match[bytes]) -> Found | None:
    if not _ANY_SIGN.search(text, name.end(), name.end() + _REACH + 64):
        return None
    after = _ESCAPE.sub(_blanks, text[name.end() : name.end() + _LONGEST])
    is_heading = _HEADING.match(after, 0, _REACH)
    for count, word in enumerate(_WORD.finditer(after)):
        between = after[: word.start()]
        breaks = between.count(b"\n")
        if len(between) > _REACH or breaks > (_MOST_BREAKS if is_heading else 0) or (name["flag"] and count):
            return None
        value = word[0].decode().lstrip("*").rstrip("*.?")
        is_code = after[word.end() : word.end() + 1] in (b"(", b"[", b"=")
        may_be_value = _ANY_SIGN.search(word[0]) and (between or name["flag"]) and not is_code
        if may_be_value and not _OTHER_LABEL.search(between) and not _is_other_argument(text, name, word[0]):
            kind = _kind_of(value, name, is_adjacent=count <= 1 and not breaks)
            if kind == "credential" or (kind and (name["password"] or not breaks)):
                start = name.end() + word.start() + word[0].index(value.encode())
                return Found(start, start + len(value), kind)
        if _OTHER_SUBJECTS.intersection(name_words(value)):
            return None
    return None


def _is_other_argument(text: bytes, name: re.Match[bytes], word: bytes) -> bool:
    """In `cp -a backup2024`, the word looks like a weak password. It is one only in a command that signs in."""
    if not (name["flag"] and name[0].strip(b" -").isalpha() and _NUMBERED_NAME.fullmatch(word)):
        return False
    return not _SIGNS_IN.search(text, max(name.start() - _REACH, 0), name.end() + _REACH)


def _kind_of(value: str, name: re.Match[bytes], *, is_adjacent: bool) -> str | None:
    is_vague = name["flag"] or name[0].lower() in (b"key", b"keys")
    if is_evident_key(value, is_adjacent=is_adjacent and not is_vague):
        return "credential"
    takes_password = name["password"] or name["login"] or (name["flag"] and name[0] not in (b" -k ", b" -t "))
    return "password" if takes_password and is_evident_password(value) else None


def _blanks(escape: re.Match[bytes]) -> bytes:
    """Blanks of the escape's length, so that places stay true and no value begins within one."""
    return (b"\n" if escape[0].endswith(b"n") else b" ").ljust(len(escape[0]))
