"""Checking what a working memory needs, and saying how to mend what is wrong."""
