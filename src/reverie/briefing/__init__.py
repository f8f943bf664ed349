"""What an agent is told. Hooks import this package, so it loads nothing by itself."""
