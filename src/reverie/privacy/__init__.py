"""What must not be stored: secrets, private spans and erased text."""
