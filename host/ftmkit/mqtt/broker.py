"""A broker's address, credentials and TLS settings. Nothing here connects."""

import os
import ssl
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..data.text_files import text_of
from ..errors import UserError

PASSWORD_VARIABLE = "FTMKIT_MQTT_PASSWORD"

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_MAX_LOGIN_BYTES = 65_535  # the protocol's


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def broker_at(
    url: str,
    password_file: Path | None = None,
    plain_password: bool = False,
    ca_file: Path | None = None,
    cert_file: Path | None = None,
    key_file: Path | None = None,
) -> Broker:
    """`plain_password` lets a password leave this computer without TLS."""
    scheme, user, host, port = _parts(url)
    if scheme == "mqtt" and (ca_file or cert_file or key_file):
        raise UserError("Certificates are for TLS. Start the broker's address with mqtts://.")
    if password_file and not user:
        raise UserError("A password needs a user, as in `mqtt` mqtts://USER@HOST.")
    password = _password(password_file) if user else None
    if password and scheme == "mqtt" and not (plain_password or _is_loopback(host)):
        raise UserError(
            f"The password would go to {host} unencrypted. Use mqtts://, or give "
            "`plain_password` on a network that you trust."
        )
    tls = _tls(ca_file, cert_file, key_file) if scheme == "mqtts" else None
    return Broker(host, port, user, password, tls)


def _parts(url: str) -> tuple[str, str | None, str, int]:
    """No message repeats the address, which may hold a password."""
    if ":" in url.split("://", 1)[-1].rpartition("@")[0]:
        raise UserError(
            "Other users of this computer can read a password in the address. "
            f"Put it in {PASSWORD_VARIABLE}, or give `password_file`."
        )
    try:
        parts = urlsplit(url)
        extra = parts.path.strip("/") or parts.query or parts.fragment
        if parts.hostname and parts.hostname.encode("idna") and parts.port != 0 and not extra:
            user = unquote(parts.username.encode()) if parts.username else None
            usual_port = _PORTS[parts.scheme]
            return parts.scheme, user, parts.hostname, parts.port or usual_port
    except (KeyError, ValueError):
        pass
    raise UserError(
        "`mqtt` takes mqtt://[USER@]HOST[:PORT], or mqtts:// for TLS. Topics go in `prefix`."
    )


def _password(path: Path | None) -> str | None:
    if path:
        password = text_of(path, _MAX_LOGIN_BYTES + 1).rstrip("\n")
    elif not (password := os.environ.get(PASSWORD_VARIABLE, "")):
        return None
    if not (password.isprintable() and 0 < len(password.encode()) <= _MAX_LOGIN_BYTES):
        raise UserError(f"{path or PASSWORD_VARIABLE} must hold the password alone, on one line.")
    return password


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _tls(ca_file: Path | None, cert_file: Path | None, key_file: Path | None) -> ssl.SSLContext:
    if key_file and not cert_file:
        raise UserError("`key_file` needs its certificate. Give `cert_file` too.")
    files = str(ca_file)
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if cert_file:
            files = f"{cert_file} with its key in {key_file or cert_file}"
            context.load_cert_chain(cert_file, key_file)
    except ssl.SSLError:
        raise UserError(f"Cannot use {files} as a certificate. It must be PEM text.") from None
    except OSError as error:
        raise UserError(f"Cannot read {files}: {error.strerror}.") from None
    return context
