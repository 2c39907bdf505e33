"""Fixtures for the tests of pushing."""
import subprocess

import pytest

from rigs.otlp import OtlpStandIn
from rigs.pyroscope import Pyroscope
from support.live import ended_afterwards


@pytest.fixture
def server(folder):
    with Pyroscope(folder) as stand_in:
        yield stand_in
    assert stand_in.faults == []


@pytest.fixture
def receiver():
    with OtlpStandIn() as stand_in:
        yield stand_in
    assert stand_in.faults == []


@pytest.fixture
def busy(shares):
    """The PID of a process that computes until the test ends."""
    with ended_afterwards(subprocess.Popen([shares, "600000"])) as process:
        yield process.pid
