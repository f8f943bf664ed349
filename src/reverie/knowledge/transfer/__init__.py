"""Carrying what people did to the graph from one store to another, which draws the rest from the history itself."""
