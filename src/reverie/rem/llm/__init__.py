"""The optional proposer: a language model that the config names, under a daily budget."""

from reverie.rem.llm.budget import spend
from reverie.rem.llm.proposer import propose

__all__ = ["propose", "spend"]
