"""Commands that are more than one operation.

A module has the one command of its own name, and loads only when that runs. One named
like an operation's command replaces it.
"""
