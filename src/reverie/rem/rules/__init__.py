"""The default proposer: knowledge found by its wording, with no model."""

from reverie.rem.rules.extractor import overturned, propose

__all__ = ["overturned", "propose"]
