"""Embedding models: in this process, or behind an endpoint."""

import os

# As it loads, onnxruntime otherwise writes a device id and a queue of telemetry events into the user's cache.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
