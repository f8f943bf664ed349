import pytest
import trustme

from reverie import ReverieError
from tests.support.ageing import bring_in, busy_session
from tests.support.receiver import PROTOCOLS, Receiver

pytestmark = pytest.mark.parametrize("protocol", PROTOCOLS)


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def trusting(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return f"ca_file = '{tmp_path / 'ca.pem'}'"


def test_data_waits_until_the_certificate_is_trusted(open_memory, protocol, authority, trusting):
    with Receiver(protocol, authority.issue_cert("127.0.0.1")) as receiver:
        memory = open_memory("sqlite", receiver.config())
        bring_in(memory, busy_session())
        assert "certificate" in memory.push().errors[0].lower() and not receiver.attempts

        without_scheme = receiver.config(f"{trusting}\ntls = true").replace("https://", "")
        result = open_memory(memory, without_scheme).push()
        assert (result.ok, result.log_records, result.metric_points) == (True, 2, 8)


@pytest.mark.parametrize("fault", ["another name", "no TLS"])
def test_nothing_reaches_a_receiver_that_cannot_prove_its_name(open_memory, protocol, authority, trusting, fault):
    with Receiver(protocol, authority.issue_cert("elsewhere.test") if fault == "another name" else None) as receiver:
        config = receiver.config(f"{trusting}\ntimeout_seconds = 2").replace("http://", "https://")
        memory = open_memory("sqlite", config)
        bring_in(memory, busy_session())
        assert not memory.push().ok and not receiver.attempts


@pytest.mark.parametrize("content", [None, "no certificate"])
def test_a_bad_file_is_named(open_memory, protocol, tmp_path, content):
    if content:
        (tmp_path / "ca.pem").write_text(content)
    with Receiver(protocol) as receiver, pytest.raises(ReverieError, match=r"ca_file.*ca\.pem"):
        config = receiver.config(f"ca_file = '{tmp_path / 'ca.pem'}'").replace("http://", "https://")
        open_memory("sqlite", config).push()
