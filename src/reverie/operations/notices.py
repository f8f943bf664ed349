"""The notices of a read, and which of them still hold when a laptop's answer is merged with its server's."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

# A notice that starts with one of these says that a store had nothing, which the other store may disprove.
NO_HISTORY = "This folder has no history yet"
NO_SESSION_THEN = "No session was active then"


@runtime_checkable
class HasNotices(Protocol):
    notices: list[str]


def merged_notices(theirs: Sequence[str], ours: Sequence[str], *, laptop_found: bool) -> list[str]:
    """Each notice once. Only the server's can say that there is nothing, and only if the laptop has nothing either."""
    nothing = (NO_HISTORY, NO_SESSION_THEN)
    from_server = [notice for notice in theirs if not (laptop_found and notice.startswith(nothing)) or notice in ours]
    from_laptop = [notice for notice in ours if not notice.startswith(nothing)]
    return list(dict.fromkeys(from_server + from_laptop))
