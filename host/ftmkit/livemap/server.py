"""The map's web server. It is read-only, and the page polls it for snapshots."""

import errno
import hmac
import ipaddress
import json
import os
import secrets
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any, Self
from urllib.parse import parse_qsl

from ..errors import UserError, log
from ..positioning.locate import Locator
from .plan import Plan
from .scene import Scene
from .secret import secret_for

Address = tuple[str, int]

DEFAULT_ADDRESS = ("127.0.0.1", 8642)

_MAX_THREADS = 128
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_PAGE_POLICY = "script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:"
# An SVG runs no script within <img>. This stops it in a tab of its own too.
_PLAN_POLICY = "sandbox; style-src 'unsafe-inline'; img-src data:; font-src data:"
_POLICY = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class LiveMap:
    """Serves the map at `url`, from a thread, within its `with` block.

    Feed it with `add_session` and `add_position`. Nothing is served without the secret in `url`.
    On loopback the secret outlasts a restart, and meanwhile another user could listen on the port.
    So an open page asks under a path that it derives from the secret, and that no other run has.
    Beyond loopback the secret crosses the network, so it is new at each start.

    Args:
        locator: The site or geometry whose anchors are drawn.
        plan: A floor plan, from `read_plan`.
        address: The host and port to listen on. Port 0 takes a free one.
        note: A permanent caption, such as "Simulated data".
    """

    def __init__(
        self,
        locator: Locator,
        plan: Plan | None = None,
        address: Address = DEFAULT_ADDRESS,
        note: str = "",
    ) -> None:
        self._address, self._scene = address, Scene(locator)
        self.add_session, self.add_position = self._scene.add_session, self._scene.add_position
        setting = {
            "anchors": [{"name": name, "at_m": at} for name, at in locator.anchors.items()],
            "extent_m": plan.extent_m if plan else None,
            "note": note,
        }
        self._files = {"setting": (json.dumps(setting).encode(), "application/json")}
        for path in Path(__file__).with_name("page").iterdir():
            if path.suffix in _TYPES:
                self._files[path.name] = path.read_bytes(), f"{_TYPES[path.suffix]}; charset=utf-8"
        self._files[""] = self._files["index.html"]
        if plan:
            self._files["plan"] = plan.image, plan.media_type

    def __enter__(self) -> Self:
        self._server = _listen(self._address, self)
        host, port = self._server.socket.getsockname()[:2]
        self._private = _is_loopback(host)
        self._run = secrets.token_hex(16)  # by which an open page notices a restart
        secret = (secret_for(host, port) if self._private else secrets.token_urlsafe(16)).encode()
        self._roots = secret, hmac.new(secret, self._run.encode(), "sha256").hexdigest().encode()
        self._hosts = {"localhost", _in_url(host), _in_url(self._address[0]).lower()}
        if ipaddress.ip_address(host).is_unspecified:
            host = socket.gethostname()
        self.url = f"http://{_in_url(host)}:{port}/{secret.decode()}/"
        if not self._private:
            log.warning(
                "Whoever has the map's whole address can see the positions, and they cross the "
                "network unencrypted."
            )
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def answer(self, host: str, target: str) -> tuple[int, bytes, str]:
        """The status, body and media type for a request's Host and target."""
        path, _, query = target.partition("?")
        root, slash, name = path[1:].partition("/")
        # Against DNS rebinding: the browser then sends the foreign site's name as the Host.
        foreign = self._private and not {host, host.rpartition(":")[0]} & self._hosts
        if path == "/run" and not foreign:
            return 200, json.dumps(self._run).encode(), "application/json"
        is_known = any(secrets.compare_digest(root.encode(), each) for each in self._roots)
        if foreign or not (is_known and slash):
            return 403, b"Open the whole address that ftmkit printed.", "text/plain"
        if name == "snapshot":
            selected = dict(parse_qsl(query, keep_blank_values=True)).get("tag")
            snapshot = self._scene.snapshot(selected) | {"run": self._run}
            return 200, json.dumps(snapshot, separators=(",", ":")).encode(), "application/json"
        if name in self._files:
            return 200, *self._files[name]
        return 404, b"The map has no such page.", "text/plain"


class _Server(ThreadingTCPServer):
    allow_reuse_address = os.name != "nt"  # where it would share a port that is in use
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, family: socket.AddressFamily, address: Any, live_map: LiveMap) -> None:
        self.address_family, self.live_map = family, live_map
        super().__init__(address, _Handler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return threading.active_count() < _MAX_THREADS


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):  # a tab was closed
            super().handle()

    def do_GET(self) -> None:
        host = self.headers.get("Host", "").lower()
        status, body, media_type = self.server.live_map.answer(host, self.path)
        policy = _PLAN_POLICY if media_type.startswith("image/") else _PAGE_POLICY
        self.send_response_only(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", f"{_POLICY}; {policy}")
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """Log no requests, as the terminal shows positions."""


def _listen(address: Address, live_map: LiveMap) -> _Server:
    host, port = address
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, resolved = min(found, key=lambda each: each[0])  # IPv4 first
        return _Server(family, resolved, live_map)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UserError(
                f"Port {port} is in use, perhaps by another map. Stop that, or give another "
                "port with `listen`. `listen` 0 takes a free one."
            ) from None
        raise UserError(
            f"The map cannot listen on {_in_url(host)}:{port}: "
            f"{getattr(error, 'strerror', error)}. "
            "Give `listen` an address of this computer, and a port from 1024 up."
        ) from None


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
