from typing import Annotated

from msgspec import Meta

from reverie.config.section import Section


class ServerSettings(Section, frozen=True):
    allowed_hosts: tuple[str, ...] = ()  # The names that clients use for the server, besides loopback's.
    max_body_megabytes: Annotated[int, Meta(ge=1)] = 16
    requests_per_second: Annotated[float, Meta(gt=0)] = 500  # For each token, in each process.


class TeamSettings(Section, frozen=True):
    timeout_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 120  # How long a laptop waits for its server's answer.
