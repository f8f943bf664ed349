"""The text inside a value such as JSON gives."""

import math
from collections.abc import Iterator, Mapping


def strings_in(value: object, depth: float = math.inf) -> Iterator[str]:
    """Each string that lies at most `depth` containers deep. Keys are left out."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple) and depth > 0:
        for member in value.values() if isinstance(value, Mapping) else value:
            yield from strings_in(member, depth - 1)
