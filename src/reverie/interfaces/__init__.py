"""The interfaces: thin layers over the operations."""
