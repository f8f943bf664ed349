from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.team.serving import Served
from tests.web.browsers import chromium
from tests.web.visiting import NO_MODEL, ZONE, Visit

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    """Playwright holds this thread's event loop while it runs, so it must stop before other tests need one."""
    with chromium() as started:
        yield started


@pytest.fixture
def memory(open_memory, clock):
    """The browser keeps real time, so the store starts from it."""
    clock.now = datetime.now(UTC)
    return open_memory("sqlite", NO_MODEL)


@pytest.fixture
def visit(browser):
    """Serves a memory and opens it, signed in as its owner. A console error or a request elsewhere fails the test."""
    visits = []
    with ExitStack() as stack:

        def opened(memory, signed_in=True, server=None, **options):
            context = stack.enter_context(browser.new_context(locale="en-US", timezone_id=ZONE, **options))
            visits.append(Visit(context.new_page(), server or stack.enter_context(Served(memory)), signed_in))
            return visits[-1]

        yield opened
        troubles = [trouble for made in visits for trouble in made.troubles]
    assert troubles == []
