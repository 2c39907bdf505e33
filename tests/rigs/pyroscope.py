"""A strict stand-in for Grafana Pyroscope, on loopback, with that server's default limits."""
import base64
import gzip
import json
import os
import re
import socket
import threading
import time
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.pprof_files import SAMPLE, SAMPLE_TYPE, STRING, go_pprof, go_pprof_totals

ROUTE = "/push.v1.PusherService/Push"
PROFILE_BYTES, BURST_BYTES, PROFILE_SAMPLES, SAMPLE_LABELS = 4 << 20, 2 << 20, 16000, 100
SERIES_LABELS, NAME_BYTES, VALUE_BYTES = 30, 1024, 2048
OLDEST_SECONDS, NEWEST_SECONDS = 3600, 600
TIME, DURATION, PERIOD_TYPE, PERIOD = range(9, 13)
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
UNWANTED = re.compile(r"(?i).*_proxy|CAIRN_PUSH_.*|(CREDENTIALS|STATE)_DIRECTORY|XDG_STATE_HOME")


def environment(**more):
    """This process's own, without proxies, credentials or a place for the queue."""
    return {key: value for key, value in os.environ.items() if not UNWANTED.fullmatch(key)} | more


class Refusal(Exception):
    def __init__(self, status, text="", headers=None):
        self.status, self.text, self.headers = status, text, headers or {}


def connect_error(status, message):
    code = {400: "invalid_argument", 401: "unauthenticated", 429: "resource_exhausted"}[status]
    return Refusal(status, json.dumps({"code": code, "message": message}))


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
        key, value = varint(), varint()
        require(key & 7 in (0, 2), "not a pprof field")
        if key & 7:
            value, at = message[at:at + value], at + value
        found.setdefault(key >> 3, []).append(value)
    return found


@dataclass
class Arrival:
    """One profile. What is in its samples is told by `go tool pprof`."""

    id: str
    labels: dict
    time_ns: int
    duration_ns: int
    types: list  # as Grafana names them
    series: set  # the labels, with those of the samples
    plain: bytes
    path: Path

    @cached_property
    def totals(self):
        return go_pprof_totals(self.path)

    def report(self, *options):
        return go_pprof(self.path, *options)


@dataclass
class Request:
    time: float  # monotonic
    path: str
    headers: dict
    body: bytes


def check_labels(pairs):
    require(len(pairs) <= SERIES_LABELS, "too many labels")
    require(len(dict(pairs)) == len(pairs), "a label is repeated")
    for name, value in pairs:
        require(NAME.fullmatch(name) and len(name) <= NAME_BYTES, f"a bad label name: {name}")
        require(0 < len(value.encode()) <= VALUE_BYTES, f"a bad value for {name}")
    require(NAME.fullmatch(dict(pairs)["__name__"]), "a bad name for a profile")
    require("service_name" in dict(pairs), "no service")


def series_of(sample_labels, labels, strings):
    """The server moves the labels of a sample that are text to its series, where those are new."""
    own = [fields(label) for label in sample_labels]
    require(len(own) <= SAMPLE_LABELS, "too many labels on a sample")
    pairs = {strings[label[1][0]]: strings[label[2][0]] for label in own if 2 in label} | labels
    return tuple(sorted(pairs.items()))


def read_profile(sample, labels, folder):
    require(set(sample) == {"ID", "rawProfile"}, "unknown members")
    packed = base64.b64decode(sample["rawProfile"], validate=True)
    plain = gzip.decompress(packed)
    require(len(plain) <= PROFILE_BYTES, "the profile is too large")
    profile = fields(plain)
    require(len(profile[SAMPLE]) <= PROFILE_SAMPLES, "too many samples")
    require(profile[PERIOD][0], "no period")
    strings = [text.decode() for text in profile[STRING]]

    def spelled(value_type):
        names = [strings[fields(value_type)[number][0]] for number in (1, 2)]
        require(all(map(NAME.fullmatch, names)), f"a bad sample type: {names}")
        return ":".join(names)

    period = spelled(profile[PERIOD_TYPE][0])
    types = [f"{labels['__name__']}:{spelled(kind)}:{period}" for kind in profile[SAMPLE_TYPE]]
    distinct = {tuple(fields(record).get(3, [])) for record in profile[SAMPLE]}
    series = {series_of(sample_labels, labels, strings) for sample_labels in distinct}
    for pairs in series:
        check_labels(pairs)
    path = folder / f"{uuid.UUID(sample['ID'])}.pb.gz"
    path.write_bytes(packed)
    duration_ns = profile.get(DURATION, [0])[0]
    return Arrival(sample["ID"], labels, profile[TIME][0], duration_ns, types, series, plain, path)


def read_request(request, folder):
    require(request.headers["Content-Type"] == "application/json", "not JSON")
    arrivals = []
    for series in json.loads(request.body.decode())["series"]:
        pairs = [(label["name"], label["value"]) for label in series["labels"]]
        check_labels(pairs)
        arrivals += [read_profile(sample, dict(pairs), folder) for sample in series["samples"]]
    require(arrivals, "no profiles")
    require(sum(len(arrival.plain) for arrival in arrivals) <= BURST_BYTES, "over the burst size")
    return arrivals


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        request = Request(time.monotonic(), self.path, dict(self.headers), self.rfile.read(size))
        if len(request.body) < size:
            return
        try:
            self.server.owner.take(request)
            self.answer(200, "{}", {})
        except Refusal as refusal:
            self.answer(refusal.status, refusal.text, refusal.headers)

    def answer(self, status, text, headers):
        body = text.encode(errors="surrogateescape")
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Listener(ThreadingHTTPServer):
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


class Pyroscope:
    """`with Pyroscope(folder) as server`; it keeps what arrives in a new folder within that one.

    `requests` has all that came, `profiles` what was accepted, and `faults` each breach of the
    protocol or the limits. `gate`, if set, sees each request first, and may wait or raise Refusal.
    """

    def __init__(self, folder, tls=None, gate=None):
        self.tls, self.gate, self.oldest_seconds = tls, gate, OLDEST_SECONDS
        self.requests, self.profiles, self.faults = [], [], []
        self.lock, self.listener, self.owners = threading.Lock(), None, {}
        self.reservation = socket.socket()  # keeps the port, and refuses connections while away
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.port = self.reservation.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.folder = Path(folder) / f"pyroscope-{self.port}"
        self.folder.mkdir(exist_ok=True)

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
        if request.path != ROUTE:
            raise Refusal(404, "404 page not found")
        with self.lock:
            try:
                self.keep(read_request(request, self.folder))
            except (ValueError, LookupError, TypeError, OSError, EOFError) as fault:
                self.faults.append(repr(fault))
                raise connect_error(400, repr(fault))

    def keep(self, arrivals):
        """The real server counts one profile for each series and millisecond, and hides others."""
        ages = [time.time() - arrival.time_ns / 1e9 for arrival in arrivals]
        if not all(-NEWEST_SECONDS < age < self.oldest_seconds for age in ages):
            raise connect_error(400, "the profile lies outside the ingestion window")
        for arrival in arrivals:
            keys = [(series, arrival.time_ns // 10**6) for series in arrival.series]
            is_retry = self.owners.get(keys[0]) == arrival.id
            for key in keys:
                require(self.owners.setdefault(key, arrival.id) == arrival.id, "a hidden profile")
            if not is_retry:
                self.profiles.append(arrival)

    def totals(self, by, value="samples/count", name="process_cpu"):
        """The sum of a sample type, for each value of a label."""
        sums = Counter()
        for arrival in list(self.profiles):
            if arrival.labels["__name__"] == name:
                sums[arrival.labels.get(by)] += arrival.totals[value]
        return sums

    def total(self, value="samples/count", name="process_cpu"):
        return self.totals("__name__", value, name)[name]

    def intervals(self):
        """When each began, in nanoseconds. The parts of a split one follow by milliseconds."""
        times = sorted({arrival.time_ns for arrival in self.profiles})
        return {at for before, at in zip([0, *times], times) if at - before != 10**6}
