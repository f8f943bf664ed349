"""What git says of the code that sessions and notes name."""
