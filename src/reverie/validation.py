"""What msgspec says of a wrong argument or setting, in words for a person."""

import re

from reverie.text.lazy_patterns import lazy_pattern

_PLACE = lazy_pattern(r" - at (?:`key` in )?`\$\.?(.*)`$")
_KINDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
    "datetime": "a time",
}
_BOUNDS = {">=": "at least", ">": "more than", "<=": "at most", "<": "less than"}


def plain_reason(error: Exception) -> str:
    reason, place = str(error), ""
    if found := _PLACE.search(reason):
        reason, place = reason[: found.start()], found[1]
    subject = f"`{place}`" if place else "It"
    inside = f"{place}." if place else ""

    if found := re.fullmatch(r"Object contains unknown field `(.*)`", reason, re.DOTALL):
        return f"`{inside}{found[1]}` is unknown."
    if found := re.fullmatch(r"Object missing required field `(.*)`", reason):
        return f"`{inside}{found[1]}` is missing."
    if found := re.fullmatch(r"Invalid enum value (.*)", reason, re.DOTALL):
        return f"{subject} cannot be {found[1][:80]}."
    if found := re.fullmatch(r"Expected `(\w+)`(?: of length)? ([<>]=?) (\S+)", reason):
        return f"{subject} {_bound(*found.groups())}."
    if found := re.fullmatch(r"Expected `str` matching regex '(.*)'", reason):
        return f"{subject} cannot be blank." if found[1].lstrip("\\") == "S" else f"{subject} is not in the right form."
    if found := re.fullmatch(r"Expected `([\w |]+)`, got `\w+`", reason):
        kinds = [_KINDS.get(kind, kind) for kind in found[1].split(" | ") if kind != "null"]
        return f"{subject} must be {' or '.join(kinds)}."
    return f"{reason}, in {subject}." if place else reason


def _bound(kind: str, relation: str, number: str) -> str:
    if kind in ("int", "float"):
        return f"must be {_BOUNDS[relation]} {number.removesuffix('.0')}"
    if (relation, number) == (">=", "1"):
        return "cannot be empty"
    return f"must have {_BOUNDS[relation]} {int(number):,} {'characters' if kind == 'str' else 'items'}"
