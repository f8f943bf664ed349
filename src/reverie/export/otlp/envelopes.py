"""OTLP's protobuf messages."""

import getpass
import socket
from collections.abc import Iterable, Mapping
from datetime import datetime
from importlib.metadata import version
from typing import NamedTuple

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import SEVERITY_NUMBER_INFO, LogRecord, ResourceLogs, ScopeLogs
from opentelemetry.proto.metrics.v1.metrics_pb2 import (
    AGGREGATION_TEMPORALITY_CUMULATIVE,
    AGGREGATION_TEMPORALITY_DELTA,
    Metric,
)
from opentelemetry.proto.resource.v1.resource_pb2 import Resource

from reverie.config.export import OtlpSettings
from reverie.export.otlp.metrics import UNITS, Point
from reverie.moments import to_micros

Attributes = Mapping[str, str | int | None]
_TEMPORALITIES = {"delta": AGGREGATION_TEMPORALITY_DELTA, "cumulative": AGGREGATION_TEMPORALITY_CUMULATIVE}
_LAST_NANOSECOND = 2**64 - 1


class Log(NamedTuple):
    attributes: Attributes
    body: bytes


class Envelopes:
    def __init__(self, settings: OtlpSettings) -> None:
        instance = settings.instance_id or f"{_user()}@{socket.gethostname()}"
        self.owner = f"{settings.url}|{settings.service_name}|{instance}"
        self._temporality = settings.temporality
        self._scope = InstrumentationScope(name="reverie", version=version("reverie"))
        described = {
            "service.name": settings.service_name,
            "service.instance.id": instance,
            "service.layer": settings.layer,
            "telemetry.sdk.name": self._scope.name,
            "telemetry.sdk.version": self._scope.version,
            "telemetry.sdk.language": "python",
        }
        self._resource = Resource(attributes=_key_values(described))

    def logs(self, logs: Iterable[Log], now: datetime) -> bytes:
        """The records bear the time of the push, since log stores refuse old entries."""
        records = [
            LogRecord(
                time_unix_nano=_nanoseconds(to_micros(now)),
                severity_number=SEVERITY_NUMBER_INFO,
                attributes=_key_values(log.attributes),
                body=AnyValue(string_value=log.body.decode(errors="replace")),
            )
            for log in logs
        ]
        scoped = ScopeLogs(scope=self._scope, log_records=records)
        request = ExportLogsServiceRequest(resource_logs=[ResourceLogs(resource=self._resource, scope_logs=[scoped])])
        return request.SerializeToString()

    def metrics(self, points: Iterable[Point]) -> bytes:
        request = ExportMetricsServiceRequest()
        scoped = request.resource_metrics.add(resource=self._resource).scope_metrics.add(scope=self._scope)
        metrics: dict[str, Metric] = {}
        for point in points:
            if point.metric not in metrics:
                metric = metrics[point.metric] = scoped.metrics.add(name=point.metric, unit=UNITS[point.metric])
                metric.sum.aggregation_temporality = _TEMPORALITIES[self._temporality]
                metric.sum.is_monotonic = True
            metrics[point.metric].sum.data_points.add(
                attributes=_key_values(point.attributes),
                start_time_unix_nano=_nanoseconds(point.start),
                time_unix_nano=_nanoseconds(point.end),
                as_double=point.value,
            )
        return request.SerializeToString()


def _key_values(attributes: Attributes) -> list[KeyValue]:
    return [
        KeyValue(key=key, value=AnyValue(string_value=value) if isinstance(value, str) else AnyValue(int_value=value))
        for key, value in attributes.items()
        if value is not None
    ]


def _nanoseconds(micros: int) -> int:
    return min(max(micros * 1000, 0), _LAST_NANOSECOND)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        return "unknown"
