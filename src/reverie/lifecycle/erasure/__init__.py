"""Erasing on request, and masking stored history again."""
