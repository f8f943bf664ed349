"""Which statements are the user's rules."""

from reverie.knowledge.model import MODEL, PROVISIONAL_BELOW, RULE_TYPES, Node
from reverie.text.wording import is_order


def is_rule(node: Node, text: str, has_quote: bool = False) -> bool:
    """Whether it is briefed as the user's rule. `Fact` is the default type, so there the wording tells."""
    if node.authority != "user" or node.confidence < PROVISIONAL_BELOW:
        return False
    if node.agent == MODEL:  # A model chooses each note's type.
        return node.type in RULE_TYPES
    return node.type in RULE_TYPES or (node.type == "Fact" and (has_quote or is_order(text)))
