"""Regular expressions that are compiled on first use. A short command loads hundreds of them, and uses a few."""

import re
from typing import Any, AnyStr, cast


class _LazyPattern:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        member = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, member)  # Later calls go straight to the compiled pattern.
        return member


def lazy_pattern(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """As `re.compile`, for a module's constants. Call the result's own methods: the functions of `re` refuse it."""
    return cast("re.Pattern[AnyStr]", _LazyPattern(pattern, flags))
