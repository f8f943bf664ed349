from datetime import timedelta

import pytest

from reverie import ReverieError


def retention(open_memory, lines):
    return open_memory("sqlite", f"[storage.retention]\n{lines}").context.config.storage.retention


@pytest.mark.parametrize(
    ("written", "hours"),
    [("-1", None), ('"-1"', None), ('""', None), ('"30d"', 720), ('"72h"', 72), ('"1h30m"', 1.5), ('"0.5h"', 0.5)],
)
def test_durations(open_memory, written, hours):
    settings = retention(open_memory, f"metadata_only_after = {written}\nretire_after = {written}")
    assert settings.reduce_when_idle == settings.retire_when_idle == (hours and timedelta(hours=hours))


@pytest.mark.parametrize("key", ["metadata_only_after", "retire_after"])
@pytest.mark.parametrize(
    "written",
    ["0", '"0"', '"0d"', '"0s"', "-2", '"-1h"', '"1.5d"', '"1d12h"', '"2w"', "30", "true", "[]", f'"{"9" * 400}d"'],
)
def test_a_bad_duration_is_refused_by_name(open_memory, key, written):
    with pytest.raises(ReverieError, match=f"storage.retention.{key}` must be -1 for off") as refusal:
        retention(open_memory, f"{key} = {written}")
    assert refusal.value.code == "invalid_config"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('[storage]\nretention = "30d"', "`storage.retention` must be a section"),
        ("[storage]\nretention = -1", "`storage.retention` must be a section"),
        ('[storage.retention]\nkeep = "30d"', "`storage.retention.keep` is unknown"),
        ('[storage.retention]\nmetadata_only_after = "30d"\nretire_after = "29d"', "retire_after` must be at least"),
        ("[export.otlp]\nlogs = false\nmetrics = false", "`logs` or `metrics`.*`export.otlp`"),
        ('[export.otlp]\nprotocol = "udp"', "`export.otlp.protocol`"),
        ('[export.otlp]\nendpoint = "http://me:word@127.0.0.1"', "credentials in `headers`"),
        ('[export.otlp]\nendpoint = "127.0.0.1:port"', "`endpoint` must be"),
        ('[export.otlp]\nendpoint = "http://127.0.0.1"\ntls = true', "must start with https://"),
        ('[export.otlp]\nendpoint = "127.0.0.1:4317"\nca_file = "~/ca.pem"', "must start with https://"),
        ('[export.otlp]\nendpoint = "https://127.0.0.1"\nca_file = "ca.pem"', "`ca_file` must be a whole path"),
        ("[team]\ntimeout_seconds = inf", "`team.timeout_seconds`"),
        ('[export.otlp]\nheaders = {key = "a\\nb"}', "`headers` cannot carry 'key'"),
    ],
)
def test_load_errors(open_memory, config, message):
    with pytest.raises(ReverieError, match=message):
        open_memory("sqlite", config)
