"""Ways to leave some of a test's cases to `make test-all`."""
import pytest


def slow(*arguments):
    """One case of a parametrized test."""
    return pytest.param(*arguments, marks=pytest.mark.slow)


def slow_but_for(quick, cases):
    return [case if case in quick else slow(case) for case in cases]


# For tests that take the fixture `anyone`.
slow_as_root = pytest.mark.parametrize("anyone", [slow("cairn"), "unprivileged"], indirect=True)
slow_unprivileged = pytest.mark.parametrize("anyone", ["cairn", slow("unprivileged")],
                                            indirect=True)
