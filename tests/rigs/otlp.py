"""Two receivers of OTLP profiles on loopback: a strict stand-in, and the real Collector's.

Both give a profile as the dictionary that collector/main.go prints.
"""
import gzip
import json
import re
import subprocess
import threading
from collections import Counter
from contextlib import ExitStack

from rigs.pyroscope import environment
from rigs.stand_in import Refusal, StandIn, fields, require
from support.live import reserved_port
from support.machine import TOOLS
from support.writers.pprof_files import field

ROUTE = "/v1development/profiles"
COLLECTOR = TOOLS / "collector/collector"
MESSAGE_BYTES = 4 << 20  # what a Collector passes on by gRPC
MAPPINGS, LOCATIONS, FUNCTIONS, LINKS, STRINGS, ATTRIBUTES, STACKS = range(1, 8)


def one(message, number, default=0):
    return message.get(number, [default])[-1]


def signed(number):
    return number - (number >> 63 << 64)


def packed(message, number):
    numbers, value, shift = [], 0, 0
    for byte in one(message, number, b""):
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            numbers.append(signed(value))
            value = shift = 0
    return numbers


def any_value(data):
    value = fields(data)
    return value[1][0].decode() if 1 in value else signed(value[3][0])


def unique(pairs):
    require(len(dict(pairs)) == len(pairs), "a key is repeated")
    return dict(pairs)


class Dictionary:
    def __init__(self, data):
        self.tables, self.used = fields(data), set()
        for table in range(MAPPINGS, STACKS + 1):
            zero = field(1, bytes(16)) + field(2, bytes(8)) if table == LINKS else b""
            require(self.tables[table][0] == zero, "entry 0 is not the zero value")

    def entry(self, table, index):
        self.used.add((table, index))
        return self.tables[table][index]

    def check_all_is_used(self):
        require(all((table, index) in self.used for table, entries in self.tables.items()
                    for index in range(1, len(entries))), "an entry is not referred to")

    def text(self, message, number):
        return self.entry(STRINGS, one(message, number)).decode()

    def value_type(self, data):
        return "/".join(self.text(fields(data), number) for number in (1, 2))

    def attributes(self, message, number):
        found = [fields(self.entry(ATTRIBUTES, index)) for index in packed(message, number)]
        for attribute in found:
            self.text(attribute, 3)
        return unique([(self.text(each, 1), any_value(each[2][0])) for each in found])

    def frames(self, stack):
        for index in packed(fields(self.entry(STACKS, stack)), 1):
            location = fields(self.entry(LOCATIONS, index))
            mapping = fields(self.entry(MAPPINGS, one(location, 1)))
            for line in map(fields, location[3]):
                function = fields(self.entry(FUNCTIONS, one(line, 1)))
                self.text(function, 2)
                yield {"name": self.text(function, 1), "file": self.text(function, 3),
                       "line": one(line, 2), "address": one(location, 2),
                       "module": self.text(mapping, 4), "mapping": self.attributes(mapping, 5),
                       "attributes": self.attributes(location, 4)}

    def profile(self, profile, resource):
        samples = [{"frames": list(self.frames(one(sample, 1))), "values": packed(sample, 4),
                    "attributes": self.attributes(sample, 2)} for sample in map(fields, profile[2])]
        return {"resource": resource, "id": one(profile, 7, b"").hex(), "samples": samples,
                "time_ns": int.from_bytes(one(profile, 3, b""), "little"),
                "duration_ns": one(profile, 4), "type": self.value_type(profile[1][0]),
                "period_type": self.value_type(one(profile, 5, b"")), "period": one(profile, 6)}


def read_profiles(data):
    message = fields(data)
    dictionary, profiles = Dictionary(message[2][0]), []
    for of_resource in map(fields, message.get(1, [])):
        pairs = map(fields, fields(of_resource[1][0]).get(1, []))
        resource = unique([(pair[1][0].decode(), any_value(pair[2][0])) for pair in pairs])
        for of_scope in map(fields, of_resource[2]):
            profiles += [dictionary.profile(fields(profile), resource) for profile in of_scope[2]]
    dictionary.check_all_is_used()
    return profiles


def samples_of(profiles, kind):
    return [sample for profile in profiles if profile["type"] == kind
            for sample in profile["samples"]]


def total_of(profiles, kind="samples/count"):
    return sum(sum(sample["values"]) for sample in samples_of(profiles, kind))


def stacks_of(profiles, kind="samples/count"):
    """The sum for each stack of names, outermost first."""
    sums = Counter()
    for sample in samples_of(profiles, kind):
        sums[tuple(frame["name"] for frame in reversed(sample["frames"]))] += sum(sample["values"])
    return sums


def stacks_of_folded(stacks):
    """The same for what `Cairn.stacks` gives, which has processes and marks."""
    sums = Counter()
    for (_, *names), count in stacks.items():
        sums[tuple(re.sub(r"_\[[kji]\]$", "", name) for name in names)] += count
    return +sums


def status(text):
    """The body of an error."""
    return field(2, text.encode())


class OtlpStandIn(StandIn):
    route, content_type, acceptance = ROUTE, "application/x-protobuf", b""

    def refusal(self, text):
        return Refusal(400, status(text))

    def keep(self, request):
        require(request.headers["Content-Type"] == self.content_type, "no protocol buffer")
        require(request.headers["OTLP-Profiles-Development-Version"] == "1", "another version")
        is_gzipped = request.headers.get("Content-Encoding") == "gzip"
        data = gzip.decompress(request.body) if is_gzipped else request.body
        require(len(data) <= MESSAGE_BYTES, "too large")
        self.profiles += read_profiles(data)


class Collector:
    """`with Collector() as server`. `profiles` is whole once it has stopped."""

    def __init__(self):
        self.profiles, self.process, self.resources = [], None, ExitStack()
        self.address = f"127.0.0.1:{self.resources.enter_context(reserved_port())}"
        self.url = f"http://{self.address}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.resources.close()

    def start(self):
        self.process = subprocess.Popen([COLLECTOR, self.address], env=environment(),
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        require(self.process.stdout.readline() == b"ready\n", "the Collector did not start")
        self.reader = threading.Thread(target=self.read, args=(self.process.stdout,))
        self.reader.start()

    def read(self, lines):
        for line in lines:
            self.profiles.append(json.loads(line))

    def stop(self):
        """It answers the requests that it has begun."""
        if not self.process:
            return
        with self.process as process:
            self.process = None
            process.stdin.close()
            self.reader.join()
        require(process.returncode == 0, "the Collector failed")
