"""The ways to reach a model: through an API, or through an agent's own program."""
