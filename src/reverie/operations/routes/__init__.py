"""Declaring where a call runs on a laptop that has joined a server, and how two answers are merged."""
