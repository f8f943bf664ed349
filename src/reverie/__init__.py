"""Reverie: a long-term memory for AI agents."""

from reverie.errors import ReverieError

# `TYPE_CHECKING` is not imported from `typing`, since hooks load this module and cannot afford it.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from reverie.operations.facade import Memory

__all__ = ["Memory", "ReverieError"]


def __getattr__(name: str) -> object:
    if name == "Memory":
        from reverie.operations.facade import Memory

        return Memory
    raise AttributeError(f"module 'reverie' has no attribute {name!r}")
