"""The UI's files, and the headers that confine what a browser does with them."""

import hashlib
import mimetypes
from pathlib import Path

from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

ASSETS = Path(__file__).parent / "assets"

_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "font", "connect")),
    *(f"{directive} 'none'" for directive in ("base-uri", "form-action", "frame-ancestors", "trusted-types")),
    "require-trusted-types-for 'script'",  # With no policy allowed, no string can become markup.
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS | {"Cache-Control": "max-age=31536000, immutable"})
        return response


def page_routes() -> list[BaseRoute]:
    """They need no token, so the files must hold no data."""
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may call it plain text, which no browser runs.
    # The folder is named by its content, so a browser keeps its files for good and never mixes two versions.
    content = b"".join(path.read_bytes() for path in sorted(ASSETS.rglob("*")) if path.is_file())
    folder = f"assets/{hashlib.sha256(content).hexdigest()[:12]}"
    page = (ASSETS / "index.html").read_text(encoding="utf-8").replace('"./', f'"{folder}/')
    return [
        Route("/", lambda _request: HTMLResponse(page, headers=_HEADERS | {"Cache-Control": "no-cache"}), name="page"),
        Mount(f"/{folder}", _Assets(directory=ASSETS), name="assets"),
    ]
