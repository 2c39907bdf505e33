"""On stacks copied from real programs, the frames are libdw's."""
import json
import platform
import subprocess

import pytest

from support.machine import BUILD, need_program

PYTHON = "import json, re\nwhile True: json.loads(json.dumps([[{'a': [1.5] * 50}]] * 9)); " \
         "re.purge(); re.compile('(a|b+)*[c-f]{2}')"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="traces x86-64 programs")
@pytest.mark.parametrize("command", [
    ["python3", "-c", PYTHON],
    ["bash", "-c", "f() { (($1)) && f $(($1 - 1)); }; while :; do f 20; done"],
    ["clang++", "-O2", "-S", "-o", "-", "-xc++", "-include", "regex", "-"],
], ids=lambda command: command[0])
def test_frames_equal_libdws(command):
    tool = [BUILD / "tests/tools/compare_unwinders", "200", need_program(command[0]), *command[1:]]
    result = json.loads(subprocess.check_output(tool, input=b'std::regex pattern("a+");'))
    _, libdw = result["unwinders"]
    assert libdw["compared"] > result["copies"] / 2
    assert libdw["equal"] == libdw["compared"]
    assert result["complete"] >= 0.97 * result["copies"]
