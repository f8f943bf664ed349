"""Ids for rows that each store numbers from one. A tag tells a laptop's from its server's of the same number."""

from datetime import datetime

from reverie.hashing import key_of


def tagged(prefix: str, number: int, made_at: datetime) -> str:
    return f"{prefix}_{number}_{key_of(made_at.isoformat()) % 16**6:06x}"


def number_in(name: str) -> int:
    """The row number in a tagged id. A malformed id gives 0, which no row has."""
    digits = name.partition("_")[2].partition("_")[0]
    return int(digits) if digits.isdecimal() and len(digits) < 18 else 0
