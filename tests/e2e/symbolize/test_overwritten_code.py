"""A copy over a program keeps its inode, and its samples must not get the new build's names."""
import pytest

from support.live import MAIN, samples_in


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
@pytest.mark.parametrize("ms", [15, 300])
def test_a_program_that_is_overwritten_when_it_exits(cairn, compiled, flags, ms):
    original, impostor = (compiled("recording/named.c", f"-DNAME={name}", *flags)
                          for name in ("original", "impostor"))
    cairn.record("sh", "-c", f"cp {original} program; ./program {ms}; cp {impostor} program")
    stacks = cairn.stacks()
    assert samples_in(stacks, "program") > ms / 2
    assert samples_in(stacks, "impostor") == 0
    if ms > 100:
        assert samples_in(stacks, *MAIN, "original") > ms / 2
        module, = (row for row in cairn.json("info")["modules"] if row["name"] == "program")
        assert "overwritten" in module["problem"]
