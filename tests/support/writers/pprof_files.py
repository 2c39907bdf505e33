"""Writes pprof files byte by byte, and asks `go tool pprof` about them."""
import os
import re
import subprocess

from support.machine import need_program

SAMPLE_TYPE, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING = range(1, 7)
DEFAULT_TYPE = 14


def varint(value):
    value %= 1 << 64
    encoded = bytearray()
    while value > 127:
        encoded.append(value & 127 | 128)
        value >>= 7
    return bytes([*encoded, value])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def record(*values):
    """Fields 1, 2 and so on; a list is a repeated field, not packed."""
    return b"".join(
        field(number, item)
        for number, value in enumerate(values, 1)
        for item in (value if isinstance(value, list) else [value])
    )


class PprofFile:
    """Puts the strings last, as Go does."""

    def __init__(self, *types):
        self.strings, self.functions, self.body = [""], [], b""
        for name, unit in types:
            self.add(SAMPLE_TYPE, record(self.string(name), self.string(unit)))

    def add(self, number, value):
        self.body += field(number, value)
        return self

    def string(self, text):
        if text not in self.strings:
            self.strings.append(text)
        return self.strings.index(text)

    def location(self, name):
        is_new = name not in self.functions
        self.functions += [name] * is_new
        number = 10 * self.functions.index(name) + 7
        if is_new:
            self.add(FUNCTION, record(number, self.string(name)))
            self.add(LOCATION, record(number, 0, 0, record(number)))
        return number

    def label(self, key, value):
        if isinstance(value, str):
            return record(self.string(key), self.string(value))
        return record(self.string(key), 0, value)

    def sample(self, names, *values, labels=()):
        """`names` are outermost first."""
        locations = [self.location(name) for name in reversed(names)]
        pairs = [self.label(*pair) for pair in dict(labels).items()]
        return self.add(SAMPLE, record(locations, list(values), pairs))

    def __bytes__(self):
        texts = (text.encode(errors="surrogateescape") for text in self.strings)
        return self.body + b"".join(field(STRING, text) for text in texts)


def go_pprof(path, *options):
    command = [need_program("go"), "tool", "pprof", "-symbolize=none", *options, path]
    environment = {**os.environ, "CGO_ENABLED": "0", "PPROF_TMPDIR": str(path.parent), "TZ": "UTC"}
    return subprocess.check_output(command, env=environment, text=True)


def go_pprof_totals(path):
    """The sum of each sample type, by "name/unit"."""
    lines = go_pprof(path, "-raw").split("Samples:\n")[1].split("\nLocations")[0].splitlines()
    rows = [line.split(":")[0].split() for line in lines[1:] if re.match(r"[ \d-]+:", line)]
    types = lines[0].replace("[dflt]", "").split()
    return {name: sum(int(row[i]) for row in rows) for i, name in enumerate(types)}
