"""What agents run at the start of a session and at the end of a turn.

All but `context` and `passes` load on every hook, so they import only the lightest standard modules.
"""
