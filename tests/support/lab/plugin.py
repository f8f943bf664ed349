"""The `lab` fixture, and which of the tests that take it are run.

REVERIE_TEST_AGENTS is `short` (the default), `all`, `newest` (all, on the agents' newest versions) or `none`.
"""

import os

import pytest

from tests.support.lab.machine import Lab
from tests.support.lab.sandbox import missing_requirement

_LEFT_OUT = "Real agents were not run"


def pytest_configure(config):
    config.addinivalue_line("markers", "every_agent_test: runs only when REVERIE_TEST_AGENTS is `all` or `newest`")


def pytest_collection_modifyitems(config, items):
    if os.environ.get("REVERIE_TEST_AGENTS") not in ("all", "newest"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("every_agent_test")])
        items[:] = [item for item in items if not item.get_closest_marker("every_agent_test")]


@pytest.fixture
def lab(tmp_path):
    is_off = os.environ.get("REVERIE_TEST_AGENTS") == "none"
    if reason := "REVERIE_TEST_AGENTS is `none`" if is_off else missing_requirement():
        pytest.skip(f"{_LEFT_OUT}: {reason}")
    with Lab(tmp_path / "lab") as made:
        yield made


def pytest_terminal_summary(terminalreporter):
    reasons = [report.longrepr[2].removeprefix("Skipped: ") for report in terminalreporter.stats.get("skipped", [])]
    if reasons := [reason for reason in reasons if reason.startswith(_LEFT_OUT)]:
        terminalreporter.write_line(f"{reasons[0]}. That left out {len(reasons)} of the tests.", yellow=True)
