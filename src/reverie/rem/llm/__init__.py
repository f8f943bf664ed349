"""Digestion by a model: the person's own agent, or one behind an API, under a daily budget."""
