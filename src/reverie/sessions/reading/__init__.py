"""Reading sessions for a caller: lists, pages of events and whole documents."""
