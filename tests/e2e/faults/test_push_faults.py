"""With a shortage, every stored sample arrives once, or the shortage is named and none twice."""
import os
import shutil

import pytest

from rigs.otlp import ROUTE, OtlpStandIn, total_of
from rigs.pyroscope import environment
from support.faults.alloc_faults import ScarceMemory
from support.faults.recorder_faults import SHORTAGE, TRIALS
from support.pushing import stored_samples

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized]


def test_any_allocation_of_otlp_may_fail(cairn, compiled, shares):
    def is_unhindered(env):
        context = env.get("FAIL_CALLERS")
        shutil.rmtree(cairn.folder / "out", ignore_errors=True)
        with OtlpStandIn() as receiver:
            result = cairn.record("-q", "-o", "out", "--push", receiver.url + ROUTE, "--", shares,
                                  100, env=environment(**dict(env.items() - os.environ.items())),
                                  status=None)
        assert result.returncode in (0, 125) and not receiver.faults, (context, result.stderr)
        arrived = total_of(receiver.profiles)
        if SHORTAGE.search(result.stderr):
            assert not arrived or arrived <= stored_samples(cairn), context
            return False
        assert not result.returncode and arrived == stored_samples(cairn) > 0, (context, result)
        return True

    memory = ScarceMemory(compiled, cairn.folder)
    assert is_unhindered(memory.environment(0))
    for env in memory.aimed_at(cairn.path, "src/(push|format/otlp)/", 2 * TRIALS,
                               unless="libcurl"):
        is_unhindered(env)
