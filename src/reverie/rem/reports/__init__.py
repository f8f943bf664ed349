"""What digestion reports: its runs, its counts and the gaps that it finds."""
