"""What a push reports."""

from datetime import datetime

from msgspec import Struct


class PushResult(Struct, kw_only=True):
    ok: bool = True
    endpoint: str | None = None  # It is None if no endpoint is set, in which case nothing was sent.
    log_records: int = 0  # Those that the receiver took, as are the points.
    metric_points: int = 0
    rejected_log_records: int = 0
    rejected_metric_points: int = 0
    refused: int = 0  # The files, runs of events and batches of points that wait for `again`.
    retry_at: datetime | None = None  # It is set while the receiver has asked for a pause.
    errors: list[str] = []
    notices: list[str] = []

    def fail(self, reason: str) -> None:
        self.ok = False
        if reason not in self.errors:
            self.errors.append(reason)
