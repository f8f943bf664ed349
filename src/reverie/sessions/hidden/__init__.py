"""What is known of the text that was kept out of sessions, so that it stays out."""
