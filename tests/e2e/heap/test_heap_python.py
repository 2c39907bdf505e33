"""Heap samples have the Python frames of their own instant."""
import os

import pytest

from support.heap import EXACT, sites_of
from support.live import passes_through
from support.runtimes.cpython import BUILDS, need_python, record_script


@pytest.mark.parametrize("version", BUILDS)
def test_allocations_are_charged_to_python_functions(anyone, version, monkeypatch):
    if not version.endswith("t"):  # those builds insist on their own mimalloc
        monkeypatch.setitem(os.environ, "PYTHONMALLOC", "malloc")
    record_script(anyone, need_python(version), "allocating.py", options=EXACT)
    assert not anyone.json("info", "-e", "alloc_space")["stacks"]["guessed"]
    stacks = anyone.stacks("-e", "alloc_space")
    assert any(passes_through(stack, "work_[j]", "without_the_gil_[j]", "inflate")
               for stack in stacks)
    if version.endswith("t"):
        return
    sites = sites_of(anyone.json("heap"))
    for name, size in {"keeps": 1000 * 10000, "drops": 1000 * 30000,
                       **{f"made_{n:02}": 2 * (50000 + n) for n in range(50)}}.items():
        assert size <= sites[name]["alloc_space"] < 1.03 * size, name
    assert not any(site["module"].startswith(("zlib.", "_json.")) for site in sites.values())
    assert sites["keeps"]["language"] == "python" and sites["keeps"]["peak_space"] > 9000000
    assert "allocating.py:9" in anyone.run("heap").stdout
