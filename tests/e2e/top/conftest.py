"""Fixtures for the tests of `cairn top`."""
import pytest

from support.machine import need_recording


@pytest.fixture(autouse=True)
def may_record():
    need_recording()
