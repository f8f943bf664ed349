"""Projects: which repository a folder is, and what it is called."""
