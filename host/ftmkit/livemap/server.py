"""The web server of the live map and of the set-up page."""

import errno
import hmac
import ipaddress
import json
import os
import re
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl

from ..errors import UserError, log
from .secret import secret_for

Address = tuple[str, int]
Query = dict[str, str]
Body = Callable[[int], bytes]  # reads a request's body, if it has at most so many bytes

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


class Reply(NamedTuple):
    body: bytes
    media_type: str = "text/plain; charset=utf-8"
    status: int = 200


def as_json(value: object) -> Reply:
    return Reply(json.dumps(value, separators=(",", ":")).encode(), "application/json")


_NOT_FOUND = Reply(b"The map has no such page.", status=404)


class PageServer:
    """Serves a file of `page/` at `url`, from a thread, within its `with` block.

    Nothing is served or accepted without the secret in `url`. On loopback the secret outlasts a
    restart, and meanwhile another user could listen on the port. So an open page asks under a path
    that it derives from the secret, and that no other run has. Beyond loopback the secret crosses
    the network, so it is new at each start.
    """

    exposure = "see the positions, and they cross"  # what the address allows, for a warning

    def __init__(self, page: str, address: Address) -> None:
        self._address = address
        self._files = {
            path.name: Reply(path.read_bytes(), f"{_TYPES[path.suffix]}; charset=utf-8")
            for path in Path(__file__).with_name("page").iterdir()
            if path.suffix in _TYPES
        }
        self._files[""] = self._files[page]

    def get(self, name: str, query: Query) -> Reply:
        return self._files.get(name, _NOT_FOUND)

    def post(self, name: str, query: Query, body: Body) -> Reply:
        return _NOT_FOUND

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
                "Whoever has the map's whole address can %s the network unencrypted.", self.exposure
            )
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def answer(self, host: str, target: str, body: Body | None = None) -> Reply:
        """The reply to a request's Host and target. Only a POST has a `body`."""
        path, _, query = target.partition("?")
        root, slash, name = path[1:].partition("/")
        # Against DNS rebinding: the browser then sends the foreign site's name as the Host.
        foreign = self._private and not {host, host.rpartition(":")[0]} & self._hosts
        if path == "/run" and not foreign:
            return as_json(self._run)
        is_known = any(secrets.compare_digest(root.encode(), each) for each in self._roots)
        if foreign or not (is_known and slash):
            return Reply(b"Open the whole address that ftmkit printed.", status=403)
        fields = dict(parse_qsl(query, keep_blank_values=True))
        try:
            return self.post(name, fields, body) if body else self.get(name, fields)
        except UserError as error:
            return Reply(str(error).encode(errors="replace"), status=400)
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            return Reply(f"{where}{error.strerror or error}.".encode(errors="replace"), status=500)


def address_in(listen: str | None) -> Address:
    """The address that `[HOST:]PORT` stands for."""
    if listen is None:
        return DEFAULT_ADDRESS
    match = re.fullmatch(r"(?:(?:\[(.+)\]|([^:/\s]*)):)?([0-9]{1,5})", listen.strip())
    if not match or int(match[3]) > 65535:
        raise UserError(
            "`listen` takes a port up to 65535, or HOST:PORT such as 0.0.0.0:8642. "
            f"{listen!r} is neither."
        )
    return match[1] or match[2] or DEFAULT_ADDRESS[0], int(match[3])


class _Server(ThreadingTCPServer):
    allow_reuse_address = os.name != "nt"  # where it would share a port that is in use
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, family: socket.AddressFamily, address: Any, page: PageServer) -> None:
        self.address_family, self.page = family, page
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
        self._answer(None)

    def do_POST(self) -> None:
        self._answer(self._body)

    def _body(self, limit_bytes: int) -> bytes:
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch("[0-9]{1,12}", length) or int(length) > limit_bytes:
            raise UserError(f"A request needs a length, of {limit_bytes // 10**6} MB at most.")
        if len(content := self.rfile.read(int(length))) < int(length):
            raise UserError("The request was cut off. Try again.")
        return content

    def _answer(self, sent: Body | None) -> None:
        host = self.headers.get("Host", "").lower()
        body, media_type, status = self.server.page.answer(host, self.path, sent)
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


def _listen(address: Address, page: PageServer) -> _Server:
    host, port = address
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, resolved = min(found, key=lambda each: each[0])  # IPv4 first
        return _Server(family, resolved, page)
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
