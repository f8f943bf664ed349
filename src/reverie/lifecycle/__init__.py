"""Retention, erasure, merging, verifying and upgrading. They work from each feature's `policies` module."""
