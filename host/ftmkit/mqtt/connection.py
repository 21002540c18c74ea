"""A connection to a broker, which fails fast at the start and reconnects from then on."""

import secrets
import ssl
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Event, Lock, Thread
from typing import Any, Self

from ..errors import UserError, log
from .broker import PASSWORD_VARIABLE, Broker
from .losses import Losses

try:
    from paho.mqtt.client import Client, MQTTMessage
    from paho.mqtt.enums import CallbackAPIVersion
    from paho.mqtt.reasoncodes import ReasonCode
except ImportError:
    raise UserError("`mqtt` needs paho-mqtt. To get it: pip install 'ftmkit[mqtt]'") from None


Listener = Callable[[str, bytes, bool], None]  # topic, payload, and whether it was retained

ONLINE, OFFLINE = "online", "offline"

_ANSWER_S = 5
_KEEPALIVE_S = 15
_RETRY_S = 1
_POLL_S = 0.01
_MOST_AT_ONCE = 500  # messages


class Connection:
    """Call `listen` and `show_status` first, then enter it. Listeners run in another thread.

    Messages go at QoS 0 and none is kept for an absent broker: a late position is a wrong one.
    paho's own thread is not used. It wakes for every message, which at 1,000 a second costs more
    than tracking does.
    """

    def __init__(self, broker: Broker) -> None:
        self.broker, self.losses = broker, Losses()
        self.connects = 0
        self._filters: list[str] = []
        self._listeners: list[Listener] = []
        self._status_topic = ""
        self._stalled = self._started = self._ready = self._heard = self._left = False
        self._trouble = ""
        self._lock, self._closing = Lock(), Event()
        # A broker drops the older of two clients with one id.
        name = f"ftmkit{secrets.token_hex(8)}"
        client = Client(CallbackAPIVersion.VERSION2, name, reconnect_on_failure=False)
        client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        client.connect_timeout = _ANSWER_S
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message, client.on_disconnect = self._on_message, self._on_disconnect
        client.on_unsubscribe = self._on_unsubscribe
        self._client = client

    def listen(self, filters: Sequence[str], listener: Listener) -> None:
        """Each listener gets every message, whoever subscribed to it."""
        self._filters += filters
        self._listeners.append(listener)

    def show_status(self, topic: str) -> None:
        """Keep `topic` at `online`, and have it turn `offline` however this process ends."""
        self._status_topic = topic
        self._filters.append(topic)
        self._client.will_set(topic, OFFLINE, retain=True)

    def publish(self, topic: str, payload: str) -> bool:
        """Whether it is on its way. It waits for a slow broker, but not for one that hangs."""
        with self._lock:
            is_full, wait_s = self._ready and not self._is_sent(), 0 if self._stalled else 1
            self._stalled = is_full and not self._exchange_until(self._is_sent, wait_s)
            can_send = self._ready and not self._stalled
            try:
                if can_send and not self._client.publish(topic, payload).rc:
                    return True
                self.losses.add("the broker is away or takes no more", topic)
            except ValueError:
                self.losses.add("the tag's name is too long", topic)
            return False

    def __enter__(self) -> Self:
        try:
            self._client.connect(self.broker.host, self.broker.port, _KEEPALIVE_S)
        except OSError as error:
            raise UserError(self._advice(error)) from None
        self._exchange_until(lambda: self._ready or self._trouble)
        if self._trouble or not self._ready:
            self._client.disconnect()
            remedy = "If it wants a certificate, give `cert_file` and `key_file`."
            raise UserError(
                self._trouble
                or f"{self.broker} does not answer as a broker. Check the port. "
                + (remedy if self.broker.tls else "If it wants TLS, use mqtts://.")
            )
        self._started = True
        Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        with self._lock:
            self._started = False
            if self._ready and self._filters:  # to close with messages unread would lose our last
                self._client.unsubscribe(self._filters)
                self._exchange_until(lambda: self._left)
            if self._ready:
                if self._status_topic:
                    self._client.publish(self._status_topic, OFFLINE, retain=True)
                self._client.disconnect()
                self._exchange_until(self._is_sent)
        self.losses.report()

    def _serve(self) -> None:
        while not self._closing.wait(_POLL_S):
            with self._lock:
                if self._closing.is_set() or self._exchange():
                    continue
            if not self._closing.wait(_RETRY_S):
                try:
                    self._client.reconnect()  # slow, so with no lock; nothing is sent meanwhile
                except ssl.SSLCertVerificationError as error:
                    self._complain(self._advice(error))
                except OSError:
                    pass

    def _exchange(self) -> bool:
        """Read and write what can be at once. False if the connection is lost."""
        client = self._client
        with suppress(struct.error, LookupError, ValueError):  # what answers is no broker
            for _ in range(_MOST_AT_ONCE):
                self._heard = False
                if client.loop_read() or not self._heard:
                    break
            if not (client.loop_write() or client.loop_misc()):
                return True
        self._on_disconnect()
        return False

    def _exchange_until(self, done: Callable[[], object], wait_s: float = _ANSWER_S) -> bool:
        deadline_s = time.monotonic() + wait_s
        while self._exchange() and not done() and time.monotonic() < deadline_s:
            time.sleep(_POLL_S)
        return bool(done())

    def _is_sent(self) -> bool:
        return not self._client.want_write()

    def _advice(self, error: OSError) -> str:
        if isinstance(error, ssl.SSLCertVerificationError):
            return (
                f"The certificate of {self.broker} is not trusted: "
                f"{error.verify_message.rstrip('.')}. Give its authority's certificate with "
                "`ca_file`, and use the host name that it was issued for."
            )
        if self.broker.tls and isinstance(error, ssl.SSLError | ConnectionResetError):
            return (
                f"TLS with {self.broker} failed. Check that this port is for TLS, usually 8883. "
                "If the broker wants a certificate, give `cert_file` and `key_file`."
            )
        return (
            f"Cannot reach a broker at {self.broker}: {error.strerror or 'no answer'}. "
            "Start it, or check the address."
        )

    def _on_connect(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._complain(
                f"The broker at {self.broker} refused the login: {reason}. Check the user, as in "
                f"mqtts://USER@HOST, and the password in {PASSWORD_VARIABLE} or `password_file`."
            )
        elif self._filters:
            client.subscribe([(each, 0) for each in self._filters])
        else:
            self._begin()

    def _on_subscribe(self, _: Client, __: Any, ___: int, codes: list[ReasonCode], *a: Any) -> None:
        refused = [f for f, code in zip(self._filters, codes, strict=False) if code.is_failure]
        if self._started or not refused:
            self._begin()
        if refused:
            self._complain(
                f"The broker at {self.broker} refused the subscription to {', '.join(refused)}. "
                "Let this user read it, or change the filter."
            )

    def _begin(self) -> None:
        if self._started:
            log.info("The broker at %s is back.", self.broker)
        self.connects += 1
        self._ready, self._stalled, self._trouble = True, False, ""
        if self._status_topic:
            self._client.publish(self._status_topic, ONLINE, retain=True)

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        self._heard = True
        try:
            topic = message.topic
        except UnicodeDecodeError:  # not every broker checks
            return
        if topic == self._status_topic and message.payload == OFFLINE.encode() and self._started:
            client.publish(topic, ONLINE, retain=True)  # an earlier process's last will
        for listener in self._listeners:
            listener(topic, bytes(message.payload), message.retain)

    def _on_disconnect(self, *_: Any) -> None:
        if self._ready and self._started:
            log.warning("The broker at %s is gone. Trying again; Ctrl-C stops.", self.broker)
        self._ready = False

    def _on_unsubscribe(self, *_: Any) -> None:
        self._left = True

    def _complain(self, trouble: str) -> None:
        if self._started and trouble != self._trouble:
            log.warning("%s", trouble)
        self._trouble = trouble
