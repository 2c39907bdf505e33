"""The fuzz targets take their seeds, and all that fuzzing has ever found."""
import os
import subprocess

from fuzz.seeds import make_seeds, write_seeds
from support.machine import BUILD, ROOT

FINDINGS = ROOT / "tests" / "fuzz" / "findings"


def test_seeds_and_findings_break_no_target(folder):
    program, seeds = make_seeds(folder)
    readers = {path.parent.name for path in ROOT.glob("src/format/*/*.c")
               if ".read = " in path.read_text()}
    assert readers - {"unsupported"} <= set(seeds)
    assert {path.name for path in FINDINGS.glob("*")} <= set(seeds)
    for target in seeds:
        write_seeds(folder / target, program, seeds[target])
        files = [*(folder / target / "corpus").iterdir(), *(FINDINGS / target).glob("*")]
        environment = {**os.environ, "CAIRN_FUZZ_TARGET": target}
        result = subprocess.run([BUILD / "tests" / "fuzz" / "replay", *files], cwd=folder / target,
                                env=environment, capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, (target, result.stderr)
