import logging
import signal
import threading

import click

from reverie.interfaces.cli.generated import always_json
from reverie.interfaces.logs import log_as_json
from reverie.interfaces.worker import work
from reverie.operations.facade import Memory

log = logging.getLogger(__name__)


@click.command
@click.option(
    "--interval", type=click.FloatRange(0.05, 86_400), default=5, show_default=True, help="Seconds between passes."
)
@click.option("--once", is_flag=True, help="Do what is due, then exit.")
@always_json
def worker(interval: float, once: bool) -> None:
    """Embed, digest and maintain until stopped. Any number may share a PostgreSQL database."""
    log_as_json()
    stopping = threading.Event()

    def stop(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # A second signal ends it at once, which is safe too.
        stopping.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    with Memory() as memory:
        log.info("working")
        work(memory, stopping, interval=interval, once=once)
    log.info("stopped")
