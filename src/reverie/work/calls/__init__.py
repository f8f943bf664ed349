"""Reading tool calls and their output, whichever agent made them. Nothing here knows a database."""
