"""What Windows does differently, brought about on any system."""

import pytest

from tests.support.interfaces import run_cli


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_piped_text_is_utf8_under_a_legacy_code_page(local_memory, mark):
    local_memory.add_messages([{"session": "s", "text": "Meet at Müller's café on Monday"}])
    piped = f"{mark}Müller's café\r\n"
    run_cli(local_memory, "erase", "--text", "-", "--yes", stdin=piped, PYTHONIOENCODING="cp1252")
    (event,) = local_memory.show_session("s").events
    assert "Monday" in event.text and "café" not in event.text
