"""Sessions: their events, their usage, and the source lines as they landed."""
