"""One OTLP request, over HTTP or gRPC, with the specification's rules for answers and retries."""

import gzip
import random
import ssl
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsPartialSuccess, ExportLogsServiceResponse
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse

from reverie.config.environment import own_accounts
from reverie.config.export import OtlpSettings
from reverie.errors import ReverieError
from reverie.moments import seconds_to_wait
from reverie.privacy.secrets import mask_text

ATTEMPTS = 3
LONGEST_WAIT = 3  # Seconds. A receiver that asks for more is left for a later pass.
_FIRST_BACKOFF = 0.2
_LONGEST_ANSWER = 4 << 20
_LONGEST_REASON = 300
_GZIP_LEVEL = 3
_PROTOBUF = "application/x-protobuf"
_RETRYABLE_HTTP = {429, 502, 503, 504}
_RETRYABLE_GRPC = {"CANCELLED", "ABORTED", "OUT_OF_RANGE", "UNAVAILABLE", "DATA_LOSS"}

Outcome = Literal[
    "taken",  # Perhaps in part. It is never sent again.
    "bad",  # The receiver will never take this data.
    "too_large",
    "refused",  # The fault is in the address, the credentials or the receiver, so the data waits.
    "unavailable",
    "silent",  # It may have been taken.
]
_HTTP_OUTCOMES: dict[int, Outcome] = {400: "bad", 413: "too_large"}
_GRPC_OUTCOMES: dict[str, Outcome] = {
    "DEADLINE_EXCEEDED": "silent",
    "INVALID_ARGUMENT": "bad",
    "RESOURCE_EXHAUSTED": "too_large",
}


class Signal(NamedTuple):
    name: str
    method: str
    response: Any
    rejected_field: str


LOGS = Signal("logs", "logs.v1.LogsService", ExportLogsServiceResponse, "rejected_log_records")
METRICS = Signal("metrics", "metrics.v1.MetricsService", ExportMetricsServiceResponse, "rejected_data_points")


class Answer(NamedTuple):
    outcome: Outcome
    reason: str = ""
    rejected: int = 0
    wait: float = 0  # Seconds that the receiver asked for.


class Transport(ABC):
    def send(self, signal: Signal, request: bytes) -> Answer:
        for attempt in range(1, ATTEMPTS + 1):
            answer = self._exchange(signal, request)
            if answer.outcome != "unavailable" or answer.wait > LONGEST_WAIT:
                break
            backoff = _FIRST_BACKOFF * 2 ** (attempt - 1) * random.uniform(0.5, 1) if attempt < ATTEMPTS else 0
            time.sleep(max(answer.wait, backoff))
        return answer

    @abstractmethod
    def _exchange(self, signal: Signal, request: bytes) -> Answer: ...

    @abstractmethod
    def close(self) -> None: ...


def connect(settings: OtlpSettings, now: datetime) -> Transport:
    if settings.protocol == "grpc" and find_spec("grpc") is None:
        raise ReverieError(
            "missing_extra",
            "`export.otlp.protocol` is grpc, which needs Reverie installed with its `grpc` extra. Nothing was sent.",
        )
    trusted = _trusted(settings.ca_file) if settings.ca_file else None
    with own_accounts():
        return _Grpc(settings, trusted) if settings.protocol == "grpc" else _Http(settings, trusted, now)


class _Trusted(NamedTuple):
    context: ssl.SSLContext
    pem: bytes


def _trusted(ca_file: str) -> _Trusted:
    path = Path(ca_file).expanduser()
    try:
        return _Trusted(ssl.create_default_context(cafile=path), path.read_bytes())
    except OSError as error:
        raise ReverieError("invalid_config", f"`export.otlp.ca_file`: cannot use {path}: {error.strerror}.") from error


class _Http(Transport):
    def __init__(self, settings: OtlpSettings, trusted: _Trusted | None, now: datetime) -> None:
        import httpx2

        self._url = settings.url.removesuffix("/v1/logs").removesuffix("/v1/metrics")
        self._now = now
        self._timeout = settings.timeout_seconds
        headers = {**settings.headers, "Content-Type": _PROTOBUF}
        self._compresses = settings.compression == "gzip"
        if self._compresses:
            headers["Content-Encoding"] = "gzip"
        verify = trusted.context if trusted else True
        self._client = httpx2.Client(headers=headers, timeout=self._timeout, verify=verify, follow_redirects=False)

    def _exchange(self, signal: Signal, request: bytes) -> Answer:
        import httpx2

        content = gzip.compress(request, _GZIP_LEVEL) if self._compresses else request
        body = b""
        try:
            with self._client.stream("POST", f"{self._url}/v1/{signal.name}", content=content) as response:
                deadline = time.monotonic() + self._timeout
                for part in response.iter_bytes():
                    body += part
                    if len(body) > _LONGEST_ANSWER or time.monotonic() > deadline:
                        return Answer("silent", "its answer did not end")
        except httpx2.TimeoutException:
            return Answer("silent", "no answer in time")
        except httpx2.HTTPError as error:
            return Answer("unavailable", str(error) or type(error).__name__)
        status = response.status_code
        if response.is_success:
            is_protobuf = response.headers.get("Content-Type", "").lower().startswith(_PROTOBUF)
            return _read(signal, body) if is_protobuf or not body else _NOT_OTLP
        if status in _RETRYABLE_HTTP:
            wait = seconds_to_wait(response.headers.get("Retry-After", ""), self._now)
            return Answer("unavailable", f"HTTP {status}", wait=wait)
        explanation = _explanation(body, response.headers.get("Content-Type", ""))
        reason = f"HTTP {status}: {explanation}" if explanation else f"HTTP {status}"
        return Answer(_HTTP_OUTCOMES.get(status, "refused"), reason)

    def close(self) -> None:
        self._client.close()


class _Grpc(Transport):
    def __init__(self, settings: OtlpSettings, trusted: _Trusted | None) -> None:
        import grpc

        target = f"dns:///{urlsplit(settings.url).netloc}"
        self._settings = settings
        if settings.is_encrypted:
            self._channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(trusted.pem if trusted else None))
        else:
            self._channel = grpc.insecure_channel(target)

    def _exchange(self, signal: Signal, request: bytes) -> Answer:
        import grpc

        export: Any = self._channel.unary_unary(f"/opentelemetry.proto.collector.{signal.method}/Export")
        headers = tuple((name.lower(), value) for name, value in self._settings.headers.items())
        try:
            compression = grpc.Compression.Gzip if self._settings.compression == "gzip" else None
            timeout = self._settings.timeout_seconds
            return _read(signal, export(request, timeout=timeout, metadata=headers, compression=compression))
        except grpc.RpcError as error:
            code, wait = error.code().name, _retry_delay(error)
            reason = f"gRPC {code}: {_brief(error.details() or '')}"
        if code in _RETRYABLE_GRPC or (code == "RESOURCE_EXHAUSTED" and wait is not None):
            return Answer("unavailable", reason, wait=max(wait or 0, 0))
        return Answer(_GRPC_OUTCOMES.get(code, "refused"), reason)

    def close(self) -> None:
        self._channel.close()


_NOT_OTLP = Answer("refused", "its answer is not OTLP")


def _read(signal: Signal, body: bytes) -> Answer:
    try:
        partial = signal.response.FromString(body).partial_success
    except DecodeError:
        return _NOT_OTLP
    return Answer("taken", _brief(partial.error_message), max(getattr(partial, signal.rejected_field), 0))


def _explanation(body: bytes, content_type: str) -> str:
    """What an error's body says. OTLP asks for a `google.rpc.Status`, and many receivers write plain text."""
    if content_type.lower().startswith(_PROTOBUF):
        with suppress(DecodeError):
            # A status has the same two fields, and its own class comes only with the gRPC extra.
            return _brief(ExportLogsPartialSuccess.FromString(body).error_message)
    return "" if "html" in content_type.lower() else _brief(body[:4096].decode(errors="replace"))


def _brief(said: str) -> str:
    return mask_text(" ".join(said[:4096].split()))[:_LONGEST_REASON].replace("\0", "")


def _retry_delay(error: Any) -> float | None:
    from google.rpc.error_details_pb2 import RetryInfo  # type: ignore[import-untyped]
    from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]

    with suppress(DecodeError):
        status = Status.FromString(dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b""))
        for detail in status.details:
            if detail.Unpack(retry := RetryInfo()):
                return float(retry.retry_delay.seconds + retry.retry_delay.nanos / 1e9)
    return None
