"""What the stand-ins for servers of profiles share: HTTP on loopback, which can go away."""
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Refusal(Exception):
    def __init__(self, status, text="", headers=None):
        self.status, self.text, self.headers = status, text, headers or {}


@dataclass
class Request:
    time: float  # monotonic
    path: str
    headers: dict
    body: bytes


def require(condition, message):
    if not condition:
        raise ValueError(message)


def fields(message):
    """The values of a protocol buffer, in a list for each field number."""
    found, at = {}, 0

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (message[at] & 127) << shift, shift + 7, at + 1
            if message[at - 1] < 128:
                return value

    while at < len(message):
        key = varint()
        require(key & 7 in (0, 1, 2), "not a field")
        value = 8 if key & 7 == 1 else varint()
        if key & 7:
            value, at = message[at:at + value], at + value
        found.setdefault(key >> 3, []).append(value)
    return found


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        request = Request(time.monotonic(), self.path, dict(self.headers), self.rfile.read(size))
        if len(request.body) < size:
            return
        try:
            self.server.owner.take(request)
            self.answer(200, self.server.owner.acceptance, {})
        except Refusal as refusal:
            self.answer(refusal.status, refusal.text, refusal.headers)

    def answer(self, status, text, headers):
        body = text.encode(errors="surrogateescape") if isinstance(text, str) else text
        self.send_response(status)
        usual = {"Content-Type": self.server.owner.content_type, "Content-Length": len(body)}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Listener(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, owner):
        super().__init__(("127.0.0.1", owner.port), Handler, bind_and_activate=False)
        self.owner, self.connections = owner, []
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self.server_bind()
        self.server_activate()

    def server_bind(self):
        self.socket.bind(self.server_address)  # the usual one asks a name server

    def get_request(self):
        connection, address = super().get_request()
        if self.owner.tls:
            connection = self.owner.tls.wrap_socket(connection, server_side=True)
        self.connections.append(connection)
        return connection, address

    def handle_error(self, *_):
        """A client may leave at any moment."""


class StandIn:
    """A subclass has `route`, `content_type`, `acceptance`, `keep(request)` and `refusal(text)`.

    `requests` has all that came, `profiles` what was accepted, and `faults` each breach of the
    protocol or the limits. `gate`, if set, sees each request first, and may wait or raise Refusal.
    """

    def __init__(self, tls=None, gate=None):
        self.tls, self.gate = tls, gate
        self.requests, self.profiles, self.faults = [], [], []
        self.lock, self.listener = threading.Lock(), None
        self.reservation = socket.socket()  # keeps the port, and refuses connections while away
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.port = self.reservation.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.reservation.close()

    def start(self):
        self.listener = Listener(self)
        threading.Thread(target=self.listener.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        if not self.listener:
            return
        self.listener.shutdown()
        self.listener.socket.close()
        for connection in self.listener.connections:
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
        self.listener = None

    def take(self, request):
        self.requests.append(request)
        if self.gate:
            self.gate(request)
        if request.path != self.route:
            raise Refusal(404, "404 page not found", {"Content-Type": "text/plain"})
        with self.lock:
            try:
                self.keep(request)
            except (ValueError, LookupError, TypeError, OSError, EOFError) as fault:
                self.faults.append(repr(fault))
                raise self.refusal(repr(fault))
