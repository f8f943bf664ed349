"""Consolidations: knowledge that is staged in steps and committed at once."""
