"""Importing: scanning files, parsing their records, writing them, and parsing stored lines again."""
