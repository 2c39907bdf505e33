"""A strict stand-in for Grafana Pyroscope, on loopback, with that server's default limits."""
import base64
import gzip
import json
import os
import re
import time
import uuid
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rigs.stand_in import Refusal, StandIn, fields, require
from support.writers.pprof_files import SAMPLE, SAMPLE_TYPE, STRING, go_pprof, go_pprof_totals

ROUTE = "/push.v1.PusherService/Push"
PROFILE_BYTES, BURST_BYTES, PROFILE_SAMPLES, SAMPLE_LABELS = 4 << 20, 2 << 20, 16000, 100
SERIES_LABELS, NAME_BYTES, VALUE_BYTES = 30, 1024, 2048
OLDEST_SECONDS, NEWEST_SECONDS = 3600, 600
TIME, DURATION, PERIOD_TYPE, PERIOD = range(9, 13)
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
UNWANTED = re.compile(
    r"(?i).*_proxy|CAIRN_PUSH_.*|OTEL_.*|(CREDENTIALS|STATE)_DIRECTORY|XDG_STATE_HOME")


def environment(**more):
    """This process's own, without proxies, credentials or a place for the queue."""
    return {key: value for key, value in os.environ.items() if not UNWANTED.fullmatch(key)} | more


def connect_error(status, message):
    code = {400: "invalid_argument", 401: "unauthenticated", 429: "resource_exhausted"}[status]
    return Refusal(status, json.dumps({"code": code, "message": message}))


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


class Pyroscope(StandIn):
    """`with Pyroscope(folder) as server`; it keeps what arrives in a new folder within that one.

    Like the real one, it accepts or refuses each profile of a request apart. `profile_gate`, if
    set, sees each one and may raise Refusal. `accepted` has the ID of each that passed, as often as
    it did.
    """

    route, content_type, acceptance = ROUTE, "application/json", "{}"

    def __init__(self, folder, tls=None, gate=None):
        super().__init__(tls, gate)
        self.oldest_seconds, self.profile_gate = OLDEST_SECONDS, None
        self.owners, self.accepted = {}, []
        self.folder = Path(folder) / f"pyroscope-{self.port}"
        self.folder.mkdir(exist_ok=True)

    def refusal(self, text):
        return connect_error(400, text)

    def keep(self, request):
        refusals = []
        for arrival in read_request(request, self.folder):
            try:
                self.keep_profile(arrival)
            except Refusal as refusal:
                refusals.append(refusal)
        if refusals:
            raise refusals[0]

    def keep_profile(self, arrival):
        """The real server counts one profile for each series and millisecond, and hides others."""
        if self.profile_gate:
            self.profile_gate(arrival)
        if not -NEWEST_SECONDS < time.time() - arrival.time_ns / 1e9 < self.oldest_seconds:
            raise connect_error(400, "the profile lies outside the ingestion window")
        for series in arrival.series:
            key = series, arrival.time_ns // 10**6
            require(self.owners.setdefault(key, arrival.id) == arrival.id, "a hidden profile")
        if arrival.id not in self.accepted:
            self.profiles.append(arrival)
        self.accepted.append(arrival.id)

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
