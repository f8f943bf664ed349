"""Looking for exactly what was typed, in either case."""

import re
import unicodedata

from reverie.text.terms import normalised


def caseless_pattern(typed: str) -> str:
    """A pattern that Python and PostgreSQL read alike. The databases' own case rules may cover only ASCII."""
    return "".join(map(_either_case, normalised(typed, "NFC")))


def _either_case(letter: str) -> str:
    cases = {letter, letter.lower(), letter.upper(), letter.upper().lower()}
    spellings = sorted(cases | {unicodedata.normalize("NFD", case) for case in cases})
    return f"(?:{'|'.join(map(re.escape, spellings))})"
