"""Running the server: in the foreground, or beside other work."""

import gc
import logging
import signal
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import timedelta
from ipaddress import ip_address
from typing import NamedTuple

import uvicorn
from starlette.types import ASGIApp

from reverie.errors import ReverieError
from reverie.interfaces.http.app import build_app
from reverie.interfaces.http.recall_pool import RecallPool
from reverie.operations.facade import Memory
from reverie.team.tokens import new_token

GRACE_SECONDS = 25
OWNER_TOKEN_LIFETIME = timedelta(hours=12)

log = logging.getLogger(__name__)


class Running(NamedTuple):
    url: str
    token: str


def serve(memory: Memory, host: str, port: int, *, hosts: Sequence[str] = (), toolsets: Sequence[str] = ()) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests in hand."""
    with _listening(host, port) as listener, closing(RecallPool(memory)) as recall_pool:
        everywhere = ip_address(listener.getsockname()[0]).is_unspecified
        names = hosts if everywhere else [host, *hosts]
        server = _server(build_app(memory, hosts=names, toolsets=toolsets, recall_pool=recall_pool))
        for stop in (signal.SIGINT, signal.SIGTERM):  # Uvicorn raises the signal again once it has stopped.
            signal.signal(stop, server.handle_exit)
        gc.freeze()  # Otherwise each full collection walks every imported library while requests wait.
        log.info("listening", extra={"fields": {"url": _url(listener)}})
        server.run([listener])
    log.info("stopped")


@contextmanager
def running(memory: Memory, port: int = 0, *, toolsets: Sequence[str] = ()) -> Iterator[Running]:
    """Serve on loopback from a thread, by default on a free port, with an owner's token that ends with it."""
    token = new_token()
    server = _server(
        build_app(memory, toolsets=toolsets, owner_token=(token, memory.context.now() + OWNER_TOKEN_LIFETIME))
    )
    with _listening("127.0.0.1", port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), name="reverie-server", daemon=True)
        thread.start()
        try:
            yield Running(_url(listener), token)  # Connections queue on the socket until the thread takes them.
        finally:
            server.should_exit = True
            thread.join()


def _server(app: ASGIApp) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            lifespan="on",
            timeout_keep_alive=75,  # This is longer than proxies and clients keep an idle connection.
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
    )


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ReverieError("port_unavailable", f"Cannot listen on {host} port {port}: {error.strerror}.") from error
    # Connections inherit this. asyncio sets it only on sockets of its own making, and without it a reply takes 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
