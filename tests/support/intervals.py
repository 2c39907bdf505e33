"""Helpers for tests of continuous recordings, which go into the folder `out`."""
import subprocess
from contextlib import contextmanager
from datetime import datetime, timezone
from typing import NamedTuple

from support.live import ended_afterwards, wait_until
from support.machine import need_recording
from support.writers.cairn_file import SAMPLES, chunks, rows

PROFILE = 2
PATTERN = "out/2*Z_*s.cairn"


class Interval(NamedTuple):
    """As the second reader has it. Times are on the wall clock."""

    start: int
    end: int
    times: list


def read_interval(file):
    tables = [(kind, rows(content)) for kind, content in chunks(file.read_bytes())
              if kind in (PROFILE, SAMPLES)]
    start, duration = [table for kind, table in tables if kind == PROFILE][-1][-1][:2]
    times = [start + row[0] for kind, table in tables if kind == SAMPLES for row in table]
    return Interval(start, start + duration, times)


def iso(time_ns):
    seconds, fraction = divmod(time_ns, 10**9)
    return f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%dT%H:%M:%S}.{fraction:09}Z"


def files_of(cairn):
    return sorted(cairn.folder.glob(PATTERN))


def await_files(cairn, count):
    """Until so many more have begun."""
    earlier, seen = set(files_of(cairn)), set()
    wait_until(lambda: seen.update(files_of(cairn)) or len(seen - earlier) >= count)


@contextmanager
def continuous(cairn, *arguments, every=0.2, **options):
    """A recorder that has begun its first file."""
    need_recording(cairn.privileged)
    earlier = set(files_of(cairn))
    recorder = cairn.start("record", "--every", every, "-o", "out", *arguments,
                           stderr=subprocess.PIPE, text=True, **options)
    with ended_afterwards(recorder):
        wait_until(lambda: set(files_of(cairn)) - earlier or recorder.poll() is not None)
        yield recorder
