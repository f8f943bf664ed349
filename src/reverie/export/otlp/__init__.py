"""Pushing the record to an OTLP receiver, as logs and metrics."""
