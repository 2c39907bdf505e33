import pytest


@pytest.fixture(scope="session")
def allocations(compiled):
    return compiled("heap/allocations.c", "-pthread")


@pytest.fixture(scope="session")
def operators(compiled):
    return compiled("heap/operators.cpp", compiler="g++")
