"""What sessions did to the code: their branches, edits, commits, commands and errors."""
