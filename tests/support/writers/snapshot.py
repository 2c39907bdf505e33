"""A real stack with its registers and mappings, to put into other tools' formats."""
import json
import platform
import subprocess
from collections import namedtuple

import pytest

from support.binaries import build_id

Mapping = namedtuple("Mapping", "start end offset inode path executable")


def parse_mapping(line):
    span, rights, offset, _, inode, *path = line.split(maxsplit=5)
    start, end = (int(address, 16) for address in span.split("-"))
    return Mapping(start, end, int(offset, 16), int(inode), "".join(path), "x" in rights)


def build_id_of(path):
    return bytes.fromhex(build_id(path))


class Snapshot:
    """Of tests/programs/snapshot.c. The registers are ax to ip, then r8 to r15."""

    def __init__(self, compiled):
        if platform.machine() != "x86_64":
            pytest.skip("the snapshot is of x86-64 registers")
        self.program = compiled("snapshot.c")
        seen = json.loads(subprocess.check_output([self.program]))
        self.registers = seen["registers"]
        self.pc = self.registers[8]
        self.stack = bytes.fromhex(seen["stack"])
        self.mappings = [parse_mapping(line) for line in seen["maps"]]
        self.code = [m for m in self.mappings if m.executable and m.path.startswith("/")]


def is_whole(stack):
    """Whether a folded stack is the snapshot's, from its entry point."""
    return stack[1] == "_start" and stack[-3:] == ("main", "mid", "spin")
