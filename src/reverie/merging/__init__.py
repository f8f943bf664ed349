"""Merging an archive from another of the person's machines into a store that is in use."""
