"""`[export]`: where `push` sends the record."""

import os
import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta

from reverie.config.sections import Section


class OtlpSettings(Section, frozen=True):
    """Where `reverie push` sends history."""

    endpoint: str = ""
    """The receiver's base URL. Without one, nothing is derived or sent."""
    protocol: Literal["http/protobuf", "grpc"] = "http/protobuf"
    """`grpc` needs the `grpc` extra, and is usually on port 4317."""
    tls: bool = False
    """For an endpoint that is written without a scheme. `https://` turns it on by itself."""
    ca_file: str = ""
    """The whole path of a PEM file to trust in place of the usual certificates."""
    headers: dict[str, str] = {}
    """For credentials."""
    service_name: str = "reverie"
    """The resource's `service.name`."""
    instance_id: str = ""
    """Its `service.instance.id`. Empty, it is user@host."""
    layer: str = "AI_AGENT"
    """Its `service.layer`."""
    logs: bool = True
    """Send transcripts as logs."""
    metrics: bool = True
    """Send tokens and MCP calls as metrics."""
    batch_bytes: Annotated[int, Meta(ge=1)] = 3 << 20
    """The size of a request. gRPC servers take 4 MiB unless told otherwise."""
    record_bytes: Annotated[int, Meta(ge=1000)] = 200_000
    """A longer log body is sent in parts. Loki takes lines of 256 KB unless told otherwise."""
    compression: Literal["gzip", "none"] = "gzip"
    """Of requests."""
    temporality: Literal["delta", "cumulative"] = "delta"
    """Prometheus and Mimir refuse delta sums by default, so use `cumulative` for them."""
    timeout_seconds: Annotated[float, Meta(gt=0, le=600)] = 10
    """For each request."""

    def __post_init__(self) -> None:
        if not self.logs and not self.metrics:
            raise ValueError("`logs` or `metrics` must be on; to send nothing, leave `endpoint` out")
        if self.endpoint and not _is_plain_address(self.url):
            raise ValueError("`endpoint` must be like http://host:4318, with any credentials in `headers`")
        if self.endpoint and (self.tls or self.ca_file) and not self.is_encrypted:
            raise ValueError("`tls` and `ca_file` ask for TLS, so `endpoint` must start with https://")
        if self.ca_file and not os.path.isabs(os.path.expanduser(self.ca_file)):
            raise ValueError("`ca_file` must be a whole path, since a push may run in any folder")
        for name, value in self.headers.items():
            if not re.fullmatch("[A-Za-z0-9_.-]+", name) or not re.fullmatch("[!-~]([ -~]*[!-~])?", value):
                raise ValueError(f"`headers` cannot carry {name!r}: its name and value must be printable ASCII")

    @property
    def url(self) -> str:
        address = self.endpoint.rstrip("/")
        if "://" in self.endpoint:
            return address
        return f"https://{address}" if self.tls else f"http://{address}"

    @property
    def is_encrypted(self) -> bool:
        return urlsplit(self.url).scheme == "https"


class ExportSettings(Section, frozen=True):
    otlp: OtlpSettings = OtlpSettings()


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname and parts.hostname.encode("idna")) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and url.isprintable() and not re.search("[@?# ]", url)
