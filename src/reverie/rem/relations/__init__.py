"""How statements relate: which replace or contradict which."""
